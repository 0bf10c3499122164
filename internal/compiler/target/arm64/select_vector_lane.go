package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// A lane is a part of a value that is in a vector register. A float is the first lane of its own.
type lane struct {
	v     ir.Value
	index uint8
}

// laneOf returns the lane of size l that has the first bytes of a scalar, if the root can read one.
func (s *selector) laneOf(v ir.Value, l laneSize) (_ lane, ok bool) {
	in := s.Inst(v)
	if s.OnlyHere(v, ir.OpBitcast) && s.Inst(in.Args[0]).Op != ir.OpBitcast {
		if from, ok := s.laneOf(in.Args[0], l); ok {
			return from, true
		}
	}
	if r := ruleOf(in); r.kind == vectorExtract && r.lane >= l && s.Near(v) {
		return s.beforeShuffle(lane{in.Args[0], in.Aux * uint8(r.lane/l)}, l), true
	}
	return lane{v, 0}, in.Type.InVectorRegister()
}

// beforeShuffle returns where a lane was, if a shuffle that is near has only moved it.
func (s *selector) beforeShuffle(at lane, l laneSize) lane {
	if sh, ok := s.shuffleOf(at.v); ok && s.Near(at.v) {
		if from, index, ok := sh.lane(l, at.index); ok && from != fromZero {
			return lane{sh.operand(from), index}
		}
	}
	return at
}

// isFirstFloat reports whether an instruction extracts the lane that scalar instructions can read in place.
func isFirstFloat(in *ir.Inst) bool { return in.Aux == 0 && ruleOf(in).op == vDupScalar }

// isLoadOf reports whether the root can load a lane of size l, in place of taking v.
func (s *selector) isLoadOf(v ir.Value, l laneSize) bool {
	return s.Inst(v).Op == ir.OpLoad && s.LoadSize(v) == uint8(l)
}

func (s *selector) splat(l laneSize, x ir.Value) vreg {
	if c, ok := s.vectorConst(s.Root); ok {
		return s.constant(c)
	}
	onlyFirst := s.wanted()&^bytesOfLane(l, 0) == 0
	from, inLane := s.laneOf(x, l)
	switch {
	case s.isLoadOf(x, l) && onlyFirst:
		return s.loadFrom(loadOf(true, uint8(l)), ir.V128, s.absorb(x))
	case s.isLoadOf(x, l):
		at := s.absorb(x)
		s.start(formLane, vLd1r|l.log2()<<10)
		d := s.def(ir.V128)
		s.addressOperands(at)
		return d
	case inLane && onlyFirst && from.index == 0:
		return s.whole(from.v)
	case inLane:
		return s.packed(vDup.atLane(l, from.index), s.whole(from.v))
	case onlyFirst:
		return s.packed(opFmovFromInt.forFloat(uint8(l)).sized(uint8(l)), s.use(x))
	}
	return s.packed(vDupInteger.atLane(l, 0), s.use(x))
}

func (s *selector) extractLane(in *ir.Inst) vreg {
	r := ruleOf(in)
	from := s.beforeShuffle(lane{in.Args[0], in.Aux}, r.lane)
	if r.op == vDupScalar && from.index == 0 {
		return s.vec(from.v)
	}
	return s.op(r.op.atLane(r.lane, from.index), in.Type, s.vec(from.v))
}

func (s *selector) replaceLane(l laneSize, index uint8, x, y ir.Value) vreg {
	from, inLane := s.laneOf(y, l)
	switch in := s.Inst(y); {
	case s.isLoadOf(y, l):
		at := s.absorb(y)
		d := s.tied(vLd1.accessingLane(l, index), ir.V128, s.vec(x))
		s.last().form = formLane
		s.addressOperands(at)
		return d
	case in.Op == ir.OpConst && in.Imm == 0:
		return s.tied(vInsInteger.atLane(l, index), ir.V128, s.vec(x), s.zero())
	case inLane:
		return s.insert(l, s.vec(x), index, s.whole(from.v), from.index)
	}
	return s.tied(vInsInteger.atLane(l, index), ir.V128, s.vec(x), s.use(y))
}

// insert replaces a lane of one vector with a lane of another, or of the same.
func (s *selector) insert(l laneSize, into vreg, to uint8, from vreg, index uint8) vreg {
	op := vIns.atLane(l, to).fromLane(l, index)
	if into == from {
		return s.within(op, into)
	}
	return s.tied(op, ir.V128, into, from)
}

// storeLane stores the first bytes of v straight from a vector, and reports whether it could.
func (s *selector) storeLane(to address, v ir.Value, size uint8) bool {
	l := laneSize(size)
	if ruleOf(s.Inst(v)).kind != vectorExtract {
		return false
	}
	switch from, ok := s.laneOf(v, l); {
	case !ok || from.v == v:
		return false
	case from.index == 0:
		s.storeFrom(storeOf(true, size), s.whole(from.v), to)
	case s.Uses(v) == 1 && (to.space == noSpace || to.space == inLinear):
		vector := s.whole(from.v)
		s.start(formLane, vSt1.accessingLane(l, from.index))
		s.operand(fieldD, vector, regalloc.Use, 0)
		s.addressOperands(to)
	default:
		return false
	}
	return true
}
