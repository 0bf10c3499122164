package amd64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/stubs"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file keeps the code of a module that switches stacks within its fiber's stack.
//
// Between two checks, code goes at most 80 bytes into x86.FiberSlack. There are two ways: 24 of an exit,
// 16 of the adapter that those share, and 40 for growing from there; or 16 of an entry, 16 of a frame
// record, 16 of a recorded frame's header, and 32 for growing.

// checkStack is the part of a prologue that makes room for the frame, of which made bytes exist. It
// returns how many exist afterwards.
func (e *emitter) checkStack(made int32) int32 {
	unfinished := made > 0
	if size := emit.RoundUp(e.Source.Record.Size, wordSize); made == 0 && size > 0 {
		made = size // The caller has written the record, where a call would overwrite it.
		e.arithmeticImm(opAdd|wide, direct(rsp), -int64(size))
	}
	e.op(opLoad|wide, referenceReg, at(contextReg, int32(abi.ContextStore)))
	e.op(opLoad|wide, referenceReg, at(referenceReg, abi.FibersLimit))
	if need := e.Frame.Size - made + savedSize(e.Frame.Saved) + e.calleeRecordsSize(); need > 0 {
		e.arithmeticImm(opAdd|wide, direct(referenceReg), int64(need))
	}
	e.op(opCmp|wide, rsp, direct(referenceReg))
	fits := e.JumpAhead(ccGE)
	origin := frametable.Origin{Offset: e.Source.Body}
	e.Span(origin, frametable.Call)
	e.Call(stubs.GrowStack())
	e.Span(origin, frametable.Plain)
	if unfinished {
		e.Code = append(e.Code, x86.PrologueMark...)
	}
	e.Bind(fits)
	return made
}

func savedSize(set regalloc.RegSet) int32 { return wordSize * int32(bits.OnesCount64(uint64(set))) }

// calleeRecordsSize returns how far below the stack pointer the function writes.
func (e *emitter) calleeRecordsSize() (size int32) {
	for i := range e.insts {
		if in := &e.insts[i]; in.space == onStack {
			size = max(size, -in.disp)
		}
	}
	return size
}
