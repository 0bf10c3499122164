package vm

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm/fiber"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// fibers is the part of a store that switches stacks.
type fibers struct {
	store *Store
	state *abi.Fibers
	pool  *fiber.Pool
	// full has the stacks of full size that the pool is using, by their bottoms.
	full map[uint64]stack
	// root stands for the store's own stack, on which every call from Go starts.
	root fiber.Fiber
	// throwing is the exception that the fiber about to be resumed will throw.
	throwing abi.Ref
	// marked has the fibers of the continuations that the last marking reached, and marking those
	// that the next has so far.
	marked, marking []*fiber.Fiber
}

// A fiberPlace is the fiber from which a call's host function has called back into the store.
type fiberPlace struct {
	current *fiber.Fiber
	root    abi.Fiber
}

// addFibers prepares the store for code that switches stacks.
func (b *builder) addFibers() error {
	s := b.store
	switches := b.program.Has(image.FeatureFibers)
	if switches && s.counters != nil || s.fibers != nil && b.program.Has(image.FeatureCallCounts) {
		return errors.New("an image that switches stacks cannot share a store with one that times calls, which assumes one stack; rebuild that one without perf profiling")
	}
	if !switches || s.fibers != nil {
		return nil
	}
	if err := errors.Join(s.needHeap(), s.ensureStack()); err != nil {
		return err
	}
	f := &fibers{store: s, state: &s.m.fibers, full: make(map[uint64]stack)}
	f.pool = fiber.NewPool(fiber.Options{
		Limit: cmp.Or(s.limits.HeapBytes, heap.MaxLimit), Stress: s.stress,
		FullSize: s.stack.top - s.stack.bottom, MaxFull: (s.limits.Mappings - s.space.Mappings) / stackMappings,
		Map: f.mapFull, Unmap: f.unmapFull,
	})
	*f.state = abi.Fibers{Room: fiber.Room, ContType: uint64(s.heap.SetFibers(f))}
	f.root.Limit = abi.GuardedLimit(s.stack.bottom)
	f.enter(&f.root)
	s.fibers = f
	return nil
}

func (f *fibers) mapFull() (bottom uint64, err error) {
	st, err := f.store.newStack()
	if err == nil {
		f.full[st.bottom] = st
	}
	return st.bottom, err
}

func (f *fibers) unmapFull(bottom uint64) {
	f.store.freeStack(f.full[bottom])
	delete(f.full, bottom)
}

func (s *Store) freeFibers() {
	if s.fibers != nil {
		s.fibers.pool.Close()
		s.fibers = nil
	}
}

func (f *fibers) current() *fiber.Fiber { return fiber.At(f.state.Current) }

func (f *fibers) enter(to *fiber.Fiber) {
	f.state.Current, f.state.Limit = to.Address(), to.Limit
}

// setAside makes way for a call from a host function, which starts on the store's own stack with no
// handlers. It returns nil if the guest was on that stack.
func (f *fibers) setAside() *fiberPlace {
	if f.current() == &f.root {
		return nil
	}
	place := &fiberPlace{f.current(), f.root.Fiber}
	f.enter(&f.root)
	return place
}

// returnTo undoes setAside. Fibers that a trap has left running are now unreachable.
func (f *fibers) returnTo(place *fiberPlace) {
	if f.throwing = 0; place == nil {
		f.enter(&f.root)
		return
	}
	f.root.Fiber = place.root
	f.enter(place.current)
}

// stackInUse returns how far down the store's own stack a call that has been set aside reaches.
func (c *call) stackInUse() uint64 {
	if c.place != nil {
		return c.place.root.FP
	}
	return c.guest.sp
}

// inGuard reports whether an address is in the guard of the running fiber.
func (f *fibers) inGuard(address uint64) bool {
	c := f.current()
	return c != &f.root && c.Limit.Guarded() && f.pool.Bottom(c)-1-address < abi.StackGuard
}

// unwindTo ends the fibers that an exception leaves on its way to the frame at fp.
//
//nolint:unused // The linter does not see that dispatch is called.
func (f *fibers) unwindTo(fp uint64) {
	for c := f.current(); c != &f.root && !f.pool.Holds(c, fp); c = f.current() {
		f.enter(fiber.At(c.Parent))
		f.pool.Free(c)
	}
}

// reclaim frees the fibers whose functions have returned.
func (f *fibers) reclaim() {
	for f.state.Finished != 0 {
		done := fiber.At(f.state.Finished)
		f.state.Finished = done.Parent
		f.pool.Free(done)
	}
}

// Visit implements heap.Fibers.
func (f *fibers) Visit(v *heap.Visitor, address uint64, marking bool) {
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
	f.store.visitChain(v, inner.PC, inner.FP, outermost.Base)
}

// VisitMarked implements heap.Fibers.
func (f *fibers) VisitMarked(v *heap.Visitor) {
	for _, inner := range f.marked {
		f.Visit(v, inner.Address(), false)
	}
}

// Sweep implements heap.Fibers.
func (f *fibers) Sweep() {
	f.reclaim()
	f.markRunning(f.current())
	for i := range f.store.outer {
		if place := f.store.outer[i].place; place != nil {
			f.markRunning(place.current)
		}
	}
	f.pool.Sweep(f.store.heap.Stats().Live)
	f.marked, f.marking = f.marking, f.marked[:0]
}

func (f *fibers) markRunning(c *fiber.Fiber) {
	for ; c != &f.root; c = fiber.At(c.Parent) {
		c.Mark()
	}
}

// endsFiber reports whether the return address that follows offset is the one in a fiber's base.
// The module may be nil.
func (m *Module) endsFiber(offset uint32) bool {
	return m != nil && m.codeKind(offset) == abi.Adapter && bytes.HasPrefix(m.code[offset+1:], []byte(native.Marks.FiberBase))
}
