package exec

import "time"

// Block lets a service wait until either channel is ready. If the call must end first, it spends the thread.
//
// Meanwhile the guest is only a goroutine that is blocked. It keeps no carrier, and its stack is on loan.
func (t *Thread) Block(done <-chan struct{}, timeout <-chan time.Time) error {
	if t.pokes.Load() == nil {
		t.pokes.Store(new(make(chan struct{}, 1)))
	}
	pokes := *t.pokes.Load()
	t.recordTicks(t.HostStack)
	t.leaveProfiler()
	t.stopTimer()
	for ready := false; !ready; {
		if cause := t.interruption(); cause != nil {
			t.spend(cause)
			return cause
		}
		t.loan.offer()
		select {
		case <-done:
			ready = true
		case <-timeout:
			ready = true
		case <-t.call.ctx.Done():
		case <-pokes:
		}
		t.loan.recall()
	}
	t.followProfiler()
	if err := t.ensureTimer(); err != nil {
		t.spend(err) // Nothing could stop the guest.
	}
	return t.spent
}

// wake makes a thread that is in Block look for a reason to stop.
func (t *Thread) wake() {
	if pokes := t.pokes.Load(); pokes != nil {
		select {
		case *pokes <- struct{}{}:
		default:
		}
	}
}
