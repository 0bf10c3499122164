package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// Without wide arithmetic, the product of x and y in 128 bits is made from their halves, as in Knuth's algorithm M:
//
//	first  = x1*y0 + (x0*y0)>>32
//	second = x0*y1 + low(first)
//	high   = x1*y1 + first>>32 + second>>32
//
// Hashes and big numbers spend much of their time there, and a processor has one instruction for it.

// product is such a multiplication, found from its second sum.
type product struct {
	x, y          ir.Value
	first, second ir.Value
}

// maxTerms is how many a sum may have, with those that the upper halves of wider factors add.
const maxTerms = 6

// foldHighProduct returns a simpler sum, if three of the terms of an I64 are the upper half of a product.
func (s *simplifier) foldHighProduct(sum *ir.Inst) ir.Value {
	var room [maxTerms]ir.Value
	terms := append(room[:0], sum.Args[0], sum.Args[1])
	for i := 0; i < len(terms); i++ {
		for in := &s.f.Insts[terms[i]]; in.Op == ir.OpAdd && s.usedOnce(terms[i]) && len(terms) < maxTerms; in = &s.f.Insts[terms[i]] {
			terms[i], terms = in.Args[0], append(terms, in.Args[1])
		}
	}
	for i, term := range terms {
		p, ok := s.productOf(s.upperOf(term))
		if !ok {
			continue
		}
		j := slices.IndexFunc(terms, func(v ir.Value) bool { return s.upperOf(v) == p.first })
		k := slices.IndexFunc(terms, func(v ir.Value) bool { return s.isPartial(v, s.upperOf, p.x, s.upperOf, p.y) })
		if j < 0 || k < 0 {
			continue
		}
		total := s.binary(ir.OpMulHighU, p.x, p.y)
		for n, other := range terms {
			if n != i && n != j && n != k {
				total = s.binary(ir.OpAdd, total, other)
			}
		}
		return total
	}
	return ir.None
}

// foldLowProduct returns the product that second<<32 | low(x0*y0) is, or ir.None.
func (s *simplifier) foldLowProduct(or *ir.Inst) ir.Value {
	for _, halves := range bothWays(or) {
		second, c, ok := s.constantOperand(halves[0], ir.OpShl)
		if !ok || c != 32 {
			continue
		}
		if p, ok := s.productOf(second); ok && s.isLowProduct(halves[1], p) {
			return s.binary(ir.OpMul, p.x, p.y)
		}
	}
	return ir.None
}

// isLowProduct reports whether v is the lowest 32 bits of p. Narrowing may have made it a product of two I32.
func (s *simplifier) isLowProduct(v ir.Value, p product) bool {
	if s.f.Insts[v].Op != ir.OpZeroExtend {
		return false
	}
	low := s.unwrapped(s.f.Insts[v].Args[0])
	return s.isPartial(low, s.lowerOf, p.x, s.lowerOf, p.y) || s.isPartial(low, s.unwrapped, p.x, s.unwrapped, p.y)
}

func (s *simplifier) productOf(second ir.Value) (product, bool) {
	f := s.f
	if f.Insts[second].Op != ir.OpAdd {
		return product{}, false
	}
	for _, outer := range bothWays(&f.Insts[second]) {
		first := s.lowerOf(outer[1])
		if f.Insts[first].Op != ir.OpAdd {
			continue
		}
		for _, inner := range bothWays(&f.Insts[first]) {
			if f.Insts[inner[0]].Op != ir.OpMul {
				continue
			}
			for _, factors := range bothWays(&f.Insts[inner[0]]) {
				x, y := s.upperOf(factors[0]), s.lowerOf(factors[1])
				if x != ir.None && y != ir.None && s.isPartial(s.upperOf(inner[1]), s.lowerOf, x, s.lowerOf, y) && s.isPartial(outer[0], s.lowerOf, x, s.upperOf, y) {
					return product{x, y, first, second}, true
				}
			}
		}
	}
	return product{}, false
}

// A half gives the I64 of which a value is one half, or ir.None.
type half func(ir.Value) ir.Value

// isPartial reports whether v is the product of a half of x and a half of y.
func (s *simplifier) isPartial(v ir.Value, ofX half, x ir.Value, ofY half, y ir.Value) bool {
	in := &s.f.Insts[v]
	a, b := in.Args[0], in.Args[1]
	return in.Op == ir.OpMul && (ofX(a) == x && ofY(b) == y || ofX(b) == x && ofY(a) == y)
}

func (s *simplifier) upperOf(v ir.Value) ir.Value {
	if whole, c, ok := s.constantOperand(v, ir.OpShrU); ok && c == 32 {
		return whole
	}
	return ir.None
}

// lowerOf looks for what narrowing makes of a mask.
func (s *simplifier) lowerOf(v ir.Value) ir.Value {
	if in := &s.f.Insts[v]; in.Op == ir.OpZeroExtend && s.f.Insts[in.Args[0]].Op == ir.OpWrap {
		return s.unwrapped(in.Args[0])
	}
	return ir.None
}

func (s *simplifier) unwrapped(v ir.Value) ir.Value {
	if in := &s.f.Insts[v]; in.Op == ir.OpWrap {
		return in.Args[0]
	}
	return v
}

func bothWays(in *ir.Inst) [2][2]ir.Value {
	return [...][2]ir.Value{{in.Args[0], in.Args[1]}, {in.Args[1], in.Args[0]}}
}
