package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// vector selects a SIMD instruction.
func (s *selector) vector(in *ir.Inst) vreg {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	switch r.kind {
	case vectorUnary:
		return s.unaryImm(r.op, ir.V128, s.rm(x), r.imm)
	case vectorWiden:
		return s.unary(r.op, ir.V128, s.lowBytes(x, 8))
	case vectorBinary:
		return s.packedValues(r.op, x, y)
	case vectorSwapped:
		return s.packedValues(r.op, y, x)
	case vectorFamily:
		return s.packedValues(r.family[r.lane], x, y)
	case vectorNeg:
		return s.packed(opPsub[r.lane], s.zeroVector(), s.rm(x))
	case vectorShift:
		return s.shiftLanes(r.shift, r.lane, s.Reg(x), y)
	case vectorExtend:
		return s.extendLanes(r, x)
	case vectorExtendMul:
		return s.extendMul(r, x, y)
	case vectorMinMax:
		return s.minMaxLanes(r.op, r.lane, x, y)
	case vectorFloatAbs:
		return s.packed(opAndps, s.Reg(x), s.each(r.lane, r.lane.signBit()-1))
	case vectorFloatNeg:
		return s.packed(opXorps, s.Reg(x), s.each(r.lane, r.lane.signBit()))
	case vectorCompare, vectorFloatCompare, vectorNot, vectorAnd, vectorAndNot, vectorBitselect:
		return s.logic(in)
	case vectorAnyTrue, vectorAllTrue:
		return s.setcc(s.testLanes(r, x))
	case vectorBitmask:
		return s.bitmask(r.lane, s.Reg(x))
	case vectorSplat:
		return s.splat(r.lane, x)
	case vectorExtract:
		return s.extractLane(in)
	case vectorReplace:
		return s.replaceLane(r.lane, in.Aux, x, y)
	case vectorShuffle:
		return s.shuffle(x, y, pattern(s.Source.Vector(in.Args[2])))
	case vectorSwizzle:
		return s.swizzle(x, y)
	}
	return s.sequence(in.VectorOp(), x, y)
}

// sequence selects the instructions that are each a case of their own.
func (s *selector) sequence(op wasm.Opcode, x, y ir.Value) vreg {
	switch op {
	case wasm.OpI8x16Popcnt:
		return s.popcntBytes(s.Reg(x))
	case wasm.OpI16x8Q15mulrSatS:
		// Only -1 times -1 overflows, and nothing else gives the least number.
		product := s.packedValues(opPmulhrsw, x, y)
		return s.packed(opPxor, product, register(s.packed(opPcmpeq[2], product, s.each(2, 0x8000))))
	case wasm.OpI16x8ExtaddPairwiseI8x16S:
		return s.packed(opPmaddubsw, s.each(1, 1).v, s.rm(x))
	case wasm.OpI16x8ExtaddPairwiseI8x16U:
		return s.packed(opPmaddubsw, s.Reg(x), s.each(1, 1))
	case wasm.OpI32x4ExtaddPairwiseI16x8S:
		return s.packed(opPmaddwd, s.Reg(x), s.each(2, 1))
	case wasm.OpI32x4ExtaddPairwiseI16x8U:
		odd := s.shiftBy(shiftRight, 4, s.Reg(x), 16)
		return s.packed(opPadd[4], odd, register(s.packed(opPand, s.Reg(x), s.each(4, math.MaxUint16))))
	case wasm.OpI64x2Abs:
		a := s.Reg(x)
		return s.blend(8, a, register(s.packed(opPsub[8], s.zeroVector(), register(a))), a)
	case wasm.OpI64x2Mul:
		return s.mulQuadwords(x, y)
	case wasm.OpI32x4TruncSatF32x4S:
		return s.truncateSingles(s.Reg(x))
	case wasm.OpI32x4TruncSatF32x4U:
		return s.truncateSinglesUnsigned(s.Reg(x))
	case wasm.OpI32x4TruncSatF64x2SZero:
		return s.truncateDoubles(s.Reg(x))
	case wasm.OpI32x4TruncSatF64x2UZero:
		return s.truncateDoublesUnsigned(s.Reg(x))
	case wasm.OpF32x4ConvertI32x4U:
		return s.singlesFromUnsigned(s.Reg(x))
	case wasm.OpF64x2ConvertLowI32x4U:
		return s.doublesFromUnsigned(s.Reg(x))
	}
	panic("no selection for " + op.String())
}

func ruleOf(in *ir.Inst) *vectorRule { return &vectorRules[in.VectorOp()] }

// onlyVector reports whether v is a SIMD instruction of the given kind that the root may absorb.
func (s *selector) onlyVector(v ir.Value, kind vectorKind) bool {
	return s.OnlyHere(v, ir.OpVector) && ruleOf(s.Inst(v)).kind == kind
}

func (l laneSize) signBit() uint64 { return 1 << (l.bits() - 1) }

// vectorConst returns the bytes of a vector, if it is a constant.
func (s *selector) vectorConst(v ir.Value) (ir.Vector, bool) {
	if s.Inst(v).Op != ir.OpConst {
		return ir.Vector{}, false
	}
	return s.Source.Vector(v), true
}

func (s *selector) pooled(bytes ir.Vector) source { return anywhere(s.Constant(ir.V128, bytes)) }

// each returns the constant that has the given bits in each lane.
func (s *selector) each(l laneSize, bits uint64) source {
	var bytes ir.Vector
	for i := range bytes {
		bytes[i] = byte(bits >> (8 * (i & int(l-1))))
	}
	return s.pooled(bytes)
}

func (s *selector) zeroVector() vreg { return s.Constant(ir.V128, ir.Vector{}) }

func (s *selector) allOnes() source { return s.each(1, math.MaxUint8) }

// lowBytes returns v as the r/m operand of an instruction that reads only size bytes of it. A wider
// load is not absorbed, since it must trap if any of its bytes is out of bounds.
func (s *selector) lowBytes(v ir.Value, size laneSize) source {
	if s.LoadSize(v) == uint8(size) {
		return s.absorb(v)
	}
	return anywhere(s.Low(v))
}

// loaded returns a whole vector as a vreg.
func (s *selector) loaded(b source) vreg {
	if b.isMemory() {
		return s.unary(opMovups, ir.V128, b)
	}
	return b.v
}

// packed makes "op dst, a, b" on vectors.
func (s *selector) packed(op opcode, a vreg, b source) vreg { return s.vex(op, ir.V128, a, b) }

func (s *selector) packedImm(op opcode, a vreg, b source, imm uint8) vreg {
	return s.vexImm(op, ir.V128, a, b, imm)
}

// packedValues is like packed for two values, which it swaps if it may and that saves a load.
func (s *selector) packedValues(op opcode, x, y ir.Value) vreg {
	if op.has(commutes) {
		x, y = s.memoryLast(x, y)
	}
	return s.packed(op, s.Reg(x), s.rm(y))
}

// memoryLast is like loadLast, and also puts a constant second.
func (s *selector) memoryLast(x, y ir.Value) (first, second ir.Value) {
	if s.Inst(x).Op == ir.OpConst {
		return y, x
	}
	return s.LoadLast(x, y)
}

// packedShift makes "op dst, a, imm".
func (s *selector) packedShift(op opcode, a vreg, imm uint8) vreg {
	s.start(formVexImm, op).Imm = int64(imm)
	dst := s.def(ir.V128)
	if s.isV2() {
		s.tied(a, regalloc.Tied)
	} else {
		s.use(a)
	}
	return dst
}

// blendDwords returns the instruction that takes each lane of four bytes from the source that its immediate names.
func (s *selector) blendDwords() opcode {
	if s.isV2() {
		return opBlendps
	}
	return opPblendd
}

// blend returns the lanes of b where the mask has its sign set, and elsewhere those of a. Lanes of two
// bytes need the sign of both.
func (s *selector) blend(l laneSize, a vreg, b source, mask vreg) vreg {
	if s.isV2() {
		dst := s.packed(opBlendvXMM0[l], a, b)
		s.Fixed(mask, regalloc.Use, xmm0)
		return dst
	}
	dst := s.packed(opBlendv[l], a, b)
	s.operand(fieldC, mask, regalloc.Use, 0)
	return dst
}
