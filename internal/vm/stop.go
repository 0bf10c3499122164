package vm

import (
	"errors"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/trace"
)

// Stop is the error of a call that the guest did not finish. Its Stack is never nil.
type Stop struct {
	*exec.Stop
	Exception *Exception // if it Threw
	Causes    Causes
}

func (s *Stop) Error() string {
	switch s.Reason {
	case exec.Trapped:
		return s.Trap.String()
	case exec.Threw:
		return errThrown.Error()
	}
	return s.Err.Error()
}

// Causes is what led to a Stop, as far as the store could tell at that moment. It outlives the store.
type Causes struct {
	fault *trace.Fault
	// Refusal is as in an exec.Stop.
	Refusal *limit.Error
	stack   *linearStack
	threads *threads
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
	if c.threads != nil {
		c.threads.describe(t)
	}
}

// explain adds what the store knows to the end of a call.
func (s *Store) explain(end *exec.Stop) error {
	stop := &Stop{Stop: end, Causes: Causes{Refusal: end.Refusal}}
	c := &stop.Causes
	if end.FaultAddress != nil {
		c.fault = s.memoryFault(*end.FaultAddress)
	}
	if a := end.Access; a != nil {
		size := instanceAt(end.Context).memories[a.Memory].Size()
		c.fault = &trace.Fault{Address: max(a.Address, size), MemoryBytes: size} // the first byte outside, as a processor gives it
	}
	switch {
	case end.Reason == exec.Threw: // Its stack pointer is not that of the throw.
		stop.Exception = s.uncaught(end.Thrown)
		stop.Stack = stop.Exception.Stack
	case end.Reason != exec.Interrupted && end.Context != 0:
		c.stack = instanceAt(end.Context).linearStack(stop)
	}
	if *c != (Causes{}) && isSuccess(stop.Err) {
		*c = Causes{}
	}
	if t := s.team.Load(); t != nil {
		c.threads = &threads{id: s.thread.ID()}
		if t.leader == s && end.Nesting == 0 {
			return t.conclude(stop)
		}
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
		if offset, ok := m.faultAt(address); ok {
			return &trace.Fault{Address: offset, MemoryBytes: m.Size()}
		}
	}
	return nil
}
