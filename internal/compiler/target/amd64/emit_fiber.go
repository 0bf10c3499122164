package amd64

import (
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/frametable"
)

// SwitchStacks implements emit.Machine. The site makes the adapter's frame and leaves it: see package stubs.
func (e *emitter) SwitchStacks() {
	e.legacyPrefixes(wide, high(referenceReg)<<2, false)
	e.bytes(byte(opLea), byte(referenceReg)&7<<3|5, 0, 0, 0, 0)
	afterLea := len(e.Code)
	e.push(referenceReg)
	e.push(rbp)
	e.op(opLoad|wide, rbp, direct(rsp))
	e.Span(e.Inst.Origin, frametable.Call)
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameCovered})
	e.Code = append(e.Code, x86.SwitchJump...)
	e.refer(link.CalleeSymbol(e.Inst.Callee()), 0)
	e.Code[afterLea-4] = byte(len(e.Code) - afterLea)
	e.NoteCall()
	e.Span(e.Inst.Origin, frametable.Plain)
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameCovered})
	e.Code = append(e.Code, x86.SwitchLeave...)
	e.pop(rcx)
}
