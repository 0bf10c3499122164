package pith

import (
	"context"

	"github.com/pithwasm/pith/trace"
)

// A Frame is one call on a guest's stack. [trace.Frame] has its fields.
type Frame = trace.Frame

// A Trace is a guest's stack at one moment, with the builds that it came from. [trace.Trace] has its
// fields and methods.
type Trace = trace.Trace

// Trace returns the stack of the call that is in progress in the store, without ending it. It may
// be called from any goroutine, whether the guest is running or waits for a host function. If no
// call is in progress, the trace has no frames. If the guest has spawned threads, it has their stacks too.
//
// A guest in its own code is paused for it, which can take about 20 ms. ctx limits the wait.
func (s *Store) Trace(ctx context.Context) (Trace, error) {
	stack, err := s.vm().Thread().Snapshot(ctx)
	if err != nil {
		return Trace{}, err
	}
	t := stack.Describe()
	t.Kind, t.Message = trace.KindStack, "running"
	if stack == nil {
		t.Message = "idle"
	}
	return t, s.vm().DescribeThreads(ctx, &t)
}
