package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file has the instructions that only explicit code and fuel use.

// checkBounds selects an ir.OpCheckBounds. The result is regalloc.NoVReg if that has no type.
func (s *selector) checkBounds(in *ir.Inst) (dst vreg) {
	address, bound := s.Reg(in.Args[0]), s.rm(in.Args[1])
	masks := in.Type != ir.Void && in.Region() == s.Source.Primary
	s.start(formCheckBounds, opCmov.forInt(in.Type)).Imm = in.Imm
	if in.Type != ir.Void && !masks {
		dst = s.def(in.Type)
		s.operand(fieldA, address, regalloc.Use, regalloc.Tied)
	} else {
		s.use(address)
	}
	s.source(bound, regalloc.LateUse)
	if more, _ := s.Source.IntConst(in.Args[2]); more != 0 {
		s.last().more = int16(more)
		s.operand(fieldC, s.Temp(ir.I64), regalloc.Temp, 0)
	}
	if masks {
		return s.binary(opAnd, ir.I32, address, contextSlot(s.Source.Mask))
	}
	return dst
}

// checkBounds takes the bound itself for a guard that is not a mask, since that is at hand and within the memory.
func (e *emitter) checkBounds(dst reg) {
	address, bound := e.reg(fieldA), e.rm()
	end := address
	if e.in.has(fieldC) {
		end = e.reg(fieldC)
		e.op(opLea|wide, end, at(address, int32(e.in.more)))
	}
	e.op(opCmp|wide, end, bound)
	e.Jump(ccAE, e.FaultLabel(address))
	if dst == noReg {
		return
	}
	if dst != address {
		e.op(opLoad.sized(e.in.op.size()), dst, direct(address))
	}
	e.op(e.in.op|opcode(ccAE), dst, bound)
}

// checkDivisor traps where a division of rax would fault.
func (e *emitter) checkDivisor(divisor operand, canOverflow bool) {
	size := e.in.op.size()
	e.op(opTest.sized(size), divisor.base, divisor)
	e.Jump(ccE, e.TrapLabel(abi.TrapDivideByZero))
	if canOverflow {
		e.arithmeticImm(opCmp.sized(size), divisor, -1)
		fits := e.JumpAhead(ccNE)
		e.arithmeticImm(opCmp.sized(size), direct(rax), 1) // Only the least number overflows.
		e.Jump(ccO, e.TrapLabel(abi.TrapIntegerOverflow))
		e.Bind(fits)
	}
}

// Subtract implements emit.Machine. The meter cannot overflow, and a jump on "less" is fused where one on the sign is not.
func (e *emitter) Subtract(amount int64, r reg) condition {
	if r != noReg {
		e.op(opSub|wide, meterReg, direct(r))
	}
	if r == noReg || amount != 0 {
		e.arithmeticImm(opSub|wide, direct(meterReg), amount)
	}
	return ccL
}
