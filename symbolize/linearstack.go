package symbolize

import (
	"github.com/pithwasm/pith/internal/traces"
)

// explainStack reports whether the debug file shows that t's stack in linear memory has overflowed, where
// the runtime could not tell. It then changes t to say so.
func (j *job) explainStack(t *Trace) bool {
	stack := t.LinearStack
	if stack == nil || stack.Overflowed || !traces.IsBuildID(stack.BuildID) {
		return false
	}
	sym, err := j.build(stack.BuildID)
	if err != nil || sym.resolver == nil {
		return false // The build's frames will tell of that.
	}
	traces.ExplainLinearStack(t, sym.resolver)
	if t.LinearStack == nil {
		t.LinearStack = stack
	}
	return t.LinearStack.Overflowed
}

// rewrittenCause returns what replaces the line that has t's one cause, or "".
func (s *scanner) rewrittenCause(t Trace) string {
	if !s.rewriting() || !s.explainStack(&t) {
		return ""
	}
	return traces.CauseLines(t)[0]
}
