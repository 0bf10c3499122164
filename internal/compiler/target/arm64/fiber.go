package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/stubs"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file has what only a module that switches stacks needs.
//
// Between two checks, code goes at most 112 bytes into aarch64.FiberSlack. Growing the stack takes 48: a frame
// record, a saved register and the host's return address. Before that come 32 of an exit, 16 of the adapter that
// those share, and 16 for the reference; or 16 of an entry, 16 of a frame record and 16 of a recorded frame's header.

// checkStack is the part of a prologue that makes room for the frame, of which made bytes exist. It
// returns how many exist afterwards.
func (e *emitter) checkStack(made int64) int64 {
	unfinished := made > 0
	if size := emit.RoundUp(e.Source.Record.Size, stackAlign); made == 0 && size > 0 {
		made = int64(size) // The caller has written the record, where a call would overwrite it.
		e.descend(made)
	}
	load := loadOf(false, wordSize)
	e.access(load, referenceReg, contextReg, int64(abi.ContextStore))
	e.access(load, referenceReg, referenceReg, abi.FibersLimit)
	if need := e.depth - made + e.calleeRecordsSize(); need > 0 {
		e.addNumber(wordSize, referenceReg, referenceReg, need)
	}
	e.op3(opSubs|wide|uxtx.by(0), zr, sp, referenceReg)
	fits := e.JumpAhead(ccGE)
	origin := frametable.Origin{Offset: e.Source.Body}
	e.Span(origin, frametable.Call)
	e.Call(stubs.GrowStack())
	e.Span(origin, frametable.Plain)
	if unfinished {
		e.Append(aarch64.PrologueMark)
	}
	e.Bind(fits)
	return made
}

// calleeRecordsSize returns how far below the stack pointer the function writes.
func (e *emitter) calleeRecordsSize() (size int64) {
	for i := range e.Func.Code {
		if in := &e.Func.Code[i]; e.insts[in.Detail].space == onStack {
			size = max(size, -in.Imm)
		}
	}
	return size
}

// switchStacks encodes a call of a switch, which makes the adapter's frame and leaves it: see package aarch64.
func (e *emitter) switchStacks() {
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
