package exec

import (
	"context"
	"unsafe"
)

// Bound is a function of a thread, with the layouts of the Go values that stand for its parameters
// and its results.
type Bound struct {
	Thread          *Thread
	Func            *Func
	Params, Results Layout

	callsHost bool
}

// Call is Begin, Run and End in one, with their usual cases written out. It takes the lock itself.
// Deferring End would be a fifth of a short call, so it is left out until the function has proved to call the host.
func (b *Bound) Call(ctx context.Context, params, results unsafe.Pointer) error {
	if mayEnd(&ctx) && ctx.Err() != nil {
		return contextError(ctx)
	}
	t := b.Thread
	if !t.tryLock() {
		return b.callUnusual(ctx, params, results, false)
	}
	if !t.plain || b.callsHost || callsAreTimed() {
		return b.callUnusual(ctx, params, results, true)
	}
	t.call.ctx = ctx
	m := t.m
	Save(&m.slots, &b.Params, (*byte)(params))
	m.aim(b.Func, t.stack.top)
	if t.needsAlarm() {
		t.setAlarm()
	}
	enter(t, m)
	if m.exit != exitReturned || !t.plain {
		return b.finish(results)
	}
	Load(&m.slots, &b.Results, (*byte)(results))
	t.call.ctx = nil
	if !t.tryUnlock() {
		t.freeIfIdle()
	}
	return nil
}

func (b *Bound) finish(results unsafe.Pointer) error {
	t := b.Thread
	t.call.deferred, b.callsHost = true, t.call.metHost
	defer t.End()
	if err := t.finish(); err != nil {
		return err
	}
	Load(t.Slots(), &b.Results, (*byte)(results))
	return nil
}

func (b *Bound) callUnusual(ctx context.Context, params, results unsafe.Pointer, locked bool) error {
	t := b.Thread
	if locked {
		t.setHolder(goroutine())
	} else if err := t.Lock(); err != nil {
		return err
	}
	if err := t.begin(ctx); err != nil {
		return err
	}
	defer t.End()
	Save(t.Slots(), &b.Params, (*byte)(params))
	if err := t.Run(b.Func); err != nil {
		return err
	}
	Load(t.Slots(), &b.Results, (*byte)(results))
	return nil
}
