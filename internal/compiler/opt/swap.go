package opt

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// WebAssembly cannot reverse the bytes of a number, so producers spell that out in shifts and masks,
// each in its own way. This file finds it by following where every byte comes from.

// shuffle is a value made of the bytes of one other. Each byte of from has a bit for each
// of the source's bytes, and stands for the exclusive or of those. So masks and shifts apply to it as they are.
type shuffle struct {
	source ir.Value
	from   uint64
}

const (
	inOrder  = 0x8040201008040201
	reversed = 0x0102040810204080
	// maxSwapSteps is how many instructions a reversal may have.
	maxSwapSteps = 48
)

// foldByteSwap returns the reversal that an or, or an exclusive one, is, or ir.None.
func (s *simplifier) foldByteSwap(or *ir.Inst) ir.Value {
	steps := maxSwapSteps
	whole, ok := s.shuffleBy(or, &steps)
	if !ok || whole.from != reversed>>(64-or.Type.Bits()) {
		return ir.None
	}
	return s.reverse(whole.source, or.Type)
}

// swapOfPair returns a reversal of two bytes, if that is the lower half of v, an I32. Its upper half is zero.
func (s *simplifier) swapOfPair(v ir.Value) ir.Value {
	in, steps := &s.f.Insts[v], maxSwapSteps
	if in.Op != ir.OpOr || in.Type != ir.I32 || !s.usedOnce(v) {
		return ir.None
	}
	pair, ok := s.shuffleBy(in, &steps)
	if !ok || uint16(pair.from) != reversed>>48 {
		return ir.None
	}
	return s.withConst(ir.OpShrU, s.reverse(pair.source, ir.I32), 16)
}

func (s *simplifier) reverse(v ir.Value, t ir.Type) ir.Value {
	if s.f.Insts[v].Type != t {
		v = s.unary(ir.OpWrap, ir.I32, v)
	}
	return s.unary(ir.OpByteSwap, t, v)
}

// shuffleOf looks only into values that have no other use. The source has several.
func (s *simplifier) shuffleOf(v ir.Value, steps *int) shuffle {
	in := &s.f.Insts[v]
	*steps--
	if *steps > 0 && (s.usedOnce(v) || in.Op == ir.OpWrap) {
		if part, ok := s.shuffleBy(in, steps); ok {
			return part
		}
	}
	return shuffle{v, inOrder &^ (math.MaxUint64 << ((s.width(v) + 7) &^ 7))}
}

func (s *simplifier) shuffleBy(in *ir.Inst, steps *int) (shuffle, bool) {
	switch in.Op {
	case ir.OpOr, ir.OpXor:
		x, y := s.shuffleOf(in.Args[0], steps), s.shuffleOf(in.Args[1], steps)
		return shuffle{x.source, x.from ^ y.from}, x.source == y.source && (in.Op == ir.OpXor || nonZeroBytes(x.from)&nonZeroBytes(y.from) == 0)
	case ir.OpZeroExtend, ir.OpWrap: // which is what narrowing makes of a mask
		x := s.shuffleOf(in.Args[0], steps)
		return shuffle{x.source, ir.I32.Unsigned(int64(x.from))}, true
	case ir.OpAnd, ir.OpShl, ir.OpShrU, ir.OpRotr:
		c, ok := s.f.IntConst(in.Args[1])
		if !ok || in.Op == ir.OpAnd && nonZeroBytes(uint64(c)) != uint64(c) || in.Op != ir.OpAnd && c%8 != 0 {
			break
		}
		x := s.shuffleOf(in.Args[0], steps)
		return shuffle{x.source, in.Type.Unsigned(evaluate(in.Op, in.Type, int64(x.from), c))}, true
	}
	return shuffle{}, false
}

// nonZeroBytes returns all ones for each byte of n that is not zero.
func nonZeroBytes(n uint64) uint64 {
	const low, high = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	return (n&low + low | n) & high >> 7 * 0xff
}
