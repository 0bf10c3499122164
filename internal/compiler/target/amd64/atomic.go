package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file has the atomic accesses. The processor reorders only a store with a later load, and a locked
// instruction with nothing. So a load is a plain one, and whatever stores is locked, as xchg always is.

const lockPrefix = 0xf0

var atomicOps = [ir.NumOps]opcode{ir.OpAtomicAdd: opAdd, ir.OpAtomicAnd: opAnd, ir.OpAtomicOr: opOr, ir.OpAtomicXor: opXor}

// atomic selects an access that both reads and writes. The result is regalloc.NoVReg if nothing uses it.
func (s *selector) atomic(in *ir.Inst) (old vreg) {
	op, used := atomicOps[in.Op], s.Uses(s.Root) > 0
	switch {
	case op != 0 && !used:
		s.locked(op, in)
	case in.Op == ir.OpAtomicSwap:
		old = s.exchange(opXchg, in)
	case in.Op == ir.OpAtomicAdd:
		old = s.exchange(opXadd, in)
	case in.Op == ir.OpCompareAndSwap:
		old = s.compareAndSwap(in)
	default:
		return s.atomicLoop(op, in)
	}
	// A narrow instruction keeps the rest of its register, and a cmpxchg that succeeds keeps all of rax.
	if used && (in.Aux < 4 || in.Aux < in.Type.Size() && in.Op == ir.OpCompareAndSwap) {
		return s.unary(loadOpcode(in.Type, in.Aux, false), in.Type, near(register(old)))
	}
	return old
}

func (s *selector) locked(op opcode, in *ir.Inst) {
	memory := s.accessed(in)
	if c, ok := s.smallConst(in.Args[1]); ok {
		s.onSource(formLocked, op.sized(in.Aux), memory, c)
		return
	}
	a := s.Low(in.Args[1])
	s.start(formLocked, op.toMemory().sized(in.Aux))
	s.use(a)
	s.source(memory, regalloc.Use)
}

func (s *selector) exchange(op opcode, in *ir.Inst) vreg {
	return s.twoAddress(formExchange, op.sized(in.Aux), s.TypeOf(in.Args[1]), s.Reg(in.Args[1]), s.accessed(in))
}

func (s *selector) compareAndSwap(in *ir.Inst) vreg {
	memory, expected, replacement := s.accessed(in), s.Reg(in.Args[1]), s.Low(in.Args[2])
	s.start(formCompareAndSwap, opCmpxchg.sized(in.Aux))
	old := s.Temp(in.Type)
	s.Fixed(old, regalloc.Def, rax)
	s.Fixed(expected, regalloc.Use, rax)
	s.operand(fieldA, replacement, regalloc.LateUse, 0)
	s.source(memory, regalloc.LateUse)
	return old
}

func (s *selector) atomicLoop(op opcode, in *ir.Inst) vreg {
	memory, a := s.accessed(in), s.Low(in.Args[1])
	s.start(formAtomicLoop, op).Imm = int64(in.Aux)
	old := s.Temp(in.Type)
	s.Fixed(old, regalloc.Def, rax)
	s.operand(fieldA, a, regalloc.LateUse, 0)
	s.operand(fieldC, s.Temp(ir.I64), regalloc.Temp, 0)
	s.source(memory, regalloc.LateUse)
	return old
}

// locked encodes the forms that are one instruction, whose register is a unless it has an immediate.
func (e *emitter) locked(a reg) {
	op := e.in.op
	e.mayFault()
	if op != opXchg.sized(op.size()) {
		e.bytes(lockPrefix)
	}
	if a == noReg {
		e.arithmeticImm(op, e.rm(), e.Inst.Imm)
	} else {
		e.op(op, a, e.rm())
	}
}

// atomicLoop can fault only at its first load, since all that can be read of a memory can be written.
func (e *emitter) atomicLoop(a, changed reg, memory operand) {
	size := uint8(e.Inst.Imm)
	whole := max(size, 4)
	e.mayFault()
	e.op(loadOpcode(ir.I64, size, false), rax, memory)
	retry := e.LabelHere()
	e.op(opLoad.sized(whole), changed, direct(rax))
	e.op(e.in.op.sized(whole), changed, direct(a))
	e.bytes(lockPrefix)
	e.op(opCmpxchg.sized(size), changed, memory)
	e.Jump(ccNE, retry)
}
