package heap

import (
	"sync"

	"github.com/pithwasm/pith/internal/abi"
)

// Visitor takes the roots of a collection, and updates them. Showing it one twice does no harm.
type Visitor struct {
	heap  *Heap
	phase phase
	count uint64
}

type phase uint8

const (
	promoting phase = iota
	marking
	// counting marks too, but nothing will be freed.
	counting
	// A root cannot be forwarded twice, so it is tagged until all have been.
	forwarding
	untagging
)

const forwardedTag = 2

// Ref visits a reference.
func (v *Visitor) Ref(p *abi.Ref) {
	*p = abi.Ref(v.visit(uint32(*p)))
}

// Slot visits a zero-extended reference, which must not be to a function.
func (v *Visitor) Slot(p *uint64) {
	*p = uint64(v.visit(uint32(*p)))
}

// Slots is Slot for each element.
func (v *Visitor) Slots(slots []uint64) {
	v.count += uint64(len(slots))
	for i, ref := range slots {
		if IsObject(abi.Ref(ref)) && (v.phase != promoting || ref < abi.HeapYoungEnd) {
			v.Slot(&slots[i])
		}
	}
}

func (v *Visitor) visit(ref uint32) uint32 {
	v.count++
	switch h := v.heap; {
	case v.phase == promoting && isYoung(ref):
		return h.promote(ref)
	case (v.phase == marking || v.phase == counting) && IsObject(abi.Ref(ref)):
		h.markRef(ref)
	case v.phase == forwarding && isOld(ref):
		return forward(h.bitmap(), h.targets(), ref) | forwardedTag
	case v.phase == untagging && ref%abi.ObjectAlign == forwardedTag:
		return ref - forwardedTag
	}
	return ref
}

func (h *Heap) visitRoots(p phase) {
	v := &h.visitor
	v.phase, v.count = p, 0
	h.handles.visit(v)
	if h.options.Roots != nil {
		h.options.Roots(v)
	}
	if h.fibers != nil && p >= forwarding {
		h.fibers.VisitMarked(v)
	}
}

// Handle is a root that Go holds. It is never zero.
type Handle uint32

type handles struct {
	refs []abi.Ref // handle n is refs[n-1]
	free []Handle
	// young has those that were made since the last minor collection, which needs no others.
	// Reused handles repeat in it, so it is given up once it is as long as refs.
	young      []Handle
	overflowed bool

	mu       sync.Mutex
	released []Handle
}

// Hold keeps ref reachable until the handle is released.
func (h *Heap) Hold(ref abi.Ref) Handle {
	t := &h.handles
	if len(t.free) == 0 {
		t.reclaim()
	}
	if len(t.free) == 0 {
		t.refs = append(t.refs, 0)
		t.free = append(t.free, Handle(len(t.refs)))
	}
	handle := t.free[len(t.free)-1]
	t.free, t.refs[handle-1] = t.free[:len(t.free)-1], ref
	if isYoung(uint32(ref)) {
		t.overflowed = t.overflowed || len(t.young) == len(t.refs)
		if !t.overflowed {
			t.young = append(t.young, handle)
		}
	}
	return handle
}

func (t *handles) visit(v *Visitor) {
	if v.phase == promoting && !t.overflowed {
		for _, handle := range t.young {
			v.Ref(&t.refs[handle-1])
		}
	} else {
		for i := range t.refs {
			v.Ref(&t.refs[i])
		}
	}
	if v.phase == promoting {
		t.young, t.overflowed = t.young[:0], false
	}
}

// Deref returns what a handle now refers to.
func (h *Heap) Deref(handle Handle) abi.Ref { return h.handles.refs[handle-1] }

// Release ends a handle, once. Any goroutine may call it at any time.
func (h *Heap) Release(handle Handle) {
	h.handles.mu.Lock()
	defer h.handles.mu.Unlock()
	h.handles.released = append(h.handles.released, handle)
}

func (t *handles) reclaim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, handle := range t.released {
		t.refs[handle-1] = 0
	}
	t.free, t.released = append(t.free, t.released...), t.released[:0]
}
