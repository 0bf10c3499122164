package exec

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// No signal stops explicit code, so it comes to the runtime by itself: for a trap, and each time that it has
// counted its abi.Meter down. Any Go function is a place where the scheduler and the collector can preempt it.

const (
	// longestSlice is the most that a meter is given at once. Code takes 10 to 200 µs for that, unless it waits for memory.
	longestSlice = 1 << 19
	// pollsPerPark is how many polls stand for one of guarded code's parks, at which the store is tended.
	pollsPerPark = 64
)

// slice returns what to give a meter now.
func (t *Thread) slice() int64 { return min(t.profiling.clock.slice(), longestSlice) }

// Poll is abi.ServicePoll, for code that counts no fuel.
func (t *Thread) Poll() error {
	if callersSP := t.m.guest.fp + abi.FrameLinkSize; int64(callersSP)+int64(t.m.fibers.Limit) < 0 {
		return t.trapAt(frametable.Plain, abi.TrapStackOverflow)
	}
	t.attend(frametable.Plain)
	t.m.meter.Countdown = t.slice()
	return nil
}

// attend does at a poll what is done at a park. If the call must end, it spends the thread.
func (t *Thread) attend(kind frametable.SpanKind) {
	stack := func() *callstack.Segment { return t.stackAt(kind) }
	t.polls++
	if t.polls%pollsPerPark != 0 && !t.attention.Load() && !t.profilerChanged() && !t.pastDeadline() {
		t.recordTicks(stack)
	} else if cause := t.overdue(); cause != nil {
		t.interrupt(cause, stack())
	} else {
		t.goOn(stack)
	}
}

// stackAt is HostStack for a call that stands for a site of another kind.
func (t *Thread) stackAt(kind frametable.SpanKind) *callstack.Segment {
	if t.call.stack == nil {
		t.call.stack = t.Walker.AtCheck(kind, t.Frames(), t.OuterStack())
	}
	return t.call.stack
}

func (t *Thread) trapAt(kind frametable.SpanKind, trap abi.Trap) error {
	t.stackAt(kind)
	return TrapError(trap)
}

// Raise is abi.ServiceTrap.
func (t *Thread) Raise(r abi.Raised, address uint64) error {
	switch memory, isAccess := r.Memory(); {
	case isAccess:
		return &accessError{t.trapAt(frametable.Trap, r.Trap()), Access{memory, address}}
	case r&abi.RaisedByCall != 0:
		return TrapError(r.Trap())
	case r.Trap() == abi.TrapStackOverflow:
		return t.trapAt(frametable.Plain, r.Trap())
	}
	return t.trapAt(frametable.Trap, r.Trap())
}
