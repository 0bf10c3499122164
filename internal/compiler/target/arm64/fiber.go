package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file has what only a module that switches stacks needs.
//
// Between two checks, code goes at most 112 bytes into aarch64.FiberSlack. Growing the stack takes 48: a frame
// record, a saved register and the host's return address. Before that come 32 of an exit, 16 of the adapter that
// those share, and 16 for the reference; or 16 of an entry, 16 of a frame record and 16 of a recorded frame's header.

// SwitchStacks implements emit.Machine. The site makes the adapter's frame and leaves it: see package aarch64.
func (e *emitter) SwitchStacks() {
	const untilBack = 4 * instSize
	covered := frametable.UnwindStep{Op: frametable.FrameCovered}
	e.op2(opAdr.counting(untilBack), x16, 0)
	e.pair(storeOf(false, wordSize), pairPreIndexed, fp, x16, sp, -abi.FrameLinkSize)
	e.Append(aarch64.SwitchEnter)
	e.Span(e.Inst.Origin, frametable.Call)
	e.Unwind(covered)
	e.TailCall(link.CalleeSymbol(e.Inst.Callee()))
	e.NoteCall()
	e.Span(e.Inst.Origin, frametable.Plain)
	e.Unwind(covered)
	e.Append(aarch64.SwitchLeave)
	e.Unwind(covered)
	e.Append(aarch64.SwitchPop)
}
