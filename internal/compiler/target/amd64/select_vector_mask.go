package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A mask is a vector whose lanes are each all zeros or all ones. The processor makes some masks only
// as their complement, which most users of a mask can take just as well.

// maxMaskDepth bounds the search through bitwise operations for the comparisons behind a mask.
const maxMaskDepth = 3

// maskLanes returns a size of lane for which v is known to be a mask, or zero.
func (s *selector) maskLanes(v ir.Value, depth int) laneSize {
	in := s.Inst(v)
	if in.Op != ir.OpVector || depth > maxMaskDepth {
		return 0
	}
	switch r := ruleOf(in); {
	case r.kind == vectorCompare, r.kind == vectorFloatCompare:
		return r.lane
	case r.shift == shiftSigned:
		if c, ok := s.Source.IntConst(in.Args[1]); ok && ^uint8(c)&(r.lane.bits()-1) == 0 {
			return r.lane
		}
		return 0
	}
	switch in.VectorOp() {
	case wasm.OpV128Not:
		return s.maskLanes(in.Args[0], depth+1)
	case wasm.OpV128And, wasm.OpV128Andnot, wasm.OpV128Or, wasm.OpV128Xor:
		return min(s.maskLanes(in.Args[0], depth+1), s.maskLanes(in.Args[1], depth+1))
	}
	return 0
}

// endsInNot reports whether the instruction's complement is cheaper than its value.
func endsInNot(r *vectorRule) bool {
	if r.kind != vectorCompare {
		return r.kind == vectorNot
	}
	return r.cond == ir.Ne || r.cond == ir.GeS || r.cond == ir.LeS || r.cond == ir.GtU || r.cond == ir.LtU
}

// hasComplement reports whether the root should absorb v through beforeNot.
func (s *selector) hasComplement(v ir.Value) bool {
	return s.OnlyHere(v, ir.OpVector) && endsInNot(ruleOf(s.Inst(v)))
}

// beforeNot selects a comparison of integers or a complement, less the last step if it endsInNot.
func (s *selector) beforeNot(in *ir.Inst) vreg {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	if r.kind == vectorNot {
		return s.Reg(x)
	}
	switch r.cond {
	case ir.Eq, ir.Ne:
		return s.packedValues(opPcmpeq[r.lane], x, y)
	case ir.GtS, ir.LeS:
		return s.packedValues(opPcmpgt[r.lane], x, y)
	case ir.LtS, ir.GeS:
		return s.packedValues(opPcmpgt[r.lane], y, x)
	}
	first, second := s.memoryLast(x, y)
	extreme := &opPmaxu
	if atMost := r.cond == ir.LeU || r.cond == ir.GtU; atMost == (first == x) {
		extreme = &opPminu
	}
	a := s.Reg(first)
	return s.packed(opPcmpeq[r.lane], a, register(s.packed(extreme[r.lane], a, s.rm(second))))
}

// eitherWay returns v or its complement, whichever is cheaper, and whether it is the complement.
func (s *selector) eitherWay(v ir.Value) (vreg, bool) {
	if s.hasComplement(v) {
		return s.beforeNot(s.Inst(v)), true
	}
	return s.Reg(v), false
}

// logic selects the instructions that make or combine masks.
func (s *selector) logic(in *ir.Inst) vreg {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	switch r.kind {
	case vectorFloatCompare:
		return s.compareFloatLanes(r.imm, r.lane, s.Reg(x), s.rm(y))
	case vectorBitselect:
		return s.bitselect(x, y, in.Args[2])
	case vectorAnd:
		if s.hasComplement(y) {
			x, y = y, x
		}
		if s.hasComplement(x) {
			return s.packed(opPandn, s.beforeNot(s.Inst(x)), s.rm(y))
		}
		return s.packedValues(opPand, x, y)
	case vectorAndNot:
		if s.hasComplement(y) {
			return s.packed(opPand, s.beforeNot(s.Inst(y)), s.rm(x))
		}
		return s.packedValues(opPandn, y, x)
	case vectorNot:
		if s.hasComplement(x) {
			return s.beforeNot(s.Inst(x))
		}
	}
	result := s.beforeNot(in)
	if endsInNot(r) {
		return s.packed(opPxor, result, s.allOnes())
	}
	return result
}

// bitselect takes the bits of x where those of by are set, and elsewhere those of y.
func (s *selector) bitselect(x, y, by ir.Value) vreg {
	if c, ok := s.vectorConst(by); ok {
		if p, ok := patternOfMask(c); ok {
			return s.shuffle(x, y, p)
		}
	}
	mask, complemented := s.eitherWay(by)
	if complemented {
		x, y = y, x
	}
	if l := s.maskLanes(by, 0); l != 0 {
		return s.blend(l, s.Reg(y), s.rm(x), mask)
	}
	return s.packed(opPor, s.packed(opPand, mask, s.rm(x)), register(s.packed(opPandn, mask, s.rm(y))))
}

// patternOfMask returns the shuffle that selects as c does, if c is a mask.
func patternOfMask(c ir.Vector) (p pattern, ok bool) {
	for i, b := range c {
		if b != 0 && b != math.MaxUint8 {
			return p, false
		}
		p[i] = uint8(i) | fromSecond&^b
	}
	return p, true
}

// isLaneTest reports whether v is an any_true or an all_true that the root may absorb.
func (s *selector) isLaneTest(v ir.Value) bool {
	return s.onlyVector(v, vectorAnyTrue) || s.onlyVector(v, vectorAllTrue)
}

// vectorCondition sets the flags for comparing such a test with zero, by ir.Eq or ir.Ne.
func (s *selector) vectorCondition(cond ir.Cond, test *ir.Inst) condition {
	cc := s.testLanes(ruleOf(test), test.Args[0])
	if cond == ir.Eq {
		return cc.Negated()
	}
	return cc
}

// testLanes sets the flags for any_true or all_true. "ptest a, b" sets the zero flag if a&b is zero, and
// the carry flag if b&^a is.
func (s *selector) testLanes(r *vectorRule, x ir.Value) condition {
	in, all := s.Inst(x), r.kind == vectorAllTrue
	switch {
	case all && s.maskLanes(x, 0) < r.lane:
		zeros := s.packed(opPcmpeq[r.lane], s.zeroVector(), s.rm(x))
		s.setFlags(opPtest, zeros, register(zeros))
		return ccE
	case !all && s.onlyVector(x, vectorAnd):
		first, second := s.memoryLast(in.Args[0], in.Args[1])
		s.setFlags(opPtest, s.Reg(first), s.rm(second))
		return ccNE
	case !all && s.onlyVector(x, vectorAndNot):
		s.setFlags(opPtest, s.Reg(in.Args[1]), s.rm(in.Args[0]))
		return ccAE
	}
	a, complemented := s.eitherWay(x)
	b, cc := register(a), ccE
	if all != complemented {
		b, cc = s.allOnes(), ccB
	}
	s.setFlags(opPtest, a, b)
	if all {
		return cc
	}
	return cc.Negated()
}

func (s *selector) bitmask(l laneSize, a vreg) vreg {
	op := opPmovmskb
	if l == 2 {
		a = s.packed(opPacksswb, a, register(s.zeroVector()))
	} else if l > 2 {
		op = opMovmsk.forPacked(l)
	}
	return s.unary(op, ir.I32, register(a))
}
