package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// vectorState is what the selection of SIMD keeps for one function.
type vectorState struct {
	// demands has, by value, the bytes that matter. It is empty until wanted is first called.
	demands []byteSet
	// constants has those that were made last, so that neighbours share a register.
	constants [8]vreg
	newest    int
}

func (v *vectorState) reset() { *v = vectorState{demands: v.demands[:0]} }

// vector selects a SIMD instruction.
func (s *selector) vector(in *ir.Inst) vreg {
	r, x, y := ruleOf(in), in.Args[0], in.Args[1]
	switch r.kind {
	case vectorUnary:
		return s.packed(r.op.on(r.lane), s.vec(x))
	case vectorBinary:
		return s.packed(r.op.on(r.lane), s.vec(x), s.vec(y))
	case vectorFloatUnary, vectorRound:
		return s.packed(r.op.onFloats(r.lane), s.vec(x))
	case vectorFloatBinary:
		return s.packed(r.op.onFloats(r.lane), s.vec(x), s.vec(y))
	case vectorAdd:
		return s.addLanes(r, x, y)
	case vectorMul, vectorExtendMul:
		return s.multiplyLanes(in)
	case vectorFloatMul:
		return s.multiplyFloats(in)
	case vectorShift:
		return s.shiftLanes(r, x, y)
	case vectorChoose:
		return s.chooseLanes(r, x, y)
	case vectorCompare, vectorNot:
		return s.maskOrComplement(in)
	case vectorLogic:
		return s.vectorLogic(r.op, x, y)
	case vectorBitselect:
		return s.bitselectBy(x, y, in.Args[2])
	case vectorExtend, vectorConvertLow, vectorPromote, vectorPairwise, vectorDot:
		return s.widen(r, x, y)
	case vectorNarrow:
		return s.narrow(r, x, y)
	case vectorTruncate:
		return s.truncateLanes(r, x)
	case vectorDemote:
		return s.packed(vFcvtn, s.vec(x))
	case vectorAnyTrue, vectorAllTrue:
		return s.flag(s.laneFlags(in))
	case vectorBitmask:
		return s.bitmask(r.lane, x)
	case vectorSplat:
		return s.splat(r.lane, x)
	case vectorExtract:
		return s.extractLane(in)
	case vectorReplace:
		return s.replaceLane(r.lane, in.Aux, x, y)
	case vectorShuffle:
		return s.rearrange(x, y)
	}
	panic("no selection for " + in.VectorOp().String())
}

// ruleOf returns the rule of any instruction, SIMD or not.
func ruleOf(in *ir.Inst) vectorRule {
	if in.Op != ir.OpVector {
		return vectorRule{kind: notVector}
	}
	return vectorRules[in.VectorOp()]
}

// absorbable returns v and its rule, if the root may absorb it.
func (s *selector) absorbable(v ir.Value) (*ir.Inst, vectorRule) {
	if !s.OnlyHere(v, ir.OpVector) {
		return s.Inst(v), vectorRule{kind: notVector}
	}
	return s.Inst(v), ruleOf(s.Inst(v))
}

// packed makes an instruction whose result is a vector.
func (s *selector) packed(op opcode, sources ...vreg) vreg { return s.op(op, ir.V128, sources...) }

// vec asks for a vector in a register.
func (s *selector) vec(v ir.Value) vreg {
	if c, ok := s.vectorConst(v); ok && s.Inst(v).Op != ir.OpConst {
		return s.constant(c)
	}
	return s.whole(v)
}

// vectorConst returns the bytes of a vector, if it is a constant or the splat of one.
func (s *selector) vectorConst(v ir.Value) (_ ir.Vector, ok bool) {
	in := s.Inst(v)
	if r := ruleOf(in); r.kind == vectorSplat && s.Inst(in.Args[0]).Op == ir.OpConst {
		return each(r.lane, uint64(s.Inst(in.Args[0]).Imm)), true
	}
	if in.Op != ir.OpConst || in.Type != ir.V128 {
		return ir.Vector{}, false
	}
	return s.Source.Vector(v), true
}

func (s *selector) isVectorConst(v ir.Value, want ir.Vector) bool {
	c, ok := s.vectorConst(v)
	return ok && c == want
}

func (s *selector) isZeroVector(v ir.Value) bool { return s.isVectorConst(v, ir.Vector{}) }

// each returns the vector that has the given bits in each lane.
func each(l laneSize, bits uint64) (c ir.Vector) {
	for i := range c {
		c[i] = byte(bits >> (8 * (i & int(l-1))))
	}
	return c
}

// constant returns a register for a vector that the IR does not have.
func (s *selector) constant(c ir.Vector) vreg {
	state := &s.vectors
	for _, v := range state.constants {
		if v != regalloc.NoVReg && s.Out.Constants[v] == c {
			return s.hoisted(ir.V128, v)
		}
	}
	state.newest = (state.newest + 1) % len(state.constants)
	state.constants[state.newest] = s.Constant(ir.V128, c)
	return s.hoisted(ir.V128, state.constants[state.newest])
}
