package exec

import (
	"context"
	"errors"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// dispatch runs the host function or service that the guest has called. Assembly code calls it on
// the goroutine's stack, and returns to the guest unless it sets machine.exit.
//
//nolint:unused // Assembly code calls it.
func dispatch(t *Thread) {
	if !t.call.deferred {
		t.dispatchWithDefer()
		return
	}
	f := t.Callee()
	if !f.isService() { // A service does not block, and may write to the stack.
		t.loan.offer()
	}
	err := f.Host(t)
	if !f.isService() && !t.loan.takeBack() {
		t.loan.recall()
	}
	if err != nil || t.attention.Load() || mayEnd(&t.call.ctx) && t.call.ctx.Err() != nil || t.profilerChanged() {
		t.call.stop = t.stopAfterHost(err)
		if t.call.stop != nil {
			t.m.exit = exitStopped
		}
	} else if t.profiling.clock != nil {
		t.recordHostTicks()
	}
	if t.call.stack != nil {
		t.call.stack = nil
	}
}

// dispatchWithDefer ends the call if the host function panics, since nothing else would.
//
//nolint:unused // As for dispatch.
func (t *Thread) dispatchWithDefer() {
	returned := false
	defer func() {
		t.call.deferred = false
		if !returned {
			t.End()
		}
	}()
	t.call.deferred, t.call.metHost, t.plain = true, true, false
	dispatch(t)
	returned = true
}

// stopAfterHost decides whether a host call that has ended with err may return to the guest.
//
//nolint:unused // The linter does not see that dispatch is called.
func (t *Thread) stopAfterHost(err error) *Stop {
	if exception := t.Thrown; exception != 0 {
		t.Thrown = 0
		if stop := t.stopAfterHost(nil); stop != nil {
			return stop
		}
		return t.unwind(exception)
	}
	if trap, ok := errors.AsType[TrapError](err); ok {
		return trapped(trap, err, t.HostStack())
	}
	ctx, cause := t.call.ctx, t.interruption()
	switch {
	case err == nil && cause == nil:
		t.goOn(t.HostStack)
		return nil
	case err == nil:
		return t.interrupt(cause, t.HostStack())
	case errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)):
		// The host function gave up because the context ended. A timeout has one outcome wherever
		// it finds the guest.
		return t.interrupt(including(err, ctx.Err(), context.Cause(ctx)), t.HostStack())
	}
	return &Stop{Reason: HostFailed, Err: err, Stack: t.HostStack()}
}

// unwind makes the host call that has just thrown return to the nearest landing pad. If this call
// from Go has none, the result says so.
//
//nolint:unused // As for stopAfterHost.
func (t *Thread) unwind(exception abi.Ref) *Stop {
	f, pad := t.Walker.FindHandler(t.Frames())
	if pad == 0 {
		return &Stop{Reason: Threw, Thrown: exception}
	}
	if t.shortcut != nil {
		t.shortcut.learn(t.Frames(), f, pad)
	}
	*f.Return, t.m.guest.sp, t.m.guest.fp = pad, sys.AddressOf(f.Return), f.FP
	if t.fibers != nil {
		t.fibers.unwindTo(f.FP)
	}
	t.options.Owner.Catch(exception)
	return nil
}

// Callee returns, during a host call, the function that was called.
func (t *Thread) Callee() *Func { return sys.At[Func](t.m.guest.ref) }

// CallerContext returns, during a host call, the context of the code that made it. That is HostContext if Go did.
func (t *Thread) CallerContext() uint64 { return t.m.guest.context }

// HostWords returns, during a host call, room that is its own until it returns. The value area is not: a call back
// into the guest uses that.
func (t *Thread) HostWords(count int) []uint64 {
	if depth := len(t.outer); depth < len(t.hostWords) && count <= len(t.hostWords[depth]) {
		return t.hostWords[depth][:count:count]
	}
	return t.newHostWords(count)
}

func (t *Thread) newHostWords(count int) []uint64 {
	const least = 8
	depth := len(t.outer)
	for len(t.hostWords) <= depth {
		t.hostWords = append(t.hostWords, nil)
	}
	t.hostWords[depth] = make([]uint64, max(count, least))
	return t.hostWords[depth][:count:count]
}
