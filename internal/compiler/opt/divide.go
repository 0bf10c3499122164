package opt

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// foldDivision turns division by a constant into multiplication by its reciprocal, as Granlund and
// Montgomery describe. Producers leave that to the engine. The divisors that can trap are left alone.
func (s *simplifier) foldDivision(in *ir.Inst) ir.Value {
	x := in.Args[0]
	d, ok := s.f.IntConst(in.Args[1])
	if !ok || d == 0 || d == -1 {
		return ir.None
	}
	var q ir.Value
	switch u := in.Type.Unsigned(d); {
	case in.Op == ir.OpRemU && u&(u-1) == 0:
		return s.withConst(ir.OpAnd, x, d-1)
	case in.Op == ir.OpDivU || in.Op == ir.OpRemU:
		q = s.unsignedQuotient(x, in.Type, u)
	case d < 0:
		q = s.binary(ir.OpSub, s.f.Const(in.Type, 0), s.signedQuotient(x, in.Type, uint64(-d)))
	default:
		q = s.signedQuotient(x, in.Type, u)
	}
	if in.Op == ir.OpDivS || in.Op == ir.OpDivU {
		return q
	}
	return s.binary(ir.OpSub, x, s.withConst(ir.OpMul, q, d))
}

// reciprocal returns 2^e/d rounded up, and by how much its product with d exceeds 2^e. The result
// must fit 64 bits, and d must not be a power of two.
func reciprocal(e int64, d uint64) (m, excess uint64) {
	var high, low uint64
	if e >= 64 {
		high = 1 << (e - 64)
	} else {
		low = 1 << e
	}
	q, r := bits.Div64(high, low, d)
	return q + 1, d - r
}

func (s *simplifier) unsignedQuotient(x ir.Value, t ir.Type, d uint64) ir.Value {
	log := int64(bits.Len64(d) - 1)
	if d&(d-1) == 0 {
		return s.withConst(ir.OpShrU, x, log)
	}
	m, excess := reciprocal(t.Bits()+log, d)
	exact := excess <= 1<<log
	switch {
	case t == ir.I32 && exact:
		product := s.withConst(ir.OpMul, s.unary(ir.OpZeroExtend, ir.I64, x), int64(m))
		return s.unary(ir.OpWrap, t, s.withConst(ir.OpShrU, product, 32+log))
	case t == ir.I32:
		m, _ = reciprocal(64, d)
		return s.unary(ir.OpWrap, t, s.withConst(ir.OpMulHighU, s.unary(ir.OpZeroExtend, ir.I64, x), int64(m)))
	case exact:
		return s.withConst(ir.OpShrU, s.withConst(ir.OpMulHighU, x, int64(m)), log)
	}
	// The reciprocal needs 65 bits. Its top bit stands for adding x, which is done by halves so
	// that the sum cannot overflow.
	low, _ := bits.Div64(2<<log-d, 0, d)
	high := s.withConst(ir.OpMulHighU, x, int64(low+1))
	half := s.withConst(ir.OpShrU, s.binary(ir.OpSub, x, high), 1)
	return s.withConst(ir.OpShrU, s.binary(ir.OpAdd, half, high), log)
}

// signedQuotient divides by a positive d, rounding towards zero.
func (s *simplifier) signedQuotient(x ir.Value, t ir.Type, d uint64) ir.Value {
	if d == 1 {
		return x
	}
	log := int64(bits.Len64(d) - 1)
	sign := s.withConst(ir.OpShrS, x, t.Bits()-1)
	if d&(d-1) == 0 {
		return s.withConst(ir.OpShrS, s.binary(ir.OpAdd, x, s.withConst(ir.OpShrU, sign, t.Bits()-log)), log)
	}
	m, _ := reciprocal(t.Bits()+log, d)
	var floor ir.Value
	if t == ir.I32 {
		// Half of it is often exact enough too, and fits an immediate.
		if half, excess := reciprocal(31+log, d); excess <= 1<<log {
			m, log = half, log-1
		}
		product := s.withConst(ir.OpMul, s.signExtend(ir.I64, 4, x), int64(m))
		floor = s.unary(ir.OpWrap, t, s.withConst(ir.OpShrS, product, 32+log))
	} else {
		// As a signed factor, m is 2^64 too small.
		floor = s.withConst(ir.OpShrS, s.binary(ir.OpAdd, s.withConst(ir.OpMulHighS, x, int64(m)), x), log)
	}
	return s.binary(ir.OpSub, floor, sign)
}
