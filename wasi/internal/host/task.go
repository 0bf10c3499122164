package host

import (
	"sync"
	"sync/atomic"
)

// task runs something that may wait for ever, such as a Read, on another goroutine. That is the
// only way to poll an io.Reader or to give up on one. It can be started again and again without
// allocating. While it is busy, only its work may touch what the work uses, and the work never
// touches the guest's memory.
type task struct {
	run      func()
	waiter   *Guest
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
			w.Notify()
		}()
		work()
	}
	return t
}

// start begins the work, and wakes w when it is done. The task must not be busy.
func (t *task) start(w *Guest) {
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
