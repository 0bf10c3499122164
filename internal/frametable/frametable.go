// Package frametable maps offsets in an image's machine code to the wasm instructions and inlined
// calls that they were compiled from.
//
// The compiler describes each [Function] and packs it. A [Full] table, which a debug file holds,
// is the packed functions behind an index and answers for any instruction. A [Compact] table,
// which an image may hold, answers only where a stack walk can stop, in about a byte a site. Both
// are searched in place, and neither panics on damaged bytes.
package frametable

import "github.com/pithwasm/pith/internal/wasm"

// Frame is one wasm frame: a function, compiled on its own or inlined, and a place in it.
type Frame struct {
	Func   wasm.FuncIndex
	Offset wasm.CodeOffset
	// A Compact table may lack either.
	HasFunc, HasOffset bool
}

// Table is a Full or a Compact table.
type Table interface {
	// AppendFrames appends the frames at offset pc of the code, innermost first. For kind Call,
	// pc is the last byte of a call instruction, one less than its return address. For Trap it
	// is the first byte of an instruction that has raised a trap other than a stack overflow.
	// For Plain it is anywhere. Nothing is appended if the table knows of no function there.
	AppendFrames(dst []Frame, pc uint32, kind SpanKind) []Frame
}
