package host

import (
	"context"
	"sync/atomic"
	"time"
)

// A Guest holds what the resources of one guest share.
type Guest struct {
	// wake holds a token if a task may have finished since the last wait.
	wake      chan struct{}
	timer     *time.Timer
	cancelled atomic.Bool
	limit     DescriptorLimit
	account   *account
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
	return &Guest{limit: limit, wake: make(chan struct{}, 1)}
}

// Cancel stops the guest's operations, now and from now on. Any goroutine may call it.
func (g *Guest) Cancel() {
	g.cancelled.Store(true)
	g.notify()
}

// Cancelled reports whether Cancel has been called.
func (g *Guest) Cancelled() bool { return g.cancelled.Load() }

// An Op is an operation on behalf of a guest. Whatever takes one gives up with [ErrIntr] when its
// context ends or the guest is cancelled.
type Op struct {
	ctx   context.Context
	guest *Guest
}

// Begin starts an operation.
func (g *Guest) Begin(ctx context.Context) Op { return Op{ctx, g} }

// Context returns what Begin was given.
func (op Op) Context() context.Context { return op.ctx }

// Stopped reports whether the operation must give up.
func (op Op) Stopped() bool { return op.guest.Cancelled() || op.ctx.Err() != nil }

func (op Op) canEnd() bool { return op.ctx.Done() != nil }

// Wait returns when some resource may have become ready or the timeout has passed, or with false
// when the operation is stopped.
func (op Op) Wait(timeout time.Duration) bool { return op.guest.wait(op.ctx.Done(), timeout) }

func (g *Guest) notify() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// Forever is a timeout that never comes.
const Forever time.Duration = -1

// wait returns when some task may have finished or the timeout has passed, or with false when
// stop is closed or g is cancelled.
func (g *Guest) wait(stop <-chan struct{}, timeout time.Duration) bool {
	var expired <-chan time.Time
	if timeout != Forever {
		if g.timer == nil {
			g.timer = time.NewTimer(timeout)
		} else {
			g.timer.Reset(timeout)
		}
		defer g.timer.Stop()
		expired = g.timer.C
	}
	select {
	case <-g.wake:
	case <-expired:
	case <-stop:
		return false
	}
	return !g.cancelled.Load()
}

// await waits until t is not busy, or returns false because the call is interrupted.
func (op Op) await(t *task) bool {
	for t.busy() {
		if !op.guest.wait(op.ctx.Done(), Forever) {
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
func (g *Guest) awaitBriefly(t *task, limit time.Duration) {
	for start := time.Now(); t.busy(); {
		left := limit - time.Since(start)
		if left <= 0 {
			return
		}
		g.wait(nil, left)
	}
}
