package vm

import (
	"cmp"
	"errors"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/trace"
)

// Causes is what led to a Stop, as far as the store could tell at that moment. It outlives the store.
type Causes struct {
	fault *trace.Fault
	// Refusal is a request that was refused, and that the guest is not known to have got over.
	Refusal *limit.Error
	stack   *linearStack
}

// Describe adds the causes to t, whose Message is set.
func (c *Causes) Describe(t *trace.Trace) {
	if c.fault != nil {
		t.Fault = new(*c.fault)
	}
	if r := c.Refusal; r != nil {
		t.Limit = &trace.Limit{Resource: r.Resource.Name(), Wanted: r.Wanted, Allowed: r.Allowed, Setting: r.Resource.Setting()}
	}
	if c.stack != nil {
		c.stack.describe(t)
	}
}

// refusals holds a store's last memory.grow and table.grow, if they were refused. A guest is told
// only by their result, and mostly fails a little later with a trap that says nothing of them.
//
// A refusal is forgotten when the guest has evidently got over it: when a later instruction of the
// same kind has gained something, or the outermost call has ended.
type refusals struct {
	memory, table *limit.Error
}

// noteGrowth keeps the outcome of growing by count in refusal.
func noteGrowth(refusal **limit.Error, count uint64, err error) {
	if count != 0 {
		*refusal, _ = errors.AsType[*limit.Error](err)
	}
}

// trapped returns the Stop for an error that is or wraps a trapError.
func trapped(trap trapError, err error, stack *Segment) *Stop {
	stop := &Stop{Reason: Trapped, Trap: abi.Trap(trap), Stack: stack}
	stop.Causes.Refusal, _ = errors.AsType[*limit.Error](err)
	return stop
}

// explain adds what the store knows to the Stop of a call that has just ended, in inst if that is not nil.
func (s *Store) explain(stop *Stop, inst *Instance) *Stop {
	stop.Nesting = len(s.outer)
	if stop.Reason == Interrupted {
		return stop
	}
	c := &stop.Causes
	c.Refusal = cmp.Or(c.Refusal, s.refusals.memory, s.refusals.table)
	if stop.Reason != Threw { // Its stack pointer is not that of the throw.
		c.stack = inst.linearStack(stop)
	}
	if *c != (Causes{}) && isSuccess(stop.Err) {
		*c = Causes{}
	}
	return stop
}

// An exitError ends a guest as a process ends. WASI's is one.
type exitError interface {
	error
	ExitCode() int
}

func isSuccess(err error) bool {
	exit, ok := errors.AsType[exitError](err)
	return ok && exit.ExitCode() == 0
}

// memoryFault returns the fault on an address of the host, if that is in a memory's reservation.
func (s *Store) memoryFault(address uint64) *trace.Fault {
	for _, m := range s.memories {
		if offset := address - m.state.Base; offset < m.space.span {
			return &trace.Fault{Address: offset, MemoryBytes: m.state.Bytes}
		}
	}
	return nil
}
