package opt

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// fold returns a simpler value that equals in, or ir.None. Rules only read through their pointers to
// instructions, because making a new one may move them all and leave those pointing at a copy.
func (s *simplifier) fold(in *ir.Inst) ir.Value {
	switch in.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor:
		return s.foldArithmetic(in)
	case ir.OpShl, ir.OpShrS, ir.OpShrU, ir.OpRotl, ir.OpRotr:
		return s.foldShift(in)
	case ir.OpDivS, ir.OpDivU, ir.OpRemS, ir.OpRemU:
		return s.foldDivision(in)
	case ir.OpCompare:
		return s.foldCompare(in)
	case ir.OpSelect:
		return s.foldSelect(in)
	case ir.OpCheckIndex:
		return s.foldCheck(in)
	case ir.OpLoad:
		return s.forward(in)
	case ir.OpWrap:
		return s.foldWrap(in.Args[0])
	case ir.OpZeroExtend, ir.OpSignExtend, ir.OpBitcast:
		return s.foldConversion(in)
	}
	return ir.None
}

// evaluate computes an integer operation that cannot trap.
func evaluate(op ir.Op, t ir.Type, x, y int64) int64 {
	n, ux := y&(t.Bits()-1), t.Unsigned(x)
	switch op {
	case ir.OpAdd:
		return x + y
	case ir.OpSub:
		return x - y
	case ir.OpMul:
		return x * y
	case ir.OpAnd:
		return x & y
	case ir.OpOr:
		return x | y
	case ir.OpXor:
		return x ^ y
	case ir.OpShl:
		return x << n
	case ir.OpShrS:
		return x >> n
	case ir.OpShrU:
		return int64(ux >> n)
	case ir.OpRotl:
		return int64(ux<<n | ux>>(t.Bits()-n))
	}
	return int64(ux>>n | ux<<(t.Bits()-n))
}

// constantOperand returns x and c if v is op(x, c).
func (s *simplifier) constantOperand(v ir.Value, op ir.Op) (x ir.Value, c int64, ok bool) {
	if in := &s.f.Insts[v]; in.Op == op {
		c, ok = s.f.IntConst(in.Args[1])
		return in.Args[0], c, ok
	}
	return ir.None, 0, false
}

func (s *simplifier) foldArithmetic(in *ir.Inst) ir.Value {
	op, x := in.Op, in.Args[0]
	c, ok := s.f.IntConst(in.Args[1])
	if !ok {
		return s.foldIdiom(in)
	}
	if a, ok := s.f.IntConst(x); ok {
		return s.f.Const(in.Type, evaluate(op, in.Type, a, c))
	}
	// Unless the inner value dies, this would keep both it and its operand in registers.
	if inner, a, ok := s.constantOperand(x, op); ok && s.usedOnce(x) {
		return s.withConst(op, inner, evaluate(op, in.Type, a, c))
	}
	switch u := in.Type.Unsigned(c); {
	case c == 0 && (op == ir.OpMul || op == ir.OpAnd):
		return in.Args[1]
	case c == 0, op == ir.OpAnd && int64(bits.TrailingZeros64(^u)) >= s.width(x):
		return x
	case op == ir.OpSub:
		return s.withConst(ir.OpAdd, x, -c)
	case op == ir.OpMul && u&(u-1) == 0:
		return s.withConst(ir.OpShl, x, int64(bits.TrailingZeros64(u)))
	case op == ir.OpXor && c == 1 && s.f.Insts[x].Op == ir.OpCompare:
		return s.negate(x)
	case op == ir.OpAnd && c == 1 && s.isInvertedTruth(x):
		return s.negate(s.f.Insts[x].Args[0])
	case op == ir.OpAnd && c == math.MaxUint16 && in.Type == ir.I32:
		return s.swapOfPair(x)
	case op == ir.OpAnd && in.Type == ir.I64 && u>>32 == 0:
		return s.unary(ir.OpZeroExtend, ir.I64, s.withConst(op, s.unary(ir.OpWrap, ir.I32, x), c))
	}
	return ir.None
}

// foldIdiom finds an operation that takes WebAssembly many instructions, at the last of them.
func (s *simplifier) foldIdiom(in *ir.Inst) ir.Value {
	switch {
	case in.Op == ir.OpAdd && in.Type == ir.I64:
		return s.foldHighProduct(in)
	case in.Op == ir.OpOr:
		return cmp.Or(s.foldByteSwap(in), s.foldLowProduct(in))
	case in.Op == ir.OpXor:
		return s.foldByteSwap(in)
	}
	return ir.None
}

func (s *simplifier) foldShift(in *ir.Inst) ir.Value {
	op, t, x := in.Op, in.Type, in.Args[0]
	c, ok := s.f.IntConst(in.Args[1])
	if !ok {
		if count, mask, ok := s.constantOperand(in.Args[1], ir.OpAnd); ok && ^mask&(t.Bits()-1) == 0 {
			return s.binary(op, x, count)
		}
		return ir.None
	}
	if a, ok := s.f.IntConst(x); ok {
		return s.f.Const(t, evaluate(op, t, a, c))
	}
	switch n := c & (t.Bits() - 1); {
	case n == 0:
		return x
	case op == ir.OpRotl:
		return s.withConst(ir.OpRotr, x, t.Bits()-n)
	case n != c:
		return s.withConst(op, x, n)
	}
	if inner, a, ok := s.constantOperand(x, ir.OpShl); ok && a == c && op == ir.OpShrS {
		if kept := t.Bits() - c; kept == 8 || kept == 16 || kept == 32 {
			return s.signExtend(t, uint8(kept/8), inner)
		}
	}
	return ir.None
}

// isInvertedTruth reports whether v is a comparison with its lowest bit flipped.
func (s *simplifier) isInvertedTruth(v ir.Value) bool {
	x, c, ok := s.constantOperand(v, ir.OpXor)
	return ok && c&1 == 1 && s.f.Insts[x].Op == ir.OpCompare
}

func (s *simplifier) negate(comparison ir.Value) ir.Value {
	in := &s.f.Insts[comparison]
	return s.compare(in.Cond().Negated(), in.Args[0], in.Args[1])
}

func (s *simplifier) foldCompare(in *ir.Inst) ir.Value {
	cond, x, y := in.Cond(), in.Args[0], in.Args[1]
	if narrow := s.narrowCompare(cond, x, y); narrow != ir.None {
		return narrow
	}
	c, ok := s.f.IntConst(y)
	if !ok {
		return ir.None
	}
	if a, ok := s.f.IntConst(x); ok {
		return s.f.Const(ir.I32, truth(cond.Holds(a, c)))
	}
	left := &s.f.Insts[x]
	equality := cond == ir.Eq || cond == ir.Ne
	switch zero, known := s.conditions.isZero(s.f, x); {
	case equality && c == 0 && known:
		return s.f.Const(ir.I32, truth(zero == (cond == ir.Eq)))
	case equality && left.Op == ir.OpCompare && (c == 0 || c == 1):
		if cond.Holds(1, c) {
			return x
		}
		return s.negate(x)
	case equality && c == 0 && (left.Op == ir.OpSub || left.Op == ir.OpXor) && s.usedOnce(x):
		return s.compare(cond, left.Args[0], left.Args[1])
	}
	// A test against zero is shorter than a comparison with its neighbour.
	for _, rule := range nearZero {
		switch {
		case rule.constant != c:
		case rule.cond == cond:
			return s.compare(rule.withZero, x, s.f.Const(left.Type, 0))
		case rule.cond == cond.Negated():
			return s.compare(rule.withZero.Negated(), x, s.f.Const(left.Type, 0))
		}
	}
	return ir.None
}

// nearZero lists relations to a constant that equal a relation to zero, as do their negations.
var nearZero = [...]struct {
	cond     ir.Cond
	constant int64
	withZero ir.Cond
}{
	{ir.LtS, 1, ir.LeS},
	{ir.GtS, -1, ir.GeS},
	{ir.LtU, 1, ir.Eq},
	{ir.GtU, 0, ir.Ne},
}

// foldCheck goes by constants alone. Anything that a branch has shown is false where it is mispredicted.
func (s *simplifier) foldCheck(in *ir.Inst) ir.Value {
	index, knowsIndex := s.f.IntConst(in.Args[0])
	limit, knowsLimit := s.f.IntConst(in.Args[1])
	if knowsIndex && knowsLimit && ir.LtU.Holds(index, limit) {
		return in.Args[0]
	}
	return ir.None
}

func (s *simplifier) foldSelect(in *ir.Inst) ir.Value {
	cond, x, y := in.Args[0], in.Args[1], in.Args[2]
	if zero, ok := s.conditions.isZero(s.f, cond); ok || x == y {
		if zero {
			return y
		}
		return x
	}
	return ir.None
}
