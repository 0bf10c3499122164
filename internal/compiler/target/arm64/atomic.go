package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file has the atomic accesses, in the usual mapping of sequential consistency to ARMv8.0: every load acquires,
// every store releases, and a change is a loop of an exclusive load and an exclusive store. No other access may come
// between those two, so a loop is one instruction to the allocator.

// These access one byte, at the address in n. An exclusive store sets m to zero if it has succeeded.
const (
	opLdar  opcode = 0x08dffc00
	opStlr  opcode = 0x089ffc00
	opLdaxr opcode = 0x085ffc00
	opStlxr opcode = 0x0800fc00

	opBarrier opcode = 0xd5033bbf // dmb ish
)

func (op opcode) accessing(size uint8) opcode { return op | opcode(log2(size))<<accessSizeBits }

var atomicOps = [ir.NumOps]opcode{ir.OpAtomicAdd: opAdd, ir.OpAtomicAnd: opAnd, ir.OpAtomicOr: opOrr, ir.OpAtomicXor: opEor}

// atomic selects an ordered access. The result is regalloc.NoVReg for a store.
func (s *selector) atomic(in *ir.Inst) (d vreg) {
	place := s.accessed(in)
	var values [2]vreg
	for i, v := range s.Source.Args(s.Root)[1:] {
		values[i] = s.use(v)
	}
	switch in.Op {
	case ir.OpLoad:
		s.start(formOrdered, opLdar)
		d = s.def(in.Type)
	case ir.OpStore:
		s.start(formOrdered, opStlr)
		s.source(fieldD, values[0], regalloc.Use)
	case ir.OpCompareAndSwap:
		s.start(formCompareAndSwap, 0)
		d = s.def(in.Type)
		s.source(fieldA, values[0], regalloc.LateUse)
		s.source(fieldB, values[1], regalloc.LateUse)
	default:
		s.start(formAtomicLoop, atomicOps[in.Op])
		d = s.def(in.Type)
		s.source(fieldA, values[0], regalloc.LateUse)
		if in.Op != ir.OpAtomicSwap {
			s.operand(fieldB, s.Temp(ir.I64), regalloc.Temp, 0)
		}
	}
	s.addressOperands(place)
	s.last().size = in.Aux
	return d
}

// atomic needs no probe, since an aligned store cannot cross the end of a memory.
func (e *emitter) atomic(d, a, b reg) {
	in, place := e.in, e.wholeAddress(d)
	if in.faults {
		e.Span(e.Inst.Origin, frametable.Trap)
	}
	if in.form == formOrdered {
		e.op2(in.op.accessing(in.size), d, place)
		return
	}
	retry, done := e.LabelHere(), e.NewLabel()
	e.op2(opLdaxr.accessing(in.size), d, place)
	switch {
	case in.form == formCompareAndSwap:
		e.op3(opSubs.sized(in.size)|extensionOf(in.size, false).by(0), zr, d, a)
		e.Jump(ccNE, done)
	case in.op == 0:
		b = a
	default:
		e.op3(in.op.sized(in.size), b, d, a)
	}
	e.op3(opStlxr.accessing(in.size), b, place, x17)
	e.Jump(of(isZero(4), x17).Negated(), retry)
	e.Bind(done)
}

// wholeAddress returns one register with the address of the current access. A loop's result may not overwrite that.
func (e *emitter) wholeAddress(d reg) reg {
	base, offset := e.placeOf(e.in, e.Operands, e.Inst.Imm)
	switch {
	case e.in.has(fieldM):
		e.op3(opAdd|wide|e.in.extension.by(0), x16, base, e.reg(fieldM))
	case offset != 0 || e.in.form != formOrdered && (base == d || base == e.reg(fieldB)):
		e.addNumber(wordSize, x16, base, offset)
	default:
		return base
	}
	return x16
}
