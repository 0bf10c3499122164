package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file has a constructor for each form of instruction. Those with a result return a new vreg.

// start adds an instruction, whose operands follow. The pointer is valid until the next one.
func (s *selector) start(f form, op opcode) *lower.Inst {
	s.insts = append(s.insts, inst{form: f, op: op})
	return s.Start(lower.Plain, lower.Detail(len(s.insts)-1))
}

func (s *selector) last() *inst { return &s.insts[len(s.insts)-1] }

func (s *selector) operand(f field, v vreg, role regalloc.Role, freedom regalloc.Freedom) {
	s.last().fields[f] = uint8(s.Operand(v, role, freedom))
}

// def gives the instruction its result, which must be its first operand.
func (s *selector) def(t ir.Type) vreg {
	v := s.Temp(t)
	s.operand(fieldD, v, regalloc.Def, 0)
	return v
}

func (s *selector) isZeroReg(v vreg) bool {
	info := &s.Out.VRegs[v]
	return info.Constant && info.Class == regalloc.Int && s.Out.Constants[v] == ir.Vector{}
}

// source adds an operand for a field in which 31 is the zero register.
func (s *selector) source(f field, v vreg, role regalloc.Role) {
	var freedom regalloc.Freedom
	if s.isZeroReg(v) {
		freedom = regalloc.AsConstant
	}
	s.operand(f, v, role, freedom)
}

// sources adds n, m and a, as far as they are given.
func (s *selector) sources(role regalloc.Role, list []vreg) {
	for i, v := range list {
		if i == 0 && s.last().op.readsStackPointer() {
			s.operand(fieldN, v, role, 0)
		} else {
			s.source(fieldN+field(i), v, role)
		}
	}
}

// op makes "op d, n, m, a".
func (s *selector) op(op opcode, t ir.Type, sources ...vreg) vreg {
	return s.formed(formPlain, op, t, sources...)
}

func (s *selector) formed(f form, op opcode, t ir.Type, sources ...vreg) vreg {
	s.start(f, op)
	d := s.def(t)
	s.sources(regalloc.Use, sources)
	return d
}

// setFlags makes a comparison, whose op has all of it but the sources.
func (s *selector) setFlags(op opcode, sources ...vreg) {
	s.start(formPlain, op)
	s.sources(regalloc.Use, sources)
}

// tied makes an instruction that changes part of its result's register, where old is moved first from wherever it is.
func (s *selector) tied(op opcode, t ir.Type, old vreg, sources ...vreg) vreg {
	s.start(formTied, op)
	d := s.def(t)
	s.operand(fieldTied, old, regalloc.Use, regalloc.Tied|regalloc.InSlot|regalloc.AsConstant)
	s.sources(regalloc.LateUse, sources)
	return d
}

// Copy implements lower.Machine.
func (s *selector) Copy(t ir.Type, v vreg) vreg {
	d := s.tied(0, t, v)
	s.last().form = formCopy
	return d
}

func (s *selector) loadFrom(a access, t ir.Type, from address) vreg {
	s.start(formLoad, opcode(a))
	d := s.def(t)
	s.addressOperands(from)
	return d
}

func (s *selector) storeFrom(a access, v vreg, to address) {
	s.start(formStore, opcode(a))
	s.source(fieldD, v, regalloc.Use)
	s.addressOperands(to)
}

func (s *selector) addressOperands(a address) {
	in := s.last()
	in.space, in.extension, in.faults, s.Last().Imm = a.space, a.extension, a.faults, a.disp
	in.probe = a.probe
	if a.faults {
		s.Last().Origin = a.origin
	}
	if a.base != regalloc.NoVReg {
		s.operand(fieldN, a.base, regalloc.Use, 0)
	}
	if a.index != regalloc.NoVReg {
		s.source(fieldM, a.index, regalloc.Use)
	}
}

// A test is what a jump depends on: the flags, or the register v.
type test struct {
	cc condition
	v  vreg
}

// jump makes a formBranch or a formTrapIf.
func (s *selector) jump(f form, t test) *lower.Inst {
	in := s.start(f, 0)
	s.last().cc = t.cc
	if t.v != regalloc.NoVReg {
		s.source(fieldN, t.v, regalloc.Use)
	}
	return in
}

func (s *selector) trapIf(t test, trap abi.Trap) { s.jump(formTrapIf, t).Imm = int64(trap) }

// flag returns 1 if cc holds, and otherwise 0.
func (s *selector) flag(cc condition) vreg {
	return s.op(opCsinc.when(cc.Negated()).with(zr, atN).with(zr, atM), ir.I32)
}
