package exec

import (
	"context"
	"runtime"
	"time"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// A call is one entry from Go into a thread.
type call struct {
	ctx context.Context
	// deferred says that End has been, so that a panic runs it. metHost says that a host call found it had not.
	deferred, metHost bool
	// guest is machine.guest, kept here while an inner call runs.
	guest guestState
	// place is where the guest is among its fibers, kept likewise.
	place *fiberPlace
	// stack caches the frames of the host call in progress.
	stack *callstack.Segment
	// stop is why the host call that has just ended must not return.
	stop *Stop
	// lent says that the stack was on loan when an inner call began.
	lent bool
	// unwatch, if set, undoes watch.
	unwatch func() bool
}

const (
	// maxNesting bounds calls from host functions back into the thread. They use up the goroutine's
	// stack as well as the guest's, and Go cannot recover from overflowing that.
	maxNesting = 10_000
	// preemptionInterval is for where Go does not preempt by signals.
	preemptionInterval = 5 * time.Millisecond
	// entryFrame is what entering writes to the guest's stack: a frame record and a return address,
	// which takes as much where the stack must stay aligned.
	// A fault on it would not be in guest code, so Run makes sure of the room.
	entryFrame      = 2 * frameRecordSize
	frameRecordSize = uint64(unsafe.Sizeof(abi.FrameRecord{}))
)

// Begin locks the thread and starts a call, in which Run may be used. End must follow, even on a
// panic: it is all that it takes to abandon the guest's frames.
func (t *Thread) Begin(ctx context.Context) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	if err := t.Lock(); err != nil {
		return err
	}
	return t.begin(ctx)
}

// begin starts a call under the lock that the caller has taken for it, or releases that.
func (t *Thread) begin(ctx context.Context) error {
	if t.spent != nil {
		t.Unlock()
		return ErrSpent
	}
	if t.call.ctx != nil {
		t.nest(ctx)
	} else if cause := t.member.abortion(); cause != nil {
		return t.failAborted(cause)
	}
	t.call.ctx, t.call.deferred = ctx, true
	if t.needsAlarm() {
		t.setAlarm()
	}
	return nil
}

// nest sets the current call aside for one that its host function makes.
func (t *Thread) nest(ctx context.Context) {
	if t.call.ctx.Done() != ctx.Done() {
		t.watch() // The inner call polls only its own context, but must end with this one too.
	}
	t.call.lent = t.loan.recall()
	t.call.guest = t.m.guest
	if t.fibers != nil {
		t.call.place = t.fibers.setAside()
	}
	t.outer = append(t.outer, t.call)
	t.call, t.plain = call{}, false
}

// End finishes the call that Begin started.
func (t *Thread) End() {
	if t.depth > 0 || !t.plain || t.loan.isOut() { // A host function that panics leaves the stack on loan.
		t.endUnusual()
		return
	}
	t.call.ctx, t.call.deferred = nil, false
	t.Unlock()
}

// endUnusual is End when there may be something to clear up. All that leaves something makes the thread
// other than plain.
func (t *Thread) endUnusual() {
	t.loan.recall()
	if t.call.unwatch != nil {
		t.call.unwatch()
	}
	last := len(t.outer) - 1
	var outer call
	if last >= 0 {
		outer, t.outer[last] = t.outer[last], call{}
		t.outer, t.m.guest = t.outer[:last], outer.guest
	} else {
		t.refusals = refusals{}
		t.leaveProfiler()
		t.stopTimer()
		t.shareStack()
		t.plain = t.stack.top != 0 && t.spent == nil && t.counters == nil && t.fibers == nil && t.member.fuel == nil
	}
	t.call = outer
	if t.fibers != nil {
		t.fibers.returnTo(outer.place)
	}
	if outer.lent {
		t.loan.offer()
	}
	t.Unlock()
}

// Run calls f with the arguments in the value area, and leaves the results there. If the guest does not
// finish, the error is what the Owner makes of its Stop.
func (t *Thread) Run(f *Func) error {
	if t.plain && !callsAreTimed() { // A call of a component comes here three times.
		m := t.m
		m.aim(f, t.stack.top)
		enter(t, m)
		if m.exit == exitReturned {
			return nil
		}
		return t.finish()
	}
	if depth := len(t.outer); depth > 0 {
		top := (t.outer[depth-1].stackInUse() - abi.RedZone) &^ 15
		if depth > maxNesting || top-entryFrame < t.stack.bottom {
			return t.Fail(TrapError(abi.TrapStackOverflow))
		}
		if t.yielded != 0 {
			if err := t.tieToCarrier(); err != nil {
				return err
			}
		}
		return t.runAt(f, top)
	}
	if err := t.EnsureStack(); err != nil {
		return err
	}
	if err := t.ensureTimer(); err != nil {
		return err
	}
	t.followProfiler()
	return t.runAt(f, t.stack.top)
}

// callsAreTimed reports whether an outermost call must see to a timer on the system's thread.
func callsAreTimed() bool {
	return sys.NeedsTimer() || profiler.Load() != nil
}

// ensureTimer has guarded code interrupted until the outermost call ends, if Go will not do that.
func (t *Thread) ensureTimer() (err error) {
	if t.timed || !t.guarded.Load() || !sys.NeedsTimer() {
		return nil
	}
	runtime.LockOSThread()
	if t.timer, err = sys.NewTimer(preemptionInterval, nil); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	t.timed, t.plain = true, false
	return nil
}

func (t *Thread) stopTimer() {
	if t.timed {
		t.timer.Stop()
		t.timed = false
		runtime.UnlockOSThread()
	}
}

// runAt runs f on the guest's stack below top.
func (t *Thread) runAt(f *Func, top uint64) error {
	if t.counters != nil {
		return t.runCounted(f, top)
	}
	t.m.aim(f, top)
	enter(t, t.m)
	return t.finish()
}

// aim sets what enter will call, and where.
func (m *machine) aim(f *Func, top uint64) {
	m.guest.link, m.guest.ref = top-frameRecordSize, sys.AddressOf(f)
}

// finish resumes the guest until it has returned or must stop.
func (t *Thread) finish() error {
	for m := t.m; m.exit != exitReturned; resume(t, m) {
		parked := m.exit == exitInterrupted && m.interruption.Fault() == abi.NoFault
		if parked && t.profiling.profiler != nil {
			t.profiling.due = t.leaveProfiler() // before any function that could yield
		}
		if err := t.handleExit(parked); err != nil {
			return err
		}
	}
	return nil
}

// handleExit deals with a guest that has not returned. If the result is nil, it is to be resumed.
func (t *Thread) handleExit(parked bool) error {
	exit := t.m.exit
	t.m.exit, t.plain = exitReturned, false
	switch {
	case parked:
		return t.parked()
	case exit == exitInterrupted:
		return t.faulted()
	}
	stop := t.call.stop
	t.call.stop, stop.Context = nil, t.m.guest.context
	return t.explain(stop)
}

// Context returns the context of the call in progress.
func (t *Thread) Context() context.Context { return t.call.ctx }
