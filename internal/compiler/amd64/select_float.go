package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// The immediates of the rounding instructions, which also keep them from signalling.
const (
	roundNearest = 8 + iota
	roundDown
	roundUp
	roundToZero
)

var floatOps = [ir.NumOps]struct {
	op       opcode
	rounding uint8
}{
	ir.OpFAdd: {op: opFAdd}, ir.OpFSub: {op: opFSub}, ir.OpFMul: {op: opFMul}, ir.OpFDiv: {op: opFDiv},
	ir.OpFMin: {op: opFMin}, ir.OpFMax: {op: opFMax}, ir.OpFSqrt: {op: opSqrt},
	ir.OpFCeil: {rounding: roundUp}, ir.OpFFloor: {rounding: roundDown},
	ir.OpFTrunc: {rounding: roundToZero}, ir.OpFNearest: {rounding: roundNearest},
}

func (s *selector) float(in *ir.Inst) vreg {
	t, x, y := in.Type, in.Args[0], in.Args[1]
	op, sign := floatOps[in.Op].op.forFloat(t.Size()), uint64(1)<<(t.Bits()-1)
	switch in.Op {
	case ir.OpFAbs:
		return s.vex(opAndps, t, s.reg(x), anywhere(s.scalar(ir.V128, sign-1)))
	case ir.OpFNeg:
		return s.vex(opXorps, t, s.reg(x), anywhere(s.scalar(ir.V128, sign)))
	case ir.OpFCopySign:
		magnitude := s.vex(opAndps, t, s.reg(x), anywhere(s.scalar(ir.V128, sign-1)))
		return s.vex(opOrps, t, magnitude, register(s.vex(opAndps, t, s.reg(y), anywhere(s.scalar(ir.V128, sign)))))
	case ir.OpFSqrt:
		return s.vex(op, t, regalloc.NoVReg, s.rm(x))
	case ir.OpFCeil, ir.OpFFloor, ir.OpFTrunc, ir.OpFNearest:
		return s.vexImm(vex3A|0x0a|opcode(t.Size()/8), t, regalloc.NoVReg, s.rm(x), floatOps[in.Op].rounding)
	case ir.OpFMin, ir.OpFMax:
		dst := s.vex(op, t, s.reg(x), register(s.reg(y)))
		s.last().form = formMinMax
		return dst
	}
	if op.has(commutes) {
		x, y = s.loadLast(x, y)
	}
	return s.vex(op, t, s.reg(x), s.rm(y))
}

func (s *selector) floatConstant(t ir.Type, value float64) source {
	if t == ir.F32 {
		return anywhere(s.scalar(t, uint64(math.Float32bits(float32(value)))))
	}
	return anywhere(s.scalar(t, math.Float64bits(value)))
}

func (s *selector) convert(in *ir.Inst) vreg {
	t, x := in.Type, in.Args[0]
	from := s.typeOf(x)
	switch {
	case in.Op == ir.OpFResize:
		return s.vex(opFResize.forFloat(from.Size()), t, regalloc.NoVReg, s.rm(x))
	case in.Op == ir.OpTrunc:
		return s.truncate(in)
	case in.Op == ir.OpConvert && in.Flags&ir.Signed != 0:
		return s.vex(opFromInt.forFloat(t.Size()).forInt(from), t, regalloc.NoVReg, s.rm(x))
	case in.Op == ir.OpConvert:
		return s.fromUnsigned(t, from, s.reg(x))
	case s.isWholeLoad(x):
		return s.unary(loadOpcode(t, t.Size(), false), t, s.absorb(x))
	case t.InVectorRegister():
		return s.unary(opMovdToXMM.forInt(from), t, s.rm(x))
	case from.InVectorRegister():
		return s.extract(opMovdFromXMM.forInt(t), t, s.reg(x), 0)
	}
	return s.copy(t, s.reg(x))
}

func (s *selector) fromUnsigned(t, from ir.Type, x vreg) vreg {
	op := opFromInt.forFloat(t.Size()) | wide
	if from == ir.I32 {
		return s.vex(op, t, regalloc.NoVReg, register(x))
	}
	// A number with its top bit set is halved and then doubled. Keeping the bit that falls off makes
	// it round the same way.
	half := s.binary(opOr, from, s.inPlace(opShrImm, from, x, 1), register(s.binaryImm(opAnd, from, x, 1)))
	s.onSource(formTestZero, opCmp|wide, register(x), 0)
	small := s.vex(op, t, regalloc.NoVReg, register(s.cmov(ccS, from, half, x)))
	double := s.vex(opFAdd.forFloat(t.Size()), t, small, register(small))
	s.onSource(formTestZero, opCmp|wide, register(x), 0)
	return s.cmov(ccS, t, double, small)
}

// truncate converts a float to an integer, which the processor does only for signed ones in range.
func (s *selector) truncate(in *ir.Inst) vreg {
	t, from, x := in.Type, s.typeOf(in.Args[0]), s.reg(in.Args[0])
	signed, compare := in.Flags&ir.Signed != 0, ucomis(from.Size())
	largest, above, below := t.Unsigned(-1), math.Ldexp(1, int(t.Bits())), -1.0
	if signed {
		largest, above = largest/2, above/2
		below = min(-above-1, math.Nextafter(-above, math.Inf(-1)))
		if from == ir.F32 {
			below = float64(math.Nextafter32(float32(-above), float32(math.Inf(-1))))
		}
	}
	if in.Flags&ir.Saturate == 0 {
		s.setFlags(compare, x, s.floatConstant(from, below))
		s.trapIf(ccP, abi.TrapInvalidConversion)
		s.trapIf(ccBE, abi.TrapIntegerOverflow)
		s.setFlags(compare, x, s.floatConstant(from, above))
		s.trapIf(ccAE, abi.TrapIntegerOverflow)
		return s.truncateInRange(t, from, signed, x)
	}
	if !signed {
		// The maximum is the second operand if the first is a NaN.
		x = s.vex(opFMax.forFloat(from.Size()), from, x, s.floatConstant(from, 0))
	}
	result := s.truncateInRange(t, from, signed, x)
	s.setFlags(compare, x, s.floatConstant(from, above))
	if result = s.cmov(ccAE, t, s.scalar(t, largest), result); signed {
		// Below the range, the processor has already given the least integer.
		result = s.cmov(ccP, t, s.scalar(t, 0), result)
	}
	return result
}

func (s *selector) truncateInRange(t, from ir.Type, signed bool, x vreg) vreg {
	op := opToInt.forFloat(from.Size())
	if signed {
		return s.unary(op.forInt(t), t, register(x))
	}
	low := s.unary(op|wide, t, register(x))
	if t == ir.I32 {
		return low
	}
	// From 2^63 up, low is 2^63, and what remains is converted apart.
	rest := s.unary(op|wide, t, register(s.vex(opFSub.forFloat(from.Size()), from, x, s.floatConstant(from, 1<<63))))
	return s.binary(opOr, t, s.binary(opAnd, t, s.inPlace(opSarImm, t, low, 63), register(rest)), register(low))
}
