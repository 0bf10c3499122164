package amd64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

const (
	wordSize = 8
	// leave is the instruction of that name.
	leave = 0xc9
)

// Prologue implements emit.Machine.
func (e *emitter) Prologue() {
	e.Code = append(e.Code, x86.FrameSetup...)
	pushed := e.CheckStack(e.pushRecord())
	left := e.Frame.Size - pushed
	for ; left > abi.StackProbeStep; left -= abi.StackProbeStep {
		e.arithmeticImm(opSub|wide, direct(rsp), abi.StackProbeStep)
		e.op(opTest, rax, at(rsp, 0))
	}
	filledByCaller := pushed == 0 && e.Source.Record.Size > 0
	if left > 2*wordSize || filledByCaller {
		e.arithmeticImm(opAdd|wide, direct(rsp), -int64(left))
	} else {
		for range left / wordSize {
			e.push(rax)
		}
	}
	offset := -e.Frame.Size
	for r := range e.Frame.Saved.All {
		e.push(r)
		offset -= wordSize
		e.Unwind(frametable.UnwindStep{Op: frametable.Saved, Register: uint8(r), Offset: offset})
	}
}

// RepeatsEpilogue implements emit.Machine.
func (e *emitter) RepeatsEpilogue() bool {
	const extended, longestRepeated = 1<<r15<<1 - 1<<r8, 4
	saved := e.Frame.Saved
	return bits.OnesCount64(uint64(saved))+bits.OnesCount64(uint64(saved&extended))+2 <= longestRepeated
}

// Epilogue implements emit.Machine.
func (e *emitter) Epilogue() {
	e.popAll(e.Frame.Saved)
	if e.Frame.Size > 0 {
		e.bytes(leave)
	} else {
		e.pop(rbp)
	}
}

// Land implements emit.Machine. The context was pushed last.
func (e *emitter) Land() {
	e.op(opLea|wide, rsp, at(rbp, -e.Frame.Depth))
	e.op(opLoad|wide, contextReg, at(rsp, 0))
}

// popAll restores registers that were pushed in rising order.
func (b *buffer) popAll(set regalloc.RegSet) {
	for r := r15; set != 0; r-- {
		if set.Has(r) {
			b.pop(r)
			set &^= r.Set()
		}
	}
}

// Return encodes a return.
func (b *buffer) Return() { b.Code = append(b.Code, x86.Return...) }
