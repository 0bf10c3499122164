package exec

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/vm/callstack"
)

// A loan says who may walk a thread's stack. The goroutine that uses the thread offers it during
// each host function, when the guest's frames stand still for however long that blocks.
type loan struct{ state atomic.Uint32 }

const (
	loanKept = iota
	loanOffered
	loanTaken
)

func (l *loan) offer() { l.state.Store(loanOffered) }

func (l *loan) isOut() bool { return l.state.Load() != loanKept }

func (l *loan) take() bool { return l.state.CompareAndSwap(loanOffered, loanTaken) }

// takeBack ends a loan that is on offer, if no walk is under way.
func (l *loan) takeBack() bool { return l.state.CompareAndSwap(loanOffered, loanKept) }

// recall ends the loan, once a walk that is under way is over, and reports whether there was one.
func (l *loan) recall() bool {
	if !l.isOut() {
		return false
	}
	l.end()
	return true
}

func (l *loan) end() {
	for !l.takeBack() {
		runtime.Gosched()
	}
}

// A snapshotRequest is shared by all who wait for the guest's next park.
type snapshotRequest struct {
	done  chan struct{}
	stack *callstack.Segment
}

// snapshotRetry is how often Snapshot looks whether the guest has left its own code meanwhile.
const snapshotRetry = time.Millisecond

// Snapshot returns the stack of the call in progress, which goes on, or nil if there is none. It
// needs no lock.
func (t *Thread) Snapshot(ctx context.Context) (*callstack.Segment, error) {
	retry := time.NewTicker(snapshotRetry)
	defer retry.Stop()
	for {
		if t.loan.take() {
			defer t.loan.offer()
			return t.HostStack(), nil
		}
		switch t.state.Load() {
		case closed:
			return nil, ErrClosed
		case 0:
			return nil, nil
		}
		request := &snapshotRequest{done: make(chan struct{})}
		if !t.request.CompareAndSwap(nil, request) {
			request = t.request.Load()
			if request == nil {
				continue
			}
		}
		t.Poke()
		select {
		case <-request.done:
			return request.stack, nil
		case <-ctx.Done():
			return nil, contextError(ctx)
		case <-retry.C:
		}
	}
}

// answer gives the stack to those who wait in Snapshot. A request leaves the thread before the
// stack is walked, so none of them gets one from before it asked.
func (t *Thread) answer(stack func() *callstack.Segment) {
	if t.request.Load() != nil {
		request := t.request.Swap(nil)
		request.stack = stack()
		close(request.done)
	}
}
