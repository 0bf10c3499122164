package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// A term is a value that one instruction can both compute and add to another, or subtract from it.
type term struct {
	// plus and minus are those instructions, or zero.
	plus, minus opcode
	n, m        ir.Value
	// accumulates is set if they overwrite the other value, and do not take it as their first source.
	accumulates bool
}

// termOf returns the most that a sum in lanes of size l can absorb of v.
func (s *selector) termOf(v ir.Value, l laneSize) term {
	in, r := s.absorbable(v)
	x, y := in.Args[0], in.Args[1]
	switch {
	case r.kind == vectorExtend && 2*r.lane == l:
		half := s.halfFor(r, x)
		return term{plus: vSaddw.on(r.lane) | half.how, minus: vSsubw.on(r.lane) | half.how, n: half.v}
	case r.kind == vectorPairwise && 2*r.lane == l:
		return term{plus: vSadalp.on(r.lane) | r.op, n: x, accumulates: true}
	case r.kind == vectorShift && r.lane == l && r.op != vShl:
		if count := s.shiftCount(y, l); count > 0 {
			return term{plus: vSsra.rightBy(l, count) | r.op&unsignedLanes, n: x, accumulates: true}
		}
	case r.kind == vectorMul && r.lane == l, r.kind == vectorExtendMul && 2*r.lane == l:
		if p := s.productOf(in); p.alone != 0 {
			return p.term
		}
	}
	return term{}
}

// addLanes selects an addition or a subtraction.
func (s *selector) addLanes(r vectorRule, x, y ir.Value) vreg {
	adds := r.op == vAdd
	if n, m, how := s.bothExtended(r.lane, x, y); n != ir.None {
		if adds {
			return s.packed(vSaddl|how, s.vec(n), s.vec(m))
		}
		return s.packed(vSsubl|how, s.vec(n), s.vec(m))
	}
	t := s.termOf(y, r.lane)
	op := t.minus
	if adds {
		if other := s.termOf(x, r.lane); other.plus != 0 && t.plus == 0 {
			x, t = y, other
		}
		op = t.plus
	}
	switch {
	case op == 0:
		return s.packed(r.op.on(r.lane), s.vec(x), s.vec(y))
	case !t.accumulates:
		return s.packed(op, s.vec(x), s.vec(t.n))
	case t.m == ir.None:
		return s.tied(op, ir.V128, s.vec(x), s.vec(t.n))
	}
	return s.tied(op, ir.V128, s.vec(x), s.vec(t.n), s.vec(t.m))
}

// A product is a term that an instruction can also compute alone.
type product struct {
	term
	alone opcode
}

// productOf returns the instructions for a multiplication of integers. There are none for lanes of 64 bits.
func (s *selector) productOf(in *ir.Inst) product {
	r := ruleOf(in)
	x, y := s.factors(in)
	with := func(bits, alone, plus, minus opcode, n, m ir.Value) product {
		return product{term{plus | bits, minus | bits, n, m, true}, alone | bits}
	}
	if r.kind == vectorExtendMul {
		return with(r.op.on(r.lane), vSmull, vSmlal, vSmlsl, x, y)
	}
	if n, m, how := s.bothExtended(r.lane, x, y); n != ir.None {
		return with(how, vSmull, vSmlal, vSmlsl, n, m)
	}
	if from, ok := s.laneFactor(y, r); ok {
		return with(opcode(0).byLane(r.lane, from.index), vMulByLane, vMlaByLane, vMlsByLane, x, from.v)
	}
	if r.lane == wordSize {
		return product{}
	}
	return with(opcode(0).on(r.lane), vMul, vMla, vMls, x, y)
}

func (s *selector) multiplyLanes(in *ir.Inst) vreg {
	if p := s.productOf(in); p.alone != 0 {
		return s.packed(p.alone, s.vec(p.n), s.vec(p.m))
	}
	// Of the four products of halves, that of the lower ones counts whole, and the two across count 32 bits up.
	x, y := s.vec(in.Args[0]), s.vec(in.Args[1])
	across := s.packed(vMul.on(4), s.packed(vRev64.on(4), y), x)
	upper := s.packed(vShl.leftBy(8, 32), s.packed(vSaddlp.on(4)|unsignedLanes, across))
	return s.tied(vSmlal.on(4)|unsignedLanes, ir.V128, upper, s.packed(vXtn.on(4), x), s.packed(vXtn.on(4), y))
}

func (s *selector) multiplyFloats(in *ir.Inst) vreg {
	r := ruleOf(in)
	x, y := s.factors(in)
	if from, ok := s.laneFactor(y, r); ok {
		return s.packed(vFmulByLane.byLane(r.lane, from.index), s.vec(x), s.whole(from.v))
	}
	return s.packed(vFmul.onFloats(r.lane), s.vec(x), s.vec(y))
}

// factors orders the operands of a multiplication so that the second is a laneFactor, if either is.
func (s *selector) factors(in *ir.Inst) (x, y ir.Value) {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	if _, isRepeated := s.repeatedLane(x, r); !s.isSplatFactor(y, r) && (isRepeated || s.isSplatFactor(x, r)) {
		return y, x
	}
	return x, y
}

// takesLane reports whether a multiplication has a form whose second factor is one lane. That for halfwords
// is left out, since it reaches only half of the registers.
func (r vectorRule) takesLane() bool {
	return r.kind == vectorFloatMul || r.kind == vectorMul && r.lane == 4
}

// isSplatFactor reports whether a multiplication needs only the first lane of v.
func (s *selector) isSplatFactor(v ir.Value, r vectorRule) bool {
	in := s.Inst(v)
	of := ruleOf(in)
	return r.takesLane() && of.kind == vectorSplat && of.lane == r.lane && s.Inst(in.Args[0]).Op != ir.OpConst
}

// repeatedLane returns the lane that a factor repeats, if it is a shuffle that does so.
func (s *selector) repeatedLane(v ir.Value, r vectorRule) (_ lane, ok bool) {
	sh, ok := s.shuffleOf(v)
	if !ok || !r.takesLane() {
		return lane{}, false
	}
	index := sh.pattern[0].index() / uint8(r.lane)
	m, ok := sh.follows(repeating(r.lane, index))
	return lane{sh.operand(m.first), index}, ok && m.first != fromZero
}

// laneFactor returns a lane that a multiplication can take in place of v.
func (s *selector) laneFactor(v ir.Value, r vectorRule) (_ lane, ok bool) {
	if !s.isSplatFactor(v, r) {
		from, ok := s.repeatedLane(v, r)
		return from, ok && s.Near(v)
	}
	x := s.Inst(v).Args[0]
	// A load that only the splat uses is better left for that to make.
	if from, ok := s.laneOf(x, r.lane); ok && s.Near(v) && !s.OnlyHere(x, ir.OpLoad) {
		return from, true
	}
	return lane{v, 0}, true
}

// shiftCount returns the count of a shift of lanes if it is a constant, and otherwise -1.
func (s *selector) shiftCount(v ir.Value, l laneSize) int64 {
	if c, ok := s.Source.IntConst(v); ok {
		return c & (l.bits() - 1)
	}
	return -1
}

func (s *selector) shiftLanes(r vectorRule, x, y ir.Value) vreg {
	l := r.lane
	count := s.shiftCount(y, l)
	switch in, inner := s.absorbable(x); {
	case count < 0:
		return s.packed(vSshl.on(l)|r.op&unsignedLanes, s.vec(x), s.shiftCounts(r, y))
	case count == 0:
		return s.vec(x)
	case r.op != vShl:
		return s.packed(r.op.rightBy(l, count), s.vec(x))
	case inner.kind == vectorExtend && 2*inner.lane == l && count < inner.lane.bits():
		return s.extend(inner, in.Args[0], count)
	}
	return s.packed(vShl.leftBy(l, count), s.vec(x))
}

// shiftCounts returns the vector by which to shift. Only the lowest byte of a lane counts, and a negative one shifts right.
func (s *selector) shiftCounts(r vectorRule, count ir.Value) vreg {
	and, _ := opAnd.withMask(uint64(r.lane.bits() - 1))
	n := s.op(and, ir.I32, s.use(count))
	if r.op != vShl {
		n = s.op(opSub, ir.I32, s.zero(), n)
	}
	return s.packed(vDupInteger.atLane(1, 0), n)
}
