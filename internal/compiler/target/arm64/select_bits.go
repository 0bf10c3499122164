package arm64

import (
	"math"
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file selects logic and shifts. Many pairs of them move a field of bits, which takes one instruction.

var logicOps = [ir.NumOps]opcode{ir.OpAnd: opAnd, ir.OpOr: opOrr, ir.OpXor: opEor}

func (s *selector) logic(in *ir.Inst) vreg {
	t, op, x, y := in.Type, logicOps[in.Op].forInt(in.Type), in.Args[0], in.Args[1]
	if s.isChain(in) {
		return s.flag(s.chain(in))
	}
	if in.Op == ir.OpOr {
		if d, ok := s.merge(t, x, y); ok {
			return d
		}
		if d, ok := s.merge(t, y, x); ok {
			return d
		}
	}
	if c, ok := s.Source.IntConst(y); ok {
		if in.Op == ir.OpXor && c == -1 {
			m := s.shifted(x, true)
			return s.op(opOrr.forInt(t)|inverts|m.bits, t, s.zero(), s.use(m.v))
		}
		if f, ok := s.maskedField(t, x, c); ok && in.Op == ir.OpAnd {
			return s.op(f.movedBy(opUbfm, t), t, s.use(f.of))
		}
		// In a loop the mask is in a register for free, and then the other operand can be absorbed.
		if op, ok := op.withMask(uint64(c)); ok && (!s.inLoop() || s.forLogic(x).saves == 0) {
			return s.op(op, t, s.use(x))
		}
	}
	x, m, _ := better(x, y, s.forLogic)
	return s.op(op|m.bits, t, s.use(x), s.use(m.v))
}

// A bitField is width bits of a value, moved from one place to another, with zeros around them. One place is the bottom.
type bitField struct {
	of              ir.Value
	from, to, width int64
}

func (f bitField) movedBy(op opcode, t ir.Type) opcode {
	if f.to == 0 {
		return op.extracting(t.Size(), f.from, f.width)
	}
	return op.inserting(t.Size(), f.to, f.width)
}

func (f bitField) mask() uint64 { return (1<<f.width - 1) << f.to }

// runOf returns where the ones of a mask start and how many they are, if they are one run.
func runOf(mask uint64) (low, width int64, ok bool) {
	low, width = int64(bits.TrailingZeros64(mask)), int64(bits.OnesCount64(mask))
	return low, width, mask != 0 && mask>>low == 1<<width-1
}

// maskedField returns the field that a mask leaves of x, if x is a shift that the root may absorb.
func (s *selector) maskedField(t ir.Type, x ir.Value, mask int64) (bitField, bool) {
	low, width, isRun := runOf(t.Unsigned(mask))
	if inner, c, ok := s.withConstant(x, ir.OpShrU); ok && isRun && low == 0 {
		return bitField{inner, c, 0, min(width, t.Bits()-c)}, true
	}
	if inner, c, ok := s.withConstant(x, ir.OpShrS); ok && isRun && low == 0 && c+width <= t.Bits() {
		return bitField{inner, c, 0, width}, true
	}
	if inner, c, ok := s.withConstant(x, ir.OpShl); ok && isRun && low <= c && c < low+width {
		return bitField{inner, 0, c, low + width - c}, true
	}
	return bitField{}, false
}

// raisedField returns the field that a shift to the left makes of x, if x is a mask or an extension by zeros.
func (s *selector) raisedField(t ir.Type, x ir.Value, amount int64) (bitField, bool) {
	inner, mask, masks := s.withConstant(x, ir.OpAnd)
	if s.OnlyHere(x, ir.OpZeroExtend) {
		inner, mask, masks = s.Inst(x).Args[0], math.MaxUint32, true
	}
	low, width, isRun := runOf(t.Unsigned(mask))
	return bitField{inner, 0, amount, min(width, t.Bits()-amount)}, masks && isRun && low == 0
}

// fieldOf returns the field that v is, if the root may absorb v.
func (s *selector) fieldOf(v ir.Value) (bitField, bool) {
	t := s.TypeOf(v)
	if x, mask, ok := s.withConstant(v, ir.OpAnd); ok {
		if f, ok := s.maskedField(t, x, mask); ok {
			return f, true
		}
		low, width, isRun := runOf(t.Unsigned(mask))
		return bitField{x, 0, 0, width}, isRun && low == 0
	}
	if x, c, ok := s.withConstant(v, ir.OpShl); ok {
		if f, ok := s.raisedField(t, x, c); ok {
			return f, true
		}
		return bitField{x, 0, c, t.Bits() - c}, true
	}
	x, c, ok := s.withConstant(v, ir.OpShrU)
	return bitField{x, c, 0, t.Bits() - c}, ok
}

// merge selects the union of x and y, if y fills just the gap that x leaves.
func (s *selector) merge(t ir.Type, x, y ir.Value) (_ vreg, ok bool) {
	f, isField := s.fieldOf(y)
	if !isField {
		return regalloc.NoVReg, false
	}
	if rest, mask, ok := s.withConstant(x, ir.OpAnd); ok && t.Unsigned(^mask) == f.mask() {
		return s.tied(f.movedBy(opBfm, t), t, s.use(rest), s.use(f.of)), true
	}
	if upper, c, ok := s.withConstant(x, ir.OpShl); ok && f.to == 0 && f.width == c && f.from == t.Bits()-c {
		return s.op(opExtr.bitField(t.Size(), 0, f.from), t, s.use(upper), s.use(f.of)), true
	}
	return regalloc.NoVReg, false
}

func (s *selector) shift(in *ir.Inst) vreg {
	t, x, y := in.Type, in.Args[0], in.Args[1]
	if c, ok := s.Source.IntConst(y); ok {
		op := in.Op
		if op == ir.OpRotl {
			op, c = ir.OpRotr, -c
		}
		return s.shiftByConstant(op, t, x, c&(t.Bits()-1))
	}
	if count := s.Inst(y); count.Op == ir.OpZeroExtend {
		y = count.Args[0]
	}
	count := s.use(y)
	if in.Op == ir.OpRotl {
		count = s.op(opSub, ir.I32, s.zero(), count)
	}
	return s.op(shifts[in.Op].byRegister.forInt(t), t, s.use(x), count)
}

func (s *selector) shiftByConstant(op ir.Op, t ir.Type, x ir.Value, c int64) vreg {
	size := t.Size()
	switch op {
	case ir.OpRotr:
		return s.op(opExtr.bitField(size, 0, c), t, s.use(x), s.use(x))
	case ir.OpShl:
		if f, ok := s.raisedField(t, x, c); ok {
			return s.op(f.movedBy(opUbfm, t), t, s.use(f.of))
		}
		if inner, ext, ok := s.extended(x); ok && ext >= signedExtension {
			return s.op(opSbfm.inserting(size, c, min(8<<(ext-signedExtension), t.Bits()-c)), t, s.use(inner))
		}
	default:
		move := opUbfm
		if op == ir.OpShrS {
			move = opSbfm
		}
		if inner, left, ok := s.withConstant(x, ir.OpShl); ok {
			return s.op(move.bitField(size, c-left, t.Bits()-1-left), t, s.use(inner))
		}
		inner, mask, masks := s.withConstant(x, ir.OpAnd)
		if low, width, ok := runOf(t.Unsigned(mask) >> c); masks && ok && low == 0 && op == ir.OpShrU {
			return s.op(opUbfm.extracting(size, c, width), t, s.use(inner))
		}
	}
	return s.op(shiftBy(shifts[op].shift, size, c), t, s.use(x))
}
