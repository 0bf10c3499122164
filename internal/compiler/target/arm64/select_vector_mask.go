package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// A mask is a vector whose lanes are each all zeros or all ones. The processor makes that of "not equal" only
// as its complement, which most users of a mask can take just as well.

// laneComparisons has the instruction for two vectors, and that for one and zero. A relation that lacks the first is
// tested with its operands swapped.
var laneComparisons = [ir.NumConds]struct{ op, withZero opcode }{
	ir.Eq: {vCmeq, vCmeqZero}, ir.GtU: {op: vCmhi}, ir.GeU: {op: vCmhs},
	ir.GtS: {vCmgt, vCmgtZero}, ir.GeS: {vCmge, vCmgeZero}, ir.LtS: {0, vCmltZero}, ir.LeS: {0, vCmleZero},
	ir.FEq: {vFcmeq, vFcmeqZero},
	ir.FGt: {vFcmgt, vFcmgtZero}, ir.FGe: {vFcmge, vFcmgeZero}, ir.FLt: {0, vFcmltZero}, ir.FLe: {0, vFcmleZero},
}

// compareLanes makes the mask for any relation but "not equal".
func (s *selector) compareLanes(cond ir.Cond, l laneSize, x, y ir.Value) vreg {
	size := opcode(0).on(l)
	if cond.IsFloat() {
		size = opcode(0).onFloats(l)
	}
	if s.isZeroVector(x) {
		cond, x, y = cond.Swapped(), y, x
	}
	switch ops := laneComparisons[cond]; {
	case ops.withZero != 0 && s.isZeroVector(y):
		return s.packed(ops.withZero|size, s.vec(x))
	case ops.op != 0:
		return s.packed(ops.op|size, s.vec(x), s.vec(y))
	}
	return s.packed(laneComparisons[cond.Swapped()].op|size, s.vec(y), s.vec(x))
}

// beforeNot selects a comparison or a complement, less any last step that would complement it.
func (s *selector) beforeNot(in *ir.Inst) (_ vreg, complemented bool) {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	switch {
	case r.kind == vectorNot:
		return s.vec(x), true
	case r.cond == ir.Ne && s.isZeroVector(x):
		return s.anyBitIn(r.lane, y), false
	case r.cond == ir.Ne && s.isZeroVector(y):
		return s.anyBitIn(r.lane, x), false
	case r.cond == ir.Ne:
		return s.compareLanes(ir.Eq, r.lane, x, y), true
	case r.cond == ir.FNe:
		return s.compareLanes(ir.FEq, r.lane, x, y), true
	}
	return s.compareLanes(r.cond, r.lane, x, y), false
}

// anyBitIn makes the mask of the lanes that are not zero.
func (s *selector) anyBitIn(l laneSize, v ir.Value) vreg {
	if in, r := s.absorbable(v); r.kind == vectorLogic && r.op == vAnd {
		return s.packed(vCmtst.on(l), s.vec(in.Args[0]), s.vec(in.Args[1]))
	}
	return s.packed(vCmtst.on(l), s.vec(v), s.vec(v))
}

func (s *selector) maskOrComplement(in *ir.Inst) vreg {
	v, complemented := s.beforeNot(in)
	if complemented {
		return s.packed(vNot, v)
	}
	return v
}

// eitherWay returns v or its complement, whichever is cheaper.
func (s *selector) eitherWay(v ir.Value) (_ vreg, complemented bool) {
	if in, r := s.absorbable(v); r.kind == vectorNot || r.kind == vectorCompare && (r.cond == ir.Ne || r.cond == ir.FNe) {
		return s.beforeNot(in)
	}
	return s.vec(v), false
}

// vectorLogic selects vAnd, vBic, vOrr or vEor.
func (s *selector) vectorLogic(op opcode, x, y ir.Value) vreg {
	if op == vEor {
		return s.packed(op, s.vec(x), s.vec(y))
	}
	if _, isConstant := s.vectorConst(x); isConstant && op != vBic {
		x, y = y, x
	}
	if imm, ok := s.logicImmediate(op, y); ok && s.Uses(x) == 1 && s.Near(x) {
		return s.tied(imm, ir.V128, s.vec(x))
	}
	m, notM := s.eitherWay(y)
	if op == vBic {
		op, notM = vAnd, !notM
	}
	withNot := vBic
	if op == vOrr {
		withNot = vOrn
	}
	if notM {
		return s.packed(withNot, s.vec(x), m)
	}
	n, notN := s.eitherWay(x)
	if notN {
		return s.packed(withNot, m, n)
	}
	return s.packed(op, n, m)
}

// logicImmediate returns the instruction that does op with v to a register in place, if v is a constant that fits.
func (s *selector) logicImmediate(op opcode, v ir.Value) (_ opcode, ok bool) {
	c, isConstant := s.vectorConst(v)
	changed, high := halvesOf(c)
	if !isConstant || changed != high {
		return 0, false
	}
	if op == vAnd {
		changed = ^changed
	}
	imm, ok := loneByte(changed)
	if op != vOrr {
		imm |= complemented
	}
	return imm | combined, ok
}

func (s *selector) bitselectBy(set, unset, by ir.Value) vreg {
	mask, complemented := s.eitherWay(by)
	if complemented {
		set, unset = unset, set
	}
	return s.bitselect(set, unset, mask)
}

// bitselect takes the bits of one value where those of the mask are set, and elsewhere those of another.
func (s *selector) bitselect(set, unset ir.Value, mask vreg) vreg {
	switch {
	case s.isZeroVector(unset):
		return s.packed(vAnd, s.vec(set), mask)
	case s.isZeroVector(set):
		return s.packed(vBic, s.vec(unset), mask)
	}
	n, m := s.vec(set), s.vec(unset)
	s.start(formBitselect, 0)
	d := s.def(ir.V128)
	s.operand(fieldA, mask, regalloc.Use, regalloc.Tied)
	s.operand(fieldM, m, regalloc.Use, regalloc.Tied)
	s.operand(fieldN, n, regalloc.Use, regalloc.Tied)
	return d
}

// chooseLanes selects pmin or pmax.
func (s *selector) chooseLanes(r vectorRule, x, y ir.Value) vreg {
	return s.bitselect(y, x, s.compareLanes(r.cond, r.lane, x, y))
}

// maxMaskDepth bounds the search through bitwise operations for the comparisons behind a mask.
const maxMaskDepth = 3

// maskLanes returns a size of lane for which v is known to be a mask, or zero.
func (s *selector) maskLanes(v ir.Value, depth int) laneSize {
	switch in := s.Inst(v); ruleOf(in).kind {
	case vectorCompare:
		return ruleOf(in).lane
	case vectorNot, vectorLogic:
		if depth == maxMaskDepth {
			return 0
		}
		l := laneSize(wordSize)
		for _, arg := range s.Source.Args(v) {
			l = min(l, s.maskLanes(arg, depth+1))
		}
		return l
	}
	return 0
}

// isLaneTest reports whether the root may absorb v through testLanes, to find whether it is zero.
func (s *selector) isLaneTest(v ir.Value) bool {
	in, r := s.absorbable(v)
	return r.kind == vectorAnyTrue || r.kind == vectorAllTrue || r.kind == vectorBitmask && s.maskLanes(in.Args[0], 0) >= r.lane
}

// testLanes returns an integer of 64 bits, and ccEQ or ccNE for how it compares with zero if the instruction's value is not zero.
func (s *selector) testLanes(in *ir.Inst) (vreg, condition) {
	r, x := ruleOf(in), in.Args[0]
	all, l, cc := r.kind == vectorAllTrue, r.lane, ccNE
	var v vreg
	switch complemented := false; {
	case s.maskLanes(x, 0) >= l:
		// Every byte of a mask tells of its lane, and so does every word of a lane that has some.
		if v, complemented = s.eitherWay(x); complemented {
			all, cc = !all, ccEQ
		}
		l = min(s.maskLanes(x, 0), 4)
	case all && l == wordSize:
		v, all, cc = s.packed(vCmeqZero.on(l), s.vec(x)), false, ccEQ
	default:
		v = s.vec(x)
	}
	if all {
		v = s.packed(vUminv.on(l), v)
	} else {
		v = s.packed(vUmaxp.on(4), v, v)
	}
	return s.op(opFmovToInt|double|wide, ir.I64, v), cc
}

// laneFlags sets the flags, and returns the condition that holds if such a test is not zero.
func (s *selector) laneFlags(in *ir.Inst) condition {
	v, cc := s.testLanes(in)
	s.setFlags((opSubs|wide).withSmallNumber(0)|discards, v)
	return cc
}

// lanesAreFalse returns what a jump tests to find that it is zero.
func (s *selector) lanesAreFalse(in *ir.Inst) test {
	v, cc := s.testLanes(in)
	if cc == ccEQ {
		return test{isZero(wordSize).Negated(), v}
	}
	return test{isZero(wordSize), v}
}

func (s *selector) bitmask(l laneSize, x ir.Value) vreg {
	v := s.vec(x)
	if l == 1 {
		// Each step brings the signs in the upper half of a lane next to those in the lower.
		v = s.packed(vSshr.rightBy(1, 7)|unsignedLanes, v)
		for l := laneSize(2); l <= wordSize; l *= 2 {
			v = s.within(vSsra.rightBy(l, 7*int64(l/2))|unsignedLanes, v)
		}
		return s.op(vUmov.atLane(2, 0), ir.I32, s.within(vIns.atLane(1, 1).fromLane(1, wordSize), v))
	}
	if s.maskLanes(x, 0) < l {
		v = s.packed(vCmltZero.on(l), v)
	}
	var weights ir.Vector
	for i := range vectorSize / l {
		weights[i*l] = 1 << i
	}
	return s.op(opFmovToInt, ir.I32, s.packed(vAddv.on(min(l, 4)), s.packed(vAnd, v, s.constant(weights))))
}

// within makes an instruction that changes a vector by its own lanes.
func (s *selector) within(op opcode, v vreg) vreg {
	d := s.tied(op, ir.V128, v)
	s.last().fields[fieldN] = s.last().fields[fieldD]
	return d
}
