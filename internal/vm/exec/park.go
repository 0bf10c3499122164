package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// parked runs between a signal and the guest's resuming, which an error prevents. It is where a
// guest yields to the scheduler and the collector, and where it can be stopped or sampled.
func (t *Thread) parked() error {
	cause := t.overdue()
	// A profiler's tick needs no yield. If the scheduler has asked for one too, the stack check of
	// any function above has obliged.
	if cause == nil && t.profiling.due == 0 {
		runtime.Gosched()
		cause = t.overdue()
	}
	stack := func() *callstack.Segment { return t.signalStack(frametable.Plain) }
	if cause != nil {
		t.recoverFuel(true)
		return t.explain(t.interrupt(cause, stack()))
	}
	t.goOn(stack)
	t.carrier.key = 0 // A new carrier may have been given an old one's key.
	return nil
}

// goOn does what is due when a call that has been poked or parked need not end.
func (t *Thread) goOn(stack func() *callstack.Segment) {
	t.watch()
	if t.options.Owner.Tend() {
		t.setAlarm()
	}
	t.sample(stack)
}

// watch makes the end of the current call's context poke the thread. Only a call that lasts pays for that.
func (t *Thread) watch() {
	if t.call.unwatch == nil && t.call.ctx.Done() != nil {
		t.call.unwatch, t.plain = context.AfterFunc(t.call.ctx, t.Poke), false
	}
}

// SetSampler has f called with the guest's stack at every park, and after every host call that
// follows a Poke, which lets a test see every walk. It runs on the guest's goroutine and must not
// use the thread. A nil f ends the sampling. SetSampler needs no lock.
func (t *Thread) SetSampler(f func(*callstack.Segment)) {
	if f == nil {
		t.sampler.Store(nil)
		return
	}
	t.sampler.Store(&f)
}

// sample gives the stack to all who want it. It is walked only for them.
func (t *Thread) sample(stack func() *callstack.Segment) {
	if f := t.sampler.Load(); f != nil {
		(*f)(stack())
	}
	t.answer(stack)
	t.recordTicks(stack)
}

// interruption returns the reason, if there is one, for which the current call must end.
func (t *Thread) interruption() error {
	switch {
	case t.call.ctx.Err() != nil:
		return contextError(t.call.ctx)
	case t.spent != nil:
		return t.spent
	}
	poked := t.attention.Swap(false)
	cause := t.member.abortion()
	if t.isClosed() {
		cause = ErrClosed
	}
	for i := 0; poked && cause == nil && i < len(t.outer); i++ {
		cause = contextError(t.outer[i].ctx)
	}
	if cause != nil {
		t.attention.Store(true) // The reason holds for the outer calls too.
	}
	return cause
}

// overdue is interruption with a look at the clock: while guests hold every processor, nothing
// runs the timer that ends a context.
func (t *Thread) overdue() error {
	now := time.Now()
	for i := range t.outer {
		if err := deadlineError(t.outer[i].ctx, now); err != nil {
			return err
		}
	}
	if err := deadlineError(t.call.ctx, now); err != nil {
		return err
	}
	return t.interruption()
}

// pastDeadline is a quick look at the clock and the current call's context.
func (t *Thread) pastDeadline() bool {
	if !mayEnd(&t.call.ctx) {
		return false
	}
	deadline, ok := t.call.ctx.Deadline()
	return ok && time.Until(deadline) <= 0 || t.call.ctx.Err() != nil
}

// timerGrace is how long a context gets to notice that its deadline has passed.
const timerGrace = 5 * time.Millisecond

func deadlineError(ctx context.Context, now time.Time) error {
	if deadline, ok := ctx.Deadline(); !ok || now.Before(deadline) {
		return nil
	}
	// Waiting lets the timer run, so that the caller finds ctx.Err set.
	select {
	case <-ctx.Done():
		return contextError(ctx)
	case <-time.After(timerGrace):
		return context.DeadlineExceeded
	}
}

// contextError returns an error that matches both ctx.Err and its cause, or nil.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	return including(err, context.Cause(ctx))
}

// including returns an error that matches err and each of others, without saying anything twice.
func including(err error, others ...error) error {
	for _, other := range others {
		switch {
		case errors.Is(err, other):
		case errors.Is(other, err):
			err = other
		default:
			err = fmt.Errorf("%w: %w", err, other)
		}
	}
	return err
}

// interrupt spends the thread, which also ends the outer calls as their host functions return.
func (t *Thread) interrupt(cause error, stack *callstack.Segment) *Stop {
	t.spend(cause)
	return &Stop{Reason: Interrupted, Err: cause, Stack: stack}
}

func (t *Thread) spend(cause error) {
	if t.spent == nil {
		t.spent, t.plain = cause, false
	}
	t.attention.Store(true)
}
