package wasi

import (
	"sync"
	"sync/atomic"
	"time"
)

// task runs something that may wait for ever, such as a Read, on another goroutine. That is the
// only way to poll an io.Reader or to give up on one. It can be started again and again without
// allocating. While it is busy, only its work may touch what the work uses, and the work never
// touches the guest's memory.
type task struct {
	run      func()
	waiter   *waiter
	running  atomic.Bool
	finished sync.WaitGroup
	// panicked is the value that the work panicked with.
	panicked any
}

func newTask(work func()) *task {
	t := new(task)
	t.run = func() {
		w := t.waiter
		defer func() {
			t.panicked = recover()
			t.finished.Done()
			t.running.Store(false)
			w.notify()
		}()
		work()
	}
	return t
}

// start begins the work, and wakes w when it is done. The task must not be busy.
func (t *task) start(w *waiter) {
	t.waiter = w
	t.running.Store(true)
	t.finished.Add(1)
	go t.run()
}

// busy reports whether the work is still going on. If it has panicked, so does busy: the panic of
// a host's reader or writer belongs to the call that used it.
func (t *task) busy() bool {
	if t.running.Load() {
		return true
	}
	if value := t.panicked; value != nil {
		t.panicked = nil
		panic(value)
	}
	return false
}

// afterwards calls f once the task is not busy, without waiting for that. The task must not be
// started again.
func (t *task) afterwards(f func()) {
	if !t.running.Load() {
		f()
		return
	}
	go func() {
		t.finished.Wait()
		f()
	}()
}

// waiter is where the one goroutine that runs a System's guest waits for its tasks.
type waiter struct {
	// wake holds a token if a task may have finished since the last wait.
	wake  chan struct{}
	timer *time.Timer
	// cancelled is set when the System is closed.
	cancelled atomic.Bool
}

func newWaiter() *waiter {
	return &waiter{wake: make(chan struct{}, 1)}
}

func (w *waiter) notify() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *waiter) cancel() {
	w.cancelled.Store(true)
	w.notify()
}

// forever is a timeout that never comes.
const forever time.Duration = -1

// wait returns when some task may have finished or the timeout has passed, or with false when
// stop is closed or w is cancelled.
func (w *waiter) wait(stop <-chan struct{}, timeout time.Duration) bool {
	var expired <-chan time.Time
	if timeout != forever {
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
	return !w.cancelled.Load()
}

// await waits until t is not busy, or returns false because the call is interrupted.
func (c call) await(t *task) bool {
	for t.busy() {
		if !c.waiter.wait(c.ctx.Done(), forever) {
			return false
		}
	}
	return true
}

// awaitBriefly waits until t is not busy, for no longer than limit.
func (w *waiter) awaitBriefly(t *task, limit time.Duration) {
	for start := time.Now(); t.busy(); {
		left := limit - time.Since(start)
		if left <= 0 {
			return
		}
		w.wait(nil, left)
	}
}
