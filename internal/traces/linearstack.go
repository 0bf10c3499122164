package traces

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// ExplainLinearStack decides whether t's LinearStack has overflowed, if that is open and r, which is
// of its build, can tell. One that has not is dropped, and one that has is what a memory fault is called.
func ExplainLinearStack(t *trace.Trace, r *debuginfo.Resolver) {
	s := *t.LinearStack
	if !s.Overflowed {
		bottom, known := r.StackBottom()
		if !known {
			return
		}
		s.Overflowed = s.Pointer < bottom
		if !s.Overflowed {
			t.LinearStack = nil
			return
		}
	}
	t.LinearStack = &s
	if t.Message == abi.TrapMemoryBounds.String() && t.Cause == "" {
		t.Message, t.Cause = syntax.LinearStackOverflow, t.Message
	}
}
