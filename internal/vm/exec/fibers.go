package exec

import (
	"errors"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/fiber"
)

// Fibers is the part of a thread that switches stacks.
type Fibers struct {
	Pool *fiber.Pool
	// Throwing is the exception that the fiber about to be resumed will throw. It is a root.
	Throwing abi.Ref

	thread *Thread
	state  *abi.Fibers
	// full has the stacks of full size that the pool is using, by their bottoms.
	full map[uint64]stack
	// root stands for the thread's own stack, on which every call from Go starts.
	root fiber.Fiber
}

// A fiberPlace is the fiber from which a call's host function has called back into the thread.
type fiberPlace struct {
	current *fiber.Fiber
	root    abi.Fiber
}

var errFibersAndCounters = errors.New("an image that switches stacks cannot share a store with one that times calls, " +
	"which assumes one stack; rebuild that one without perf profiling")

// Fibers returns what AddFibers has made, or nil.
func (t *Thread) Fibers() *Fibers { return t.fibers }

// AddFibers prepares the thread, once, for code that switches stacks. It takes the first two fields of options.
func (t *Thread) AddFibers(options fiber.Options, continuations abi.TypeID) error {
	if t.counters != nil {
		return errFibersAndCounters
	}
	if err := t.EnsureStack(); err != nil {
		return err
	}
	f, quota := &Fibers{thread: t, state: &t.m.fibers, full: make(map[uint64]stack)}, t.options.Quota
	options.FullSize, options.MaxFull = t.stack.top-t.stack.bottom, quota.Limit.Minus(quota.Used).Mappings/stackMappings
	options.Map, options.Unmap = f.mapFull, f.unmapFull
	f.Pool, *f.state = fiber.NewPool(options), abi.Fibers{Room: fiber.Room, ContType: uint64(continuations)}
	f.root.Limit = abi.GuardedLimit(t.stack.bottom)
	f.enter(&f.root)
	t.fibers, t.shortcut, t.plain = f, nil, false
	return nil
}

func (f *Fibers) mapFull() (bottom uint64, err error) {
	st, err := f.thread.newStack()
	if err == nil {
		f.full[st.bottom] = st
	}
	return st.bottom, err
}

func (f *Fibers) unmapFull(bottom uint64) {
	f.thread.freeStack(f.full[bottom])
	delete(f.full, bottom)
}

// Current returns the fiber that is running.
func (f *Fibers) Current() *fiber.Fiber { return fiber.At(f.state.Current) }

func (f *Fibers) enter(to *fiber.Fiber) {
	f.state.Current, f.state.Limit = to.Address(), to.Limit
}

// setAside makes way for a call from a host function, which starts on the thread's own stack with no
// handlers. It returns nil if the guest was on that stack.
func (f *Fibers) setAside() *fiberPlace {
	if f.Current() == &f.root {
		return nil
	}
	place := &fiberPlace{f.Current(), f.root.Fiber}
	f.enter(&f.root)
	return place
}

// returnTo undoes setAside. Fibers that a trap has left running are now unreachable.
func (f *Fibers) returnTo(place *fiberPlace) {
	f.Throwing = 0
	if place == nil {
		f.enter(&f.root)
		return
	}
	f.root.Fiber = place.root
	f.enter(place.current)
}

// stackInUse returns how far down the thread's own stack a call that has been set aside reaches.
func (c *call) stackInUse() uint64 {
	if c.place != nil {
		return c.place.root.FP
	}
	return c.guest.sp
}

// inGuard reports whether an address is in the guard of the running fiber.
func (f *Fibers) inGuard(address uint64) bool {
	c := f.Current()
	return c != &f.root && c.Limit.Guarded() && f.Pool.Bottom(c)-1-address < abi.StackGuard
}

// unwindTo ends the fibers that an exception leaves on its way to the frame at fp.
//
//nolint:unused // The linter does not see that dispatch is called.
func (f *Fibers) unwindTo(fp uint64) {
	for c := f.Current(); c != &f.root && !f.Pool.Holds(c, fp); c = f.Current() {
		f.enter(fiber.At(c.Parent))
		f.Pool.Free(c)
	}
}

// Reclaim frees the fibers whose functions have returned.
func (f *Fibers) Reclaim() {
	for f.state.Finished != 0 {
		done := fiber.At(f.state.Finished)
		f.state.Finished = done.Parent
		f.Pool.Free(done)
	}
}

// Grow is abi.ServiceGrowStack.
func (f *Fibers) Grow() error {
	f.Reclaim()
	current, g := f.Current(), &f.thread.m.guest
	sp, fp, err := f.Pool.Grow(current, g.sp, g.fp, f.state.Wanted)
	if err == nil {
		g.sp, g.fp = sp, fp
		f.enter(current)
	}
	return err
}

// Sweep frees the fibers that are neither marked nor in a call. It takes what fiber.Pool.Sweep does.
func (f *Fibers) Sweep(other uint64) {
	f.Reclaim()
	f.markRunning(f.Current())
	for i := range f.thread.outer {
		if place := f.thread.outer[i].place; place != nil {
			f.markRunning(place.current)
		}
	}
	f.Pool.Sweep(other)
}

func (f *Fibers) markRunning(c *fiber.Fiber) {
	for ; c != &f.root; c = fiber.At(c.Parent) {
		c.Mark()
	}
}
