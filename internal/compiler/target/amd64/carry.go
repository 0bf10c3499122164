package amd64

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// withCarry selects the upper half of a sum or a difference of 128 bits: x ± y ± (a < b), where y may be missing.
func (s *selector) withCarry(in *ir.Inst) (_ vreg, ok bool) {
	if in.Type != ir.I64 || in.Op != ir.OpAdd && in.Op != ir.OpSub {
		return regalloc.NoVReg, false
	}
	op, x, carry := opSbb, in.Args[0], in.Args[1]
	if in.Op == ir.OpAdd {
		op = opAdc
		if s.isCarry(x) {
			x, carry = carry, x
		}
	}
	if !s.isCarry(carry) {
		return regalloc.NoVReg, false
	}
	below := s.Inst(s.Inst(carry).Args[0])
	a, b := below.Args[0], below.Args[1]
	if below.Cond() == ir.GtU {
		a, b = b, a
	}
	s.setFlags(opCmp.forInt(s.TypeOf(a)), s.Low(a), anywhere(s.Low(b)))
	s.start(formWithCarry, op|wide)
	dst, y := s.def(ir.I64), ir.None
	if inner := s.Inst(x); s.OnlyHere(x, in.Op) {
		x, y = inner.Args[0], inner.Args[1]
	}
	s.tied(s.Reg(x), regalloc.Tied)
	if y == ir.None {
		return dst, true
	}
	if c, small := s.smallConst(y); small {
		s.Last().Imm = c
	} else {
		s.source(anywhere(s.Reg(y)), regalloc.LateUse)
	}
	return dst, true
}

// count selects x ± (a comparison), if the carry flag is apt to tell the result of that.
func (s *selector) count(in *ir.Inst) (_ vreg, ok bool) {
	x, test := in.Args[0], in.Args[1]
	if in.Op == ir.OpAdd && s.setsCarry(x) {
		x, test = test, x
	}
	if in.Op != ir.OpAdd && in.Op != ir.OpSub || !s.setsCarry(test) {
		return regalloc.NoVReg, false
	}
	cc := s.compare(s.Inst(test), true)
	if cc != ccB && cc != ccAE {
		return s.binary(arithmeticOps[in.Op], ir.I32, s.Low(x), register(s.setcc(cc))), true
	}
	// Adding the carry's complement is subtracting the carry and -1.
	op, imm := opSbb, -int64(cc-ccB)
	if (in.Op == ir.OpAdd) == (cc == ccB) {
		op = opAdc
	}
	s.start(formWithCarry, op).Imm = imm
	dst := s.def(ir.I32)
	s.tied(s.Low(x), regalloc.Tied)
	return dst, true
}

func (s *selector) setsCarry(v ir.Value) bool {
	if !s.OnlyHere(v, ir.OpCompare) {
		return false
	}
	return slices.Contains([]ir.Cond{ir.LtU, ir.GeU, ir.FLe, ir.FGe, ir.FNotLe, ir.FNotGe}, s.Inst(v).Cond())
}

// isCarry reports whether v is a comparison that the root may absorb, and that leaves its result in the carry flag.
func (s *selector) isCarry(v ir.Value) bool {
	if !s.OnlyHere(v, ir.OpZeroExtend) || !s.OnlyHere(s.Inst(v).Args[0], ir.OpCompare) {
		return false
	}
	compare := s.Inst(s.Inst(v).Args[0])
	return (compare.Cond() == ir.LtU || compare.Cond() == ir.GtU) && s.Inst(compare.Args[1]).Op != ir.OpConst
}

func (e *emitter) withCarry(dst reg) {
	e.load(dst, e.field(fieldA))
	if e.in.has(fieldB) {
		e.op(e.in.op, dst, e.rm())
	} else {
		e.arithmeticImm(e.in.op, direct(dst), e.Inst.Imm)
	}
}
