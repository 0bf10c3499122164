package opt

import (
	"cmp"
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// The rules in this file compute in 32 bits what the module computes in 64 and then cuts down. Go
// does so for every address and every condition.

// width returns a number of low bits above which v is zero, from a look at its own instruction.
func (s *simplifier) width(v ir.Value) int64 {
	in := &s.f.Insts[v]
	switch in.Op {
	case ir.OpConst:
		return int64(bits.Len64(in.Type.Unsigned(in.Imm)))
	case ir.OpCompare:
		return 1
	case ir.OpZeroExtend:
		return s.width(in.Args[0])
	case ir.OpLoad:
		if in.Flags&ir.Signed == 0 {
			return 8 * int64(in.Aux)
		}
	case ir.OpAnd:
		if _, ok := s.f.IntConst(in.Args[1]); ok {
			return s.width(in.Args[1])
		}
	case ir.OpShrU:
		if c, ok := s.f.IntConst(in.Args[1]); ok {
			return in.Type.Bits() - c
		}
	}
	return in.Type.Bits()
}

// lowBits returns a value, of any integer type, whose lowest n bits are those of v.
func (s *simplifier) lowBits(v ir.Value, n int64) ir.Value {
	for {
		in := &s.f.Insts[v]
		_, mask, masks := s.constantOperand(v, ir.OpAnd)
		switch {
		case in.Op == ir.OpWrap, in.Op == ir.OpZeroExtend && n <= 32,
			in.Op == ir.OpSignExtend && n <= 8*int64(in.Aux),
			masks && n <= int64(bits.TrailingZeros64(^uint64(mask))):
			if !s.usedOnce(v) {
				return v
			}
			v = in.Args[0]
		case n == 16:
			return cmp.Or(s.swapOfPair(v), v)
		default:
			return v
		}
	}
}

func (s *simplifier) foldWrap(x ir.Value) ir.Value {
	switch in := &s.f.Insts[x]; in.Op {
	case ir.OpConst:
		return s.f.Const(ir.I32, in.Imm)
	case ir.OpZeroExtend:
		return in.Args[0]
	case ir.OpSignExtend:
		if s.f.Insts[in.Args[0]].Type == ir.I32 && in.Aux == 4 {
			return in.Args[0]
		}
	case ir.OpLoad:
		if in.Aux <= 4 && in.Flags&^ir.Safe == 0 && s.usedOnce(x) {
			return s.narrowLoad(x)
		}
	case ir.OpShl:
		if c, ok := s.f.IntConst(in.Args[1]); ok && c < 32 && s.usedOnce(x) {
			return s.withConst(in.Op, s.wrapOperand(in.Args[0]), c)
		}
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor:
		if s.usedOnce(x) || s.isNarrow(in.Args[0]) && s.isNarrow(in.Args[1]) {
			return s.binary(in.Op, s.wrapOperand(in.Args[0]), s.wrapOperand(in.Args[1]))
		}
	}
	return ir.None
}

// narrowLoad puts an I32 in the place of a load that was just made, which becomes its extension, and returns that.
func (s *simplifier) narrowLoad(x ir.Value) ir.Value {
	f := s.f
	insts := f.Blocks[s.block].Insts
	if len(insts) == 0 || insts[len(insts)-1] != x {
		return ir.None
	}
	load := f.Insts[x]
	load.Type = ir.I32
	narrow := f.NewValue(load)
	f.Insts[x] = ir.Inst{Op: ir.OpZeroExtend, Type: ir.I64, Args: [3]ir.Value{narrow}, Origin: load.Origin}
	f.Blocks[s.block].Insts = append(insts[:len(insts)-1], narrow, x)
	return narrow
}

// maxNarrowDepth bounds how far one wrap is pushed down an expression.
const maxNarrowDepth = 8

func (s *simplifier) wrapOperand(x ir.Value) ir.Value {
	if s.narrowDepth == maxNarrowDepth && !s.isNarrow(x) {
		return s.f.Append(s.block, ir.Inst{Op: ir.OpWrap, Type: ir.I32, Args: [3]ir.Value{x}, Origin: s.f.Insts[s.visiting].Origin})
	}
	s.narrowDepth++
	v := s.unary(ir.OpWrap, ir.I32, x)
	s.narrowDepth--
	return v
}

// isNarrow reports whether wrapping v costs nothing.
func (s *simplifier) isNarrow(v ir.Value) bool {
	op := s.f.Insts[v].Op
	return op == ir.OpConst || op == ir.OpZeroExtend
}

func (s *simplifier) foldConversion(in *ir.Inst) ir.Value {
	x := &s.f.Insts[in.Args[0]]
	switch {
	case x.Op == ir.OpConst && in.Op == ir.OpSignExtend:
		dropped := 64 - 8*in.Aux
		return s.f.Const(in.Type, x.Imm<<dropped>>dropped)
	case x.Op == ir.OpConst:
		return s.f.Const(in.Type, int64(x.Type.Unsigned(x.Imm)))
	case in.Op == ir.OpZeroExtend && x.Op == ir.OpWrap && s.width(x.Args[0]) <= 32:
		return x.Args[0]
	case in.Op == ir.OpSignExtend:
		if whole, c, ok := s.constantOperand(in.Args[0], ir.OpShrU); ok && x.Type == in.Type && c+8*int64(in.Aux) == in.Type.Bits() && s.usedOnce(in.Args[0]) {
			return s.withConst(ir.OpShrS, whole, c)
		}
		if low := s.lowBits(in.Args[0], 8*int64(in.Aux)); low != in.Args[0] {
			return s.signExtend(in.Type, in.Aux, low)
		}
	}
	return ir.None
}

// narrowCompare compares two zero-extended values without extending them.
func (s *simplifier) narrowCompare(cond ir.Cond, x, y ir.Value) ir.Value {
	if s.f.Insts[x].Op != ir.OpZeroExtend || !s.isNarrow(y) || s.width(y) > 32 {
		return ir.None
	}
	return s.compare(cond.Unsigned(), s.wrapOperand(x), s.wrapOperand(y))
}
