package exec

import (
	"runtime"
	"time"
)

// A host function that yields puts the depth of its call in the lock's state. Any goroutine may then take the
// lock, as if it were the holder taking it again, and puts that mark back when it unlocks. So calls still nest.

// yieldUnit is the mark for a depth of one. It is above the state's other bits.
const yieldUnit = closed << 1

// Yield calls f, during a host call, and lets any goroutine lock the thread meanwhile. It returns, or lets a
// panic go on, once none has the lock.
func (t *Thread) Yield(f func()) (err error) {
	if t.profiling.profiler != nil {
		t.WithStack(func(bool) { t.recordTicks(t.HostStack) })
	}
	outerMark, depth := t.yielded, t.depth
	mark := uint32(len(t.outer)+1) * yieldUnit
	t.yielded, t.depth = mark, 0
	t.offerLock()
	defer func() {
		if !t.state.CompareAndSwap(held|mark, held) {
			t.awaitLock(mark)
		}
		t.setHolder(goroutine())
		t.yielded, t.depth = outerMark, depth
		err = t.tieToCarrier()
	}()
	f()
	return nil
}

// offerLock also undoes what ties the thread to this goroutine's carrier.
func (t *Thread) offerLock() {
	if t.timed || t.profiling.profiler != nil {
		t.leaveProfiler()
		t.stopTimer()
	}
	t.setHolder(0)
	t.state.Add(t.yielded)
}

func (t *Thread) tieToCarrier() error {
	t.followProfiler()
	return t.ensureTimer()
}

// takeYielded takes the lock if a host function is offering it.
func (t *Thread) takeYielded() bool {
	state := t.state.Load()
	return state >= yieldUnit && state&closed == 0 && t.state.CompareAndSwap(state, held)
}

// awaitLock polls, which spares every Unlock from looking for someone to wake.
func (t *Thread) awaitLock(mark uint32) {
	for pause := time.Duration(0); ; pause = min(pause+time.Microsecond, time.Millisecond) {
		if state := t.state.Load(); state&^closed == held|mark && t.state.CompareAndSwap(state, state-mark) {
			return
		}
		if pause < 50*time.Microsecond {
			runtime.Gosched()
		} else {
			time.Sleep(pause)
		}
	}
}
