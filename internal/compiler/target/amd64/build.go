package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// This file has a constructor for each form of instruction. Those with a result return a new vreg.

// start adds an instruction, whose operands follow. The pointer is valid until the next one.
func (s *selector) start(f form, op opcode) *lower.Inst {
	if len(s.insts) == 1 {
		s.insts = append(scratch.Emptied(s.insts, s.Size()), s.insts[0])
	}
	in := scratch.Add(&s.insts)
	in.form, in.op = f, op
	return s.Start(lower.Plain, lower.Detail(len(s.insts)-1))
}

func (s *selector) last() *inst { return &s.insts[len(s.insts)-1] }

func (s *selector) operand(f field, v vreg, role regalloc.Role, freedom regalloc.Freedom) {
	s.last().fields[f] = uint8(s.Operand(v, role, freedom))
}

// def gives the instruction its result, which must be its first operand.
func (s *selector) def(t ir.Type) vreg {
	v := s.Temp(t)
	s.operand(fieldDst, v, regalloc.Def, 0)
	return v
}

// use adds the register operand.
func (s *selector) use(v vreg) { s.operand(fieldA, v, regalloc.Use, 0) }

// tied adds an operand that is moved to the result's register first, from wherever it is.
func (s *selector) tied(v vreg, how regalloc.Freedom) {
	s.operand(fieldA, v, regalloc.Use, how|regalloc.InSlot|regalloc.AsConstant)
}

// source adds the r/m operand.
func (s *selector) source(b source, role regalloc.Role) {
	if !b.isMemory() {
		s.operand(fieldB, b.v, role, b.freedom)
		return
	}
	in := s.last()
	in.space, in.shift, in.disp, in.faults = b.space, b.shift, b.disp, b.faults
	if b.faults {
		s.Last().Origin = b.origin
	}
	if b.base != regalloc.NoVReg {
		s.operand(fieldBase, b.base, role, b.freedom)
	}
	if b.index != regalloc.NoVReg {
		s.operand(fieldIndex, b.index, role, b.freedom)
	}
}

// Copy implements lower.Machine.
func (s *selector) Copy(t ir.Type, v vreg) vreg {
	s.start(formCopy, 0)
	dst := s.def(t)
	s.operand(fieldB, v, regalloc.Use, regalloc.Tied|regalloc.InSlot|regalloc.AsConstant)
	return dst
}

// unary makes "op dst, b", with or without a VEX prefix.
func (s *selector) unary(op opcode, t ir.Type, b source) vreg { return s.unaryImm(op, t, b, 0) }

func (s *selector) unaryImm(op opcode, t ir.Type, b source, imm uint8) vreg {
	s.start(formUnary, op).Imm = int64(imm)
	dst := s.def(t)
	s.source(b, regalloc.Use)
	return dst
}

// twoAddress makes an instruction of the given form that overwrites its first source.
func (s *selector) twoAddress(f form, op opcode, t ir.Type, a vreg, b source) vreg {
	how := regalloc.Tied
	if op&^wide == opAdd && !b.isMemory() {
		how = regalloc.Near // it can be a lea
	}
	s.start(f, op)
	dst := s.def(t)
	s.tied(a, how)
	if (op.has(commutes) || f != formBinary) && !b.isMemory() {
		b.freedom |= how
		s.source(b, regalloc.Use)
	} else {
		s.source(b, regalloc.LateUse)
	}
	return dst
}

func (s *selector) binary(op opcode, t ir.Type, a vreg, b source) vreg {
	return s.twoAddress(formBinary, op.forInt(t), t, a, b)
}

func (s *selector) binaryImm(op opcode, t ir.Type, a vreg, imm int64) vreg {
	how := regalloc.Tied
	if op == opAdd {
		how = regalloc.Near
	}
	s.start(formImm, op.forInt(t)).Imm = imm
	dst := s.def(t)
	s.tied(a, how)
	return dst
}

func (s *selector) inPlace(op opcode, t ir.Type, a vreg, imm int64) vreg {
	s.start(formInPlace, op.forInt(t)).Imm = imm
	dst := s.def(t)
	s.tied(a, regalloc.Tied)
	return dst
}

// vex makes "op dst, a, b". If a is regalloc.NoVReg, its value does not matter.
func (s *selector) vex(op opcode, t ir.Type, a vreg, b source) vreg { return s.vexImm(op, t, a, b, 0) }

func (s *selector) vexImm(op opcode, t ir.Type, a vreg, b source, imm uint8) vreg {
	s.start(formVex, op).Imm = int64(imm)
	dst := s.def(t)
	if s.isV2() {
		s.overwritingSources(op, a, b)
		return dst
	}
	if a != regalloc.NoVReg {
		s.use(a)
	}
	s.source(b, regalloc.Use)
	return dst
}

// extract makes an instruction that takes an integer out of a vector register.
func (s *selector) extract(op opcode, t ir.Type, a vreg, imm uint8) vreg {
	s.start(formExtract, op).Imm = int64(imm)
	dst := s.def(t)
	s.use(a)
	return dst
}

// setFlags makes a comparison of a with b.
func (s *selector) setFlags(op opcode, a vreg, b source) {
	s.start(formCompare, op)
	s.use(a)
	s.source(b, regalloc.Use)
}

// onSource makes an instruction of the given form whose only operands are b and an immediate.
func (s *selector) onSource(f form, op opcode, b source, imm int64) {
	s.start(f, op).Imm = imm
	s.source(b, regalloc.Use)
}

func (s *selector) setcc(cc condition) vreg {
	s.start(formSetcc, 0)
	s.last().cc = cc
	return s.def(ir.I32)
}

// cmov returns b if cc holds, and otherwise a.
func (s *selector) cmov(cc condition, t ir.Type, b, a vreg) vreg {
	f, other := formCmov, source{v: b, freedom: regalloc.InSlot}
	if t.InVectorRegister() {
		f, other = formSelectVector, anywhere(b)
	} else if s.Out.VRegs[b].Constant {
		cc, a, other.v = cc.Negated(), b, a
	}
	dst := s.twoAddress(f, opCmov.forInt(t), t, a, other)
	s.last().cc = cc
	return dst
}

func (s *selector) trapIf(cc condition, trap abi.Trap) {
	s.start(formTrapIf, 0).Imm = int64(trap)
	s.last().cc = cc
}
