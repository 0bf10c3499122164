package vm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/pithwasm/pith/internal/frametable"
)

// parked runs between a signal and the guest's resuming, which an error prevents. It is where a
// guest yields to the scheduler and the collector, and where it can be stopped or sampled.
func (s *Store) parked() error {
	cause := s.overdue()
	// A profiler's tick needs no yield. If the scheduler has asked for one too, the stack check of
	// any function above has obliged.
	if cause == nil && s.profiling.due == 0 {
		runtime.Gosched()
		cause = s.overdue()
	}
	stack := func() *Segment { return s.signalStack(frametable.Plain) }
	if cause != nil {
		return s.interrupt(cause, stack())
	}
	s.goOn(stack)
	s.thread.key = 0 // A new thread may have been given an old one's key.
	return nil
}

// goOn does what is due when a call that has been poked or parked need not end.
func (s *Store) goOn(stack func() *Segment) {
	s.watch()
	s.watchFilling()
	s.sample(stack)
}

// watch makes the end of the current call's context poke the store. Only a call that lasts pays for that.
func (s *Store) watch() {
	if s.call.unwatch == nil && s.call.ctx.Done() != nil {
		s.call.unwatch = context.AfterFunc(s.call.ctx, s.Poke)
	}
}

// SetSampler has f called with the guest's stack at every park, and after every host call that
// follows a Poke, which lets a test see every walk. It runs on the guest's goroutine and must not
// use the store. A nil f ends the sampling. SetSampler needs no lock.
func (s *Store) SetSampler(f func(*Segment)) {
	if f == nil {
		s.sampler.Store(nil)
		return
	}
	s.sampler.Store(&f)
}

// sample gives the stack to all who want it. It is walked only for them.
func (s *Store) sample(stack func() *Segment) {
	if f := s.sampler.Load(); f != nil {
		(*f)(stack())
	}
	s.answer(stack)
	s.recordTicks(stack)
}

// interruption returns the reason, if there is one, for which the current call must end.
func (s *Store) interruption() error {
	switch {
	case s.call.ctx.Err() != nil:
		return contextError(s.call.ctx)
	case s.spent != nil:
		return s.spent
	}
	poked := s.attention.Swap(false)
	cause := error(nil)
	if s.owner.Load()&closed != 0 {
		cause = ErrClosed
	}
	for i := 0; poked && cause == nil && i < len(s.outer); i++ {
		cause = contextError(s.outer[i].ctx)
	}
	if cause != nil {
		s.attention.Store(true) // The reason holds for the outer calls too.
	}
	return cause
}

// overdue is interruption with a look at the clock: while guests hold every processor, nothing
// runs the timer that ends a context.
func (s *Store) overdue() error {
	now := time.Now()
	for i := range s.outer {
		if err := deadlineError(s.outer[i].ctx, now); err != nil {
			return err
		}
	}
	if err := deadlineError(s.call.ctx, now); err != nil {
		return err
	}
	return s.interruption()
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

// interrupt spends the store, which also ends the outer calls as their host functions return.
func (s *Store) interrupt(cause error, stack *Segment) *Stop {
	s.spend(cause)
	return &Stop{Reason: Interrupted, Err: cause, Stack: stack}
}

func (s *Store) spend(cause error) {
	if s.spent == nil {
		s.spent = cause
	}
	s.attention.Store(true)
}
