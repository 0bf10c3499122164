package traces

import (
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// Symbolizer answers the runtime from debug information. It implements callstack.Symbolizer.
type Symbolizer struct{ *debuginfo.Resolver }

// AppendCalls appends the wasm calls that a place in the code holds.
func (s Symbolizer) AppendCalls(calls []frametable.Frame, offset uint32, kind frametable.SpanKind) []frametable.Frame {
	return s.Table.AppendFrames(calls, offset, kind)
}

// Expand returns the Frames of the native frame raw, which holds those calls.
func (s Symbolizer) Expand(raw trace.Frame, calls []frametable.Frame) []trace.Frame {
	described := make([]debuginfo.Frame, len(calls))
	for i, call := range calls {
		described[i] = s.Describe(call)
		if call.HasFunc && raw.Values != "" {
			described[i].Locals = s.Locals(call.Func)
		}
	}
	return Expand(raw, described)
}

// ExplainLinearStack is the function of that name.
func (s Symbolizer) ExplainLinearStack(t *trace.Trace) { ExplainLinearStack(t, s.Resolver) }

// FuncName returns the name of a function, if it has one.
func (s Symbolizer) FuncName(f wasm.FuncIndex) string { return s.Source.FuncName(f) }
