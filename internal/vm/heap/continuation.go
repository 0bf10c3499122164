package heap

import "github.com/pithwasm/pith/internal/abi"

// Fibers is the stacks that continuations hold. To the collector, a fiber's frames are fields of its
// continuation. They never change while it holds them, and it is younger than all that they refer
// to, so a minor collection looks only at the fibers of the continuations that it promotes.
type Fibers interface {
	// Visit shows v the references of a reachable continuation's fiber. marking is set in a full collection.
	Visit(v *Visitor, fiber uint64, marking bool)
	// Sweep follows marking, and frees the fibers that are neither marked nor running.
	Sweep()
	// VisitMarked shows v the references of all that the last marking reached.
	VisitMarked(v *Visitor)
}

// SetFibers must precede the first continuation.
func (h *Heap) SetFibers(f Fibers) { h.fibers = f }

// ContinuationType returns the type of every continuation, once there is a heap.
func ContinuationType() abi.TypeID { return registry.cont.ID }

// Fiber returns the field of a continuation that holds the address of its fiber.
func (h *Heap) Fiber(k abi.Ref) *uint64 {
	return (*uint64)(h.base.at(uint32(k) + abi.ContFiber))
}

func (h *Heap) visitFiber(k uint32) {
	if fiber := *h.Fiber(abi.Ref(k)); fiber != 0 {
		h.fibers.Visit(&h.visitor, fiber, h.visitor.phase == marking)
	}
}
