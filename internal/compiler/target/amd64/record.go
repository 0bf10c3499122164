package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file has the instructions that only recorded frames use.

func (s *selector) storeRecord(in *ir.Inst) {
	to := address{space: inFrame, disp: int32(in.Imm)}
	if in.Op == ir.OpStoreCalleeRecord {
		to = address{space: onStack, disp: int32(in.Imm) - abi.FrameLinkSize}
	}
	s.storeTo(source{address: to}, in.Args[0], in.Aux)
}

func (s *selector) stackPointer() vreg {
	return s.unary(opLea|wide, ir.I64, source{address: address{space: onStack}})
}

func (s *selector) clock() vreg {
	s.start(formClock, 0)
	now := s.Temp(ir.I64)
	s.Fixed(now, regalloc.Def, rax)
	s.Constraints().Clobbers |= rdx.Set()
	return now
}

func (e *emitter) clock() {
	e.bytes(0x0f, 0x31) // rdtsc
	e.opDigit(opShlImm|wide, direct(rdx), 32)
	e.op(opOr|wide, rax, direct(rdx))
}

// pushRecord pushes the record's first words, and returns their size.
func (e *emitter) pushRecord() (size int32) {
	for _, word := range e.Source.Record.Pushed {
		size += wordSize
		if fitsInt8(int64(word)) {
			e.bytes(0x6a, byte(word))
		} else {
			e.bytes(0x68)
			e.immediate(4, int64(word))
		}
	}
	return size
}
