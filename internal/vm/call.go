package vm

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// A call is one entry from Go into a store.
type call struct {
	ctx context.Context
	// guest is machine.guest, kept here while an inner call runs.
	guest guestState
	// place is where the guest is among its fibers, kept likewise.
	place *fiberPlace
	// stack caches the frames of the host call in progress.
	stack *Segment
	// stop is why the host call that has just ended must not return.
	stop *Stop
	// lent says that the stack was on loan when an inner call began.
	lent bool
	// unwatch, if set, undoes watch.
	unwatch func() bool
}

const (
	// maxNesting bounds calls from host functions back into the store. They use up the goroutine's
	// stack as well as the guest's, and Go cannot recover from overflowing that.
	maxNesting = 10_000
	// preemptionInterval is for where Go does not preempt by signals.
	preemptionInterval = 5 * time.Millisecond
	// entryFrame is what entering writes to the guest's stack: a frame record and a return address.
	// A fault on it would not be in guest code, so Run makes sure of the room.
	entryFrame = frameRecordSize + 8
)

// Begin locks the store and starts a call, in which Run may be used. End must follow, even on a
// panic: it is all that it takes to abandon the guest's frames.
func (s *Store) Begin(ctx context.Context) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	return s.begin(ctx)
}

// begin is Begin for a context that has not ended.
func (s *Store) begin(ctx context.Context) error {
	if !s.lockFirst() {
		if err := s.Lock(); err != nil {
			return err
		}
	}
	if s.spent != nil {
		s.Unlock()
		return ErrSpent
	}
	if s.call.ctx != nil {
		s.nest(ctx)
	}
	if s.call.ctx = ctx; s.needsAlarm(ctx) {
		s.setAlarm()
	}
	return nil
}

// nest sets the current call aside for one that its host function makes.
func (s *Store) nest(ctx context.Context) {
	if s.call.ctx.Done() != ctx.Done() {
		s.watch() // The inner call polls only its own context, but must end with this one too.
	}
	s.call.lent = s.loan.recall()
	s.call.guest = s.m.guest
	if s.fibers != nil {
		s.call.place = s.fibers.setAside()
	}
	s.outer = append(s.outer, s.call)
	s.call = call{}
}

// End finishes the call that Begin started.
func (s *Store) End() {
	s.loan.recall() // A host function that panics leaves the stack on loan.
	if s.call.unwatch != nil {
		s.call.unwatch()
		s.call.unwatch = nil
	}
	if last := len(s.outer) - 1; last >= 0 {
		s.call, s.outer[last] = s.outer[last], call{}
		s.outer = s.outer[:last]
		s.m.guest = s.call.guest
		if s.fibers != nil {
			s.fibers.returnTo(s.call.place)
		}
		if s.call.lent {
			s.loan.offer()
		}
	} else {
		s.call.ctx, s.call.stack, s.refusals = nil, nil, refusals{}
		if s.fibers != nil {
			s.fibers.returnTo(nil)
		}
		if s.profiling.profiler != nil {
			s.leaveProfiler()
		}
	}
	if !s.unlockLast() {
		s.Unlock()
	}
}

// Run calls f with the arguments in the value area, and leaves the results there. The error is a
// *Stop unless the runtime itself has failed.
func (s *Store) Run(f *Func) error {
	top := s.stack.top
	if f.store != s || len(s.outer) > 0 || top == 0 || s.counters != nil || callsAreTimed() {
		return s.runPrepared(f)
	}
	m := s.m
	m.aim(f, top)
	if enter(s, m); m.exit == exitReturned {
		return nil
	}
	return s.finish()
}

// callsAreTimed reports whether an outermost call must see to a timer on its thread.
func callsAreTimed() bool {
	return sys.NeedsTimer() || profiler.Load() != nil
}

// runPrepared is Run for every case that takes some preparation.
func (s *Store) runPrepared(f *Func) error {
	f, err := s.adopt(f)
	if err != nil {
		return err
	}
	if depth := len(s.outer); depth > 0 {
		top := (s.outer[depth-1].stackInUse() - abi.RedZone) &^ 15
		if depth > maxNesting || top-entryFrame < s.stack.bottom {
			return &Stop{Reason: Trapped, Trap: abi.TrapStackOverflow, Stack: &Segment{Outer: s.outerStack()}}
		}
		return s.runAt(f, top)
	}
	if err := s.ensureStack(); err != nil {
		return err
	}
	if sys.NeedsTimer() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		timer, err := sys.NewTimer(preemptionInterval, nil)
		if err != nil {
			return err
		}
		defer timer.Stop()
	}
	s.followProfiler()
	return s.runAt(f, s.stack.top)
}

// ensureStack gives the store its stack, if it has none yet.
func (s *Store) ensureStack() (err error) {
	if s.stack.top != 0 {
		return nil
	}
	if err := checkProcessor(); err != nil {
		return err
	}
	s.stack, err = s.newStack()
	return err
}

// runAt runs f on the guest's stack below top.
func (s *Store) runAt(f *Func, top uint64) error {
	if s.counters != nil {
		return s.runCounted(f, top)
	}
	s.m.aim(f, top)
	enter(s, s.m)
	return s.finish()
}

// aim sets what enter will call, and where.
func (m *machine) aim(f *Func, top uint64) {
	m.guest.link, m.guest.ref = top-frameRecordSize, addressOf(f)
}

// finish resumes the guest until it has returned or must stop.
func (s *Store) finish() error {
	for s.m.exit != exitReturned {
		if s.m.parked() && s.profiling.profiler != nil {
			s.profiling.due = s.leaveProfiler() // before any function that could yield
		}
		if err := s.handleExit(); err != nil {
			return err
		}
		resume(s, s.m)
	}
	return nil
}

// handleExit deals with a guest that has not returned. If the result is nil, it is to be resumed.
func (s *Store) handleExit() error {
	exit := s.m.exit
	s.m.exit = exitReturned
	switch {
	case exit == exitInterrupted && s.m.interruption.Fault() == abi.NoFault:
		return s.parked()
	case exit == exitInterrupted:
		return s.faulted()
	default:
		stop := s.call.stop
		s.call.stop = nil
		return s.explain(stop, s.Caller())
	}
}

// dispatch runs the host function or service that the guest has called. Assembly code calls it on
// the goroutine's stack, and returns to the guest unless it sets machine.exit.
//
//nolint:unused // Assembly code calls it.
func dispatch(s *Store) {
	if s.call.ctx == nil { // The call is bare.
		s.m.exit = exitCalling
		return
	}
	f := at[Func](s.m.guest.ref)
	if !f.isService() { // A service does not block, and may write to the stack.
		s.loan.offer()
	}
	err := f.host(s)
	if !f.isService() && !s.loan.takeBack() {
		s.loan.recall()
	}
	if err != nil || s.attention.Load() || s.call.ctx.Err() != nil || s.profilerChanged() {
		if s.call.stop = s.stopAfterHost(err); s.call.stop != nil {
			s.m.exit = exitStopped
		}
	}
	if s.call.stack != nil {
		s.call.stack = nil
	}
}

// stopAfterHost decides whether a host call that has ended with err may return to the guest.
//
//nolint:unused // The linter does not see that dispatch is called.
func (s *Store) stopAfterHost(err error) *Stop {
	if exception := s.roots.thrown; exception != 0 {
		s.roots.thrown = 0
		if stop := s.stopAfterHost(nil); stop != nil {
			return stop
		}
		return s.unwind(exception)
	}
	if trap, ok := errors.AsType[trapError](err); ok {
		return trapped(trap, err, s.hostStack())
	}
	ctx, cause := s.call.ctx, s.interruption()
	switch {
	case err == nil && cause == nil:
		s.goOn(s.hostStack)
		return nil
	case err == nil:
		return s.interrupt(cause, s.hostStack())
	case errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)):
		// The host function gave up because the context ended. A timeout has one outcome wherever
		// it finds the guest.
		return s.interrupt(including(err, ctx.Err(), context.Cause(ctx)), s.hostStack())
	}
	return &Stop{Reason: HostFailed, Err: err, Stack: s.hostStack()}
}

// Context returns the context of the call in progress.
func (s *Store) Context() context.Context {
	return s.call.ctx
}

// Caller returns, during a host call, the instance that made it. If Go did, it returns the one that
// imported the function, or nil.
func (s *Store) Caller() *Instance {
	if inst := at[Instance](*at[uint64](s.m.guest.context + uint64(abi.ContextRuntime))); inst != nil {
		return inst
	}
	return at[Func](s.m.guest.ref).importer
}
