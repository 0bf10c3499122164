package amd64

import (
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// Code for x86-64-v2 is selected as for v3. Nearly every vector instruction has an older encoding, with the same
// opcode and no VEX prefix, which differs in two ways that are made up for here:
//
//   - It overwrites its first source. So the allocator is asked to put the result there, and otherwise a copy
//     comes first.
//   - A whole vector in memory must be aligned. Only constants are, so any other goes through scratchXMM.
//
// The few instructions that v2 has in no form are avoided where they are selected.

func (s *selector) isV2() bool { return s.convention.CPU == x86.V2 }

func (b *buffer) isV2() bool { return b.variant.CPU == x86.V2 }

// maySwap reports whether the sources of op may change places to save a copy. Those of a sum or a product of
// floats may not, since of two NaNs the first is the result.
func (op opcode) maySwap() bool {
	code := op&(0xff|map0F3A) | commutes
	return op.has(commutes) && code != opFAdd|map0F && code != opFMul|map0F
}

// overwritingSources adds the sources of "op dst, a, b". It keeps dst apart from b, unless b can come first.
func (s *selector) overwritingSources(op opcode, a vreg, b source) {
	if a == regalloc.NoVReg {
		s.source(near(b), regalloc.Use)
		return
	}
	s.operand(fieldA, a, regalloc.Use, regalloc.Tied)
	role := regalloc.Use
	switch {
	case b.isMemory(), b.v == a:
	case op.maySwap():
		b.freedom |= regalloc.Tied
	default:
		role = regalloc.LateUse
	}
	s.source(b, role)
}

// overwrite prepares for "op dst, a, rm" as "op dst, rm", and returns the operand for that. If a is scratchXMM,
// its value does not matter.
func (b *buffer) overwrite(dst, a reg, rm operand) operand {
	switch {
	case a == dst, a == scratchXMM && rm.is(dst):
	case a == scratchXMM:
		// Otherwise the instruction would wait for whatever wrote dst last.
		b.op(opXorps, dst, direct(dst))
	case rm.is(dst):
		return direct(a)
	default:
		b.op(opMovaps, dst, direct(a))
	}
	return rm
}

// aligned returns an operand that has the value of rm, and that op can read without a VEX prefix.
func (b *buffer) aligned(op opcode, rm operand) operand {
	if rm.kind == inRegister || rm.kind == relative || op.has(unaligned) {
		return rm
	}
	b.op(opMovups, scratchXMM, rm)
	return direct(scratchXMM)
}

// scanBits counts leading or trailing zeros. bsr and bsf give the index of a bit, or set the zero flag if there is none.
func (s *selector) scanBits(in *ir.Inst) vreg {
	t, x := in.Type, near(s.rm(in.Args[0]))
	bits := uint64(t.Bits())
	if in.Op == ir.OpCtz {
		return s.cmov(ccE, t, s.Scalar(t, bits), s.unary(opBsf.forInt(t), t, x))
	}
	// The last step takes an index from the highest, and turns what stands for none into the width.
	index := s.cmov(ccE, t, s.Scalar(t, 2*bits-1), s.unary(opBsr.forInt(t), t, x))
	return s.binaryImm(opXor, t, index, int64(bits-1))
}
