package host

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Waiter serves one operation at a time. A guest with threads has one for each that is in progress.
type Waiter struct {
	guest *Guest
	// wake holds a token if a task may have finished since the last wait.
	wake  chan struct{}
	timer *time.Timer
	// lock is nil unless the guest has threads.
	lock sync.Locker
}

// NewWaiter returns one whose operations run under a lock, which is held now. They let go of it only while they
// wait. Their resources must not be closed meanwhile.
func (g *Guest) NewWaiter(lock sync.Locker) *Waiter {
	w := &Waiter{guest: g, wake: make(chan struct{}, 1), lock: lock}
	g.waiters.Store(new(append(slices.Clip(g.allWaiters()), w)))
	return w
}

func (g *Guest) allWaiters() []*Waiter {
	if list := g.waiters.Load(); list != nil {
		return *list
	}
	return nil
}

// Begin starts an operation.
func (w *Waiter) Begin(ctx context.Context) Op { return Op{ctx, w.guest, w} }

// Notify makes each operation that waits look again. Any goroutine may call it.
func (g *Guest) Notify() {
	g.first.notify()
	for _, w := range g.allWaiters() {
		w.notify()
	}
}

func (w *Waiter) notify() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// wait returns when some task may have finished or the timeout has passed, or with false when
// stop is closed or the guest is cancelled.
func (w *Waiter) wait(stop <-chan struct{}, timeout time.Duration) bool {
	if w.guest.Cancelled() {
		return false
	}
	var expired <-chan time.Time
	if timeout != Forever {
		if w.timer == nil {
			w.timer = time.NewTimer(timeout)
		} else {
			w.timer.Reset(timeout)
		}
		defer w.timer.Stop()
		expired = w.timer.C
	}
	select {
	case <-w.wake:
	case <-expired:
	case <-stop:
		return false
	}
	return !w.guest.Cancelled()
}

// An exclusive keeps other threads out of something that an operation uses across its waits.
type exclusive struct{ taken, wanted bool }

// take gives ErrAgain if it would have to wait and may not, and ErrIntr if the operation is stopped first.
func (x *exclusive) take(op Op, blocking bool) error {
	for x.taken {
		x.wanted = true
		if !blocking {
			return ErrAgain
		}
		if !op.Wait(Forever) {
			return ErrIntr
		}
	}
	x.taken = true
	return nil
}

func (x *exclusive) release(op Op) {
	if x.wanted {
		op.guest.Notify()
	}
	*x = exclusive{}
}
