package host

import (
	"context"
	"sync/atomic"
	"time"
)

// A Guest holds what the resources of one guest share.
type Guest struct {
	// first serves a guest that has no threads, and waiters has all the others.
	first   Waiter
	waiters atomic.Pointer[[]*Waiter]
	// syncs and outputs are for syncing, and for writing to any standard stream.
	syncs, outputs exclusive
	cancelled      atomic.Bool
	limit          DescriptorLimit
	account        *account
	// buffered counts the bytes in listings and in the buffers of streams.
	buffered atomic.Int64
	// syncing is the last task that synchronised a file, and syncErr its error until that is told.
	syncing *task
	syncErr error
	// joined is kept from call to call only to save allocating it.
	joined []byte
}

// NewGuest returns a Guest that has no resources yet.
func NewGuest(limit DescriptorLimit) *Guest {
	g := &Guest{limit: limit}
	g.first = Waiter{guest: g, wake: make(chan struct{}, 1)}
	return g
}

// Cancel stops the guest's operations, now and from now on. Any goroutine may call it.
func (g *Guest) Cancel() {
	g.cancelled.Store(true)
	g.Notify()
}

// Cancelled reports whether Cancel has been called.
func (g *Guest) Cancelled() bool { return g.cancelled.Load() }

// An Op is an operation on behalf of a guest. Whatever takes one gives up with [ErrIntr] when its
// context ends or the guest is cancelled.
type Op struct {
	ctx    context.Context
	guest  *Guest
	waiter *Waiter
}

// Begin starts an operation of a guest that has no threads.
func (g *Guest) Begin(ctx context.Context) Op { return g.first.Begin(ctx) }

// Context returns what Begin was given.
func (op Op) Context() context.Context { return op.ctx }

// Stopped reports whether the operation must give up.
func (op Op) Stopped() bool { return op.guest.Cancelled() || op.ctx.Err() != nil }

// canEnd reports whether op must wait only in Wait.
func (op Op) canEnd() bool { return op.ctx.Done() != nil || op.waiter.lock != nil }

// Wait returns when some resource may have become ready or the timeout has passed, or with false
// when the operation is stopped.
func (op Op) Wait(timeout time.Duration) bool { return op.wait(op.ctx.Done(), timeout) }

func (op Op) wait(stop <-chan struct{}, timeout time.Duration) (goOn bool) {
	op.Aside(func() { goOn = op.waiter.wait(stop, timeout) })
	return goOn
}

// Aside lets the guest's other threads use its resources while f runs.
func (op Op) Aside(f func()) {
	if lock := op.waiter.lock; lock != nil {
		lock.Unlock()
		defer lock.Lock()
	}
	f()
}

// Forever is a timeout that never comes.
const Forever time.Duration = -1

// await waits until t is not busy, or returns false because the call is interrupted.
func (op Op) await(t *task) bool {
	for t.busy() {
		if !op.Wait(Forever) {
			return false
		}
	}
	return true
}

// retry calls try, at longer and longer intervals, until it returns true or the operation is stopped.
// It is for waiting on what cannot be polled.
func (op Op) retry(try func() bool) bool {
	for pause := longerPause(0); !try(); pause = longerPause(pause) {
		if !op.Wait(pause) {
			return false
		}
	}
	return true
}

func longerPause(last time.Duration) time.Duration {
	return min(max(2*last, 100*time.Microsecond), 20*time.Millisecond)
}

// awaitBriefly waits until t is not busy, for no longer than limit.
func (op Op) awaitBriefly(t *task, limit time.Duration) {
	for start := time.Now(); t.busy(); {
		left := limit - time.Since(start)
		if left <= 0 {
			return
		}
		op.wait(nil, left)
	}
}
