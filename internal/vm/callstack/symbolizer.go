package callstack

import (
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// A Symbolizer knows what an image's offsets and indices stand for. It is all that the runtime knows of debug
// information, so a program that sets none links none. Any number of goroutines may use it.
type Symbolizer interface {
	// AppendCalls appends the wasm calls that a place in the code holds, innermost first, if it knows them.
	AppendCalls(calls []frametable.Frame, offset uint32, kind frametable.SpanKind) []frametable.Frame
	// Expand returns the frames of a trace for the native frame raw, which holds those calls.
	Expand(raw trace.Frame, calls []frametable.Frame) []trace.Frame
	// Access describes the access to memory at an offset in the module's file, if there is one.
	Access(offset uint32) string
	// ExplainLinearStack decides, if it can, whether t's LinearStack has overflowed.
	ExplainLinearStack(t *trace.Trace)

	FuncName(wasm.FuncIndex) string
	TagName(wasm.TagIndex) string
	TypeNames() wasm.NameMap
	// BodyStarts returns where each function's body starts, by index.
	BodyStarts() []wasm.CodeOffset
}

// SetSymbolizer says where the code's frames are looked up from now on.
func (c *Code) SetSymbolizer(s Symbolizer) { c.symbolizer.Store(&s) }

// Symbolizer returns the one that was set last, or one that knows nothing.
func (c *Code) Symbolizer() Symbolizer {
	if s := c.symbolizer.Load(); s != nil {
		return *s
	}
	return noSymbols{}
}

type noSymbols struct{}

func (noSymbols) Access(uint32) string            { return "" }
func (noSymbols) ExplainLinearStack(*trace.Trace) {}
func (noSymbols) FuncName(wasm.FuncIndex) string  { return "" }
func (noSymbols) TagName(wasm.TagIndex) string    { return "" }
func (noSymbols) TypeNames() wasm.NameMap         { return nil }
func (noSymbols) BodyStarts() []wasm.CodeOffset   { return nil }

func (noSymbols) Expand(raw trace.Frame, _ []frametable.Frame) []trace.Frame {
	return []trace.Frame{raw}
}

func (noSymbols) AppendCalls(calls []frametable.Frame, _ uint32, _ frametable.SpanKind) []frametable.Frame {
	return calls
}
