package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// selector covers the instructions that package lower leaves to a target.
type selector struct {
	lower.Selector
	convention *lower.Convention
	nest       *layout.Nest
	insts      []inst // by lower.Detail
	// located has the located constants that were asked for last, so that neighbours share a register.
	located [16]vreg
	newest  int
	vectors vectorState
}

func (s *selector) run(f *ir.Func, l *layout.Layout, nest *layout.Nest, out *lower.Func) {
	s.nest, s.insts, s.located = nest, append(s.insts[:0], inst{form: formShared}), [len(s.located)]vreg{}
	s.vectors.reset()
	s.Run(s, s.convention, f, l, out)
}

// SelectBlock implements lower.Machine.
func (s *selector) SelectBlock() {
	for in := s.Next(); in != nil; in = s.Next() {
		if in.Type != ir.Void {
			s.Bind(s.value(in))
		} else {
			s.effect(in)
		}
	}
}

// value selects an instruction that has a value, and returns the vreg that it ends up in.
func (s *selector) value(in *ir.Inst) vreg {
	if in.IsAtomic() {
		return s.atomic(in)
	}
	switch in.Op {
	case ir.OpLoad, ir.OpLoadContext, ir.OpLoadNative, ir.OpLoadCell:
		return s.load(in)
	case ir.OpLocate:
		return s.locate(in.Args[0])
	case ir.OpUnlocate:
		return s.op(opSub.with(baseReg, atM), ir.I32, s.Reg(in.Args[0]))
	case ir.OpCompare:
		return s.flag(s.compare(in))
	case ir.OpSelect:
		return s.choose(in)
	case ir.OpCheckIndex:
		return s.checkIndex(in)
	case ir.OpCheckBounds:
		return s.checkBounds(in)
	case ir.OpWrap, ir.OpZeroExtend, ir.OpSignExtend:
		return s.resize(in)
	case ir.OpBitcast, ir.OpConvert, ir.OpTrunc, ir.OpFResize:
		return s.convert(in)
	case ir.OpStackPointer:
		return s.formed(formStackPointer, 0, ir.I64)
	case ir.OpClock:
		return s.op(opReadCounter, ir.I64)
	case ir.OpVector:
		return s.vector(in)
	}
	if in.Type.InVectorRegister() {
		return s.float(in)
	}
	return s.integer(in)
}

// effect selects an instruction that has no value.
func (s *selector) effect(in *ir.Inst) {
	switch in.Op {
	case ir.OpCheckBounds:
		s.checkBounds(in)
	case ir.OpFence:
		s.start(formPlain, opBarrier)
	case ir.OpTrapIf:
		s.trapIf(s.test(in.Args[0]), in.Trap())
	case ir.OpBranch:
		s.jump(formBranch, s.test(in.Args[0])).Kind = lower.Branch
	case ir.OpSwitch:
		index := s.use(in.Args[0])
		jump := s.start(formSwitch, 0)
		jump.Kind, jump.Imm = lower.Switch, in.Imm
		s.operand(fieldN, index, regalloc.Use, 0)
	default:
		s.store(in)
	}
}

// whole asks for all the bits of a value in a register.
func (s *selector) whole(v ir.Value) vreg {
	switch in := s.Inst(v); {
	case in.Op == ir.OpConst:
		return s.hoisted(in.Type, s.Reg(v))
	case in.Op == ir.OpZeroExtend && (s.Uses(v) == 1 || s.Uses(in.Args[0]) > 1):
		return s.whole(in.Args[0])
	}
	return s.Reg(v)
}

// use is like whole, for an instruction that ignores the upper half of a 32-bit operand, or the lanes after a float.
func (s *selector) use(v ir.Value) vreg {
	if in := s.Inst(v); in.Op == ir.OpWrap || isFirstFloat(in) && s.Near(v) {
		v = in.Args[0]
	}
	return s.whole(v)
}

func (s *selector) hoisted(t ir.Type, constant vreg) vreg {
	if s.isZeroReg(constant) {
		return constant
	}
	return s.Hoist(s.nest, t, constant)
}

// number returns a register for a constant that the IR does not have.
func (s *selector) number(t ir.Type, bits uint64) vreg { return s.hoisted(t, s.Scalar(t, bits)) }

func (s *selector) zero() vreg { return s.Scalar(ir.I64, 0) }

// inLoop reports whether a constant would be made once for many runs of the root.
func (s *selector) inLoop() bool {
	_, ok := s.nest.Ahead(s.Block())
	return ok
}

// withConstant returns x and c if v is op(x, c), and the root may absorb it.
func (s *selector) withConstant(v ir.Value, op ir.Op) (x ir.Value, c int64, ok bool) {
	if !s.OnlyHere(v, op) {
		return ir.None, 0, false
	}
	in := s.Inst(v)
	c, ok = s.Source.IntConst(in.Args[1])
	if shifts[op].byRegister != 0 {
		c &= in.Type.Bits() - 1 // A count that turned constant late has not been folded.
	}
	return in.Args[0], c, ok
}

func (s *selector) isConstant(v ir.Value, want int64) bool {
	c, ok := s.Source.IntConst(v)
	return ok && c == want
}
