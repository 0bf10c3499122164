package emit

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/frametable"
)

// Stack is what a target supplies for a prologue that checks the stack. Each may change the reference register.
type Stack interface {
	// Descend lowers the stack pointer.
	Descend(bytes int32)
	// CalleeRecordsSize returns how far below the stack pointer the function writes.
	CalleeRecordsSize() int32
	// CompareWithLimit leaves abi.Fibers.Limit plus need in the reference register, and returns the condition
	// that the stack pointer is not below that.
	CompareWithLimit(need int32) Cond
	// CompareRoom returns the condition that a whole stack has need bytes left. On any other it holds too.
	CompareRoom(need int32) Cond
	// MarkPrologue encodes abi.Marks.Prologue.
	MarkPrologue()
}

// maxUncheckedFrame is the largest frame that explicit code makes before it has checked the stack, or without
// doing so. The rest of the headroom is for the stubs and adapters that it calls, and one more such frame.
const maxUncheckedFrame = abi.StackHeadroom / 4

// CheckStack is the part of a prologue that makes sure of the room for the frame, if the function must. Of that
// frame, made bytes exist. It returns how many exist afterwards.
func (e *Emitter) CheckStack(made int32) int32 {
	source := e.Source
	checksRoom := source.ChecksRoom || e.convention.Explicit && e.Frame.Depth > maxUncheckedFrame
	if !source.GrowsStack && !checksRoom {
		return made
	}
	unfinished := made > 0
	if size := RoundUp(source.Record.Size, e.convention.StackAlign); made == 0 && size > 0 {
		made = size // The caller has written the record, where a call would overwrite it.
		e.machine.Descend(size)
	}
	callUnless := func(cc Cond, to link.Symbol, kind frametable.SpanKind) {
		fits, origin := e.b.JumpAhead(cc), frametable.Origin{Offset: source.Body}
		e.Span(origin, kind)
		e.machine.Call(to)
		e.Span(origin, frametable.Plain)
		if unfinished {
			e.machine.MarkPrologue()
		}
		e.b.Bind(fits)
	}
	need := e.Frame.Depth - made + e.machine.CalleeRecordsSize()
	if source.GrowsStack {
		callUnless(e.machine.CompareWithLimit(need), link.GrowStack.Symbol(0), frametable.Call)
	}
	if checksRoom {
		callUnless(e.machine.CompareRoom(need), trapSymbol(abi.TrapStackOverflow), frametable.Plain)
	}
	return made
}
