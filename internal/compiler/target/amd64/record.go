package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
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

// entrance writes the record of a function whose caller could not, and goes on to the function.
func (s *Stubs) entrance(f wasm.FuncIndex) link.Code {
	r := s.plan.Funcs[f].Record
	// The return address has been pushed, but not yet the frame pointer.
	field := func(offset int32) operand { return at(rsp, offset-wordSize) }
	s.opImm(opStoreImm, 0, field(abi.RecordOffset), int64(r.Offset))
	if r.Func != 0 {
		s.opImm(opStoreImm, 0, field(abi.RecordFunc), int64(r.Func))
	}
	if r.Shape != 0 {
		s.opImm(opStoreImm|wide, 0, field(abi.RecordShape), int64(r.Shape))
		p := Convention.Passing()
		offset := int32(-abi.StandardHeaderSize)
		for _, param := range s.plan.Module.FuncType(f).Params {
			offset -= image.RecordedSize(param.Kind)
			s.recordArgument(field(offset), &p, param)
		}
	}
	s.jumpOut(link.FuncSymbol(f))
	return s.done()
}

func (s *Stubs) recordArgument(to operand, p *lower.Passing, param wasm.ValType) {
	t := ir.TypeOf(param, s.plan.Module.Types)
	r, place := p.Next(t)
	from := direct(r)
	if r == noReg {
		from = inContextAt(place)
	}
	switch {
	case param.Kind == wasm.KindRef:
		s.op(opXor, referenceReg, direct(referenceReg))
		s.arithmeticImm(opCmp.sized(t.Size()), from, 0)
		s.op(opSetcc|opcode(ccNE), 0, direct(referenceReg))
		s.op(opStore, referenceReg, to)
	case r == noReg:
		s.copyBytes(to, from, t.Size())
	default:
		s.op(storeOpcode(typeFor(r), t.Size()), r, to)
	}
}
