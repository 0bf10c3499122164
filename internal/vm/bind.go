package vm

import (
	"context"
	"sync/atomic"
	"unsafe"
)

// Bound is a function of a store, with the layouts of the Go values that stand for its parameters
// and its results.
//
// Its calls start out bare: with no deferred End, no context in the store, and the lock held in no
// goroutine's name. Those are a third of a short call's cost, and matter only once Go code runs
// inside the call. So a bare call comes back out before any does, and goes on as a full one.
type Bound struct {
	store           *Store
	f               *Func
	params, results Layout
	// full is set once a call has needed the host or a store that does more for each call. Coming
	// back out upsets the processor's prediction of returns, which costs more than being bare saves.
	full atomic.Bool
}

// Bind returns a way to call f, which must belong to a store.
func Bind(f *Func, params, results Layout) *Bound {
	return &Bound{store: f.store, f: f, params: params, results: results}
}

// anonymous owns a store during a bare call.
const anonymous = 2

// Call is Begin, Run and End in one. It takes the lock itself.
func (b *Bound) Call(ctx context.Context, params, results unsafe.Pointer) error {
	if mayEnd(ctx) && ctx.Err() != nil {
		return contextError(ctx)
	}
	s := b.store
	if b.full.Load() || callsAreTimed() || !s.owner.CompareAndSwap(0, anonymous) {
		return b.callInFull(ctx, params, results)
	}
	if s.spent != nil || s.stack.top == 0 || s.counters != nil || s.fibers != nil {
		b.full.Store(s.stack.top != 0)
		s.Unlock()
		return b.callInFull(ctx, params, results)
	}
	if s.needsAlarm(ctx) {
		s.setAlarm()
	}
	m := s.m
	m.aim(b.f, s.stack.top)
	Save(&m.slots, &b.params, (*byte)(params))
	if enter(s, m); m.exit != exitReturned {
		return b.finishInFull(ctx, results)
	}
	Load(&m.slots, &b.results, (*byte)(results))
	if !s.owner.CompareAndSwap(anonymous, 0) {
		s.Unlock()
	}
	return nil
}

// finishInFull takes over a bare call whose guest has not returned.
func (b *Bound) finishInFull(ctx context.Context, results unsafe.Pointer) error {
	s := b.store
	s.owner.Add(goroutine() - anonymous) // The closed bit stays as it is.
	s.call.ctx = ctx
	defer s.End()
	if s.m.exit == exitCalling {
		b.full.Store(true)
		s.m.exit = exitReturned
		resumeCall(s, s.m)
	}
	if err := s.finish(); err != nil {
		return err
	}
	Load(s.Slots(), &b.results, (*byte)(results))
	return nil
}

func (b *Bound) callInFull(ctx context.Context, params, results unsafe.Pointer) error {
	s := b.store
	if err := s.begin(ctx); err != nil {
		return err
	}
	defer s.End()
	Save(s.Slots(), &b.params, (*byte)(params))
	if err := s.Run(b.f); err != nil {
		return err
	}
	Load(s.Slots(), &b.results, (*byte)(results))
	return nil
}
