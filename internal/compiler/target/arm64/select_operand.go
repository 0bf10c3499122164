package arm64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// The second source of arithmetic and logic can be shifted or extended on its way in.

// A second is such a source: a value, and the bits of the instruction that say what is done to it.
type second struct {
	v    ir.Value
	bits opcode
	// saves counts the instructions that it absorbs.
	saves int
}

var shifts = [ir.NumOps]struct {
	shift
	byRegister opcode
}{
	ir.OpShl: {lsl, opLslv}, ir.OpShrU: {lsr, opLsrv}, ir.OpShrS: {asr, opAsrv}, ir.OpRotr: {ror, opRorv}, ir.OpRotl: {ror, opRorv},
}

// shifted absorbs v if it is a shift by a constant. Folding has made nearly every constant rotation one to the right.
func (s *selector) shifted(v ir.Value, mayRotate bool) second {
	op := s.Inst(v).Op
	if shifts[op].byRegister == 0 || op == ir.OpRotl || op == ir.OpRotr && !mayRotate {
		return second{v: v}
	}
	if x, c, ok := s.withConstant(v, op); ok {
		return second{x, shifts[op].by(c), 1}
	}
	return second{v: v}
}

// extended returns the operand and the extension that v stands for, if the root may absorb it. That of a
// load is left for the load to do.
func (s *selector) extended(v ir.Value) (x ir.Value, ext extension, ok bool) {
	in := s.Inst(v)
	switch x, mask, masks := s.withConstant(v, ir.OpAnd); {
	case masks && mask == math.MaxUint8:
		return x, uxtb, true
	case masks && mask == math.MaxUint16:
		return x, uxth, true
	case s.OnlyHere(v, ir.OpSignExtend) && !s.OnlyHere(in.Args[0], ir.OpLoad):
		return in.Args[0], extensionOf(in.Aux, true), true
	case s.OnlyHere(v, ir.OpZeroExtend) && s.Inst(in.Args[0]).Op == ir.OpWrap:
		return in.Args[0], uxtw, true
	}
	return v, 0, false
}

// forArithmetic returns the most that an addition, a subtraction or a comparison can absorb of v.
func (s *selector) forArithmetic(v ir.Value) second {
	inner, amount, isShifted := s.withConstant(v, ir.OpShl)
	if x, ext, ok := s.extended(inner); isShifted && ok && amount <= maxExtensionShift {
		return second{x, ext.by(amount), 2}
	}
	if x, ext, ok := s.extended(v); ok {
		return second{x, ext.by(0), 1}
	}
	return s.shifted(v, false)
}

// forLogic does so for logic, which can also take the complement.
func (s *selector) forLogic(v ir.Value) second {
	x, c, ok := s.withConstant(v, ir.OpXor)
	if !ok || c != -1 {
		return s.shifted(v, true)
	}
	m := s.shifted(x, true)
	return second{m.v, m.bits | inverts, m.saves + 1}
}

// better orders two operands that commute so that the second absorbs most, and reports whether that swapped them.
func better(x, y ir.Value, match func(ir.Value) second) (first ir.Value, m second, swapped bool) {
	m = match(y)
	if other := match(x); other.saves > m.saves {
		return y, other, true
	}
	return x, m, false
}
