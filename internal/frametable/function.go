package frametable

import "github.com/pithwasm/pith/internal/wasm"

// Function is what the compiler knows about where one function's machine code came from.
type Function struct {
	Index wasm.FuncIndex
	// Body is where the function's body starts in the module.
	Body wasm.CodeOffset
	// Size is the length of its machine code.
	Size uint32
	// Spans divide the machine code, in order and without gaps.
	Spans []Span
	// Inlines are the calls that were inlined into it. InlineID n stands for Inlines[n-1], and a
	// Parent is always smaller than its child.
	Inlines []Inline
	// Unwind tells debuggers where the caller's registers are, in order of offset.
	Unwind []UnwindStep
}

// SpanEnd returns the offset at which span i ends.
func (f *Function) SpanEnd(i int) uint32 {
	if i+1 < len(f.Spans) {
		return f.Spans[i+1].Start
	}
	return f.Size
}

// SitePC returns the offset by which span i is looked up: see [Table].
func (f *Function) SitePC(i int) uint32 {
	if f.Spans[i].Kind == Call {
		return f.SpanEnd(i) - 1
	}
	return f.Spans[i].Start
}

// InlineID names one inlined call within a Function. Zero is the function itself.
type InlineID uint32

// Inline is a call at offset Site, in the function that Parent stands for, to Callee.
type Inline struct {
	Parent InlineID
	Site   wasm.CodeOffset
	Callee wasm.FuncIndex
}

// Origin is one wasm instruction, in the inlined call that it was compiled for.
type Origin struct {
	Offset wasm.CodeOffset
	Inline InlineID
}

// SpanKind says why a stack walk can stop in a span.
type SpanKind uint8

// The kinds of span. Call and Trap spans are the sites of the frame table.
const (
	// Plain code is seen only by a profiler or a timeout. A prologue's origin is Function.Body.
	Plain SpanKind = iota
	// Call is exactly one call instruction: its end is a return address. A trap in a leaf stub
	// is reported at the call that led there.
	Call
	// Trap is exactly one instruction that can fault.
	Trap
)

// Span is a run of machine code with one origin. It ends where the next one starts.
type Span struct {
	// Start counts from the function's first byte.
	Start  uint32
	Origin Origin
	Kind   SpanKind
}

// UnwindStep is a change, which holds from offset At of the function on, in where the caller's
// registers are. Setting up the frame pointer is the same in every function and takes no step.
type UnwindStep struct {
	At uint32
	Op UnwindOp
	// Register is numbered as instructions encode it.
	Register uint8
	// Offset counts from the frame pointer, so it is negative.
	Offset int32
}

// UnwindOp is the kind of an UnwindStep.
type UnwindOp uint8

// The kinds of step.
const (
	// Saved says that the caller's value of Register is at Offset. An epilogue that pops the
	// register needs no step, since the slot is left alone until the function returns.
	Saved UnwindOp = iota
	// Unsaved says that Register itself holds the caller's value, as in a block that is laid out
	// after a shrink-wrapped save but runs without it.
	Unsaved
	// FrameLeft says that the frame has been torn down: At is a return or a tail call's jump.
	FrameLeft
	// FrameResumed brings back what held before the last FrameLeft: At is the code after it.
	FrameResumed
	// FrameCovered says that, at the one instruction At, the frame pointer points to a frame record
	// that holds the function's own.
	FrameCovered
)
