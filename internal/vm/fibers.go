package vm

import (
	"cmp"

	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/fiber"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// heldFibers shows the collector the fibers that continuations hold. It implements heap.Fibers.
type heldFibers struct {
	store *Store
	// marked has the fibers of the continuations that the last marking reached, and marking those
	// that the next has so far.
	marked, marking []*fiber.Fiber
}

// addFibers prepares the store for code that switches stacks.
func (b *builder) addFibers() error {
	s := b.store
	if !b.program.Has(image.FeatureFibers) || s.thread.Fibers() != nil {
		return nil
	}
	if err := s.needHeap(); err != nil {
		return err
	}
	options := fiber.Options{Limit: cmp.Or(s.limits.HeapBytes, heap.MaxLimit), Stress: s.stress}
	err := s.thread.AddFibers(options, heap.ContinuationType())
	if err == nil {
		s.heap.SetFibers(&heldFibers{store: s})
	}
	return err
}

func (f *heldFibers) Visit(v *heap.Visitor, address uint64, marking bool) {
	inner := fiber.At(address)
	outermost := inner.OutermostSuspended()
	if marking {
		f.marking = append(f.marking, inner)
		for c := inner; c != outermost; c = fiber.At(c.Parent) {
			c.Mark()
		}
		outermost.Mark()
	}
	if inner.Bound != nil {
		for _, i := range inner.Bound.Refs {
			v.Slot(&inner.Bound.Slots[i])
		}
	}
	f.store.thread.Walker.VisitRoots(callstack.Frames{Return: &inner.PC, FP: inner.FP, End: outermost.Base}, v.Ref)
}

func (f *heldFibers) VisitMarked(v *heap.Visitor) {
	for _, inner := range f.marked {
		f.Visit(v, inner.Address(), false)
	}
}

func (f *heldFibers) Sweep() {
	f.store.thread.Fibers().Sweep(f.store.heap.Stats().Live)
	f.marked, f.marking = f.marking, f.marked[:0]
}
