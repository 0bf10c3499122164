package arm64

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// A shuffle is a pattern with its operands.
type shuffle struct {
	pattern
	operands [2]ir.Value
}

// operand returns the value that a source is, or ir.None.
func (sh *shuffle) operand(source pick) ir.Value {
	if source >= fromZero {
		return ir.None
	}
	return sh.operands[source/vectorSize]
}

// shuffleOf returns v if it is a shuffle, or a swizzle by a constant.
func (s *selector) shuffleOf(v ir.Value) (sh shuffle, ok bool) {
	in := s.Inst(v)
	if ruleOf(in).kind != vectorShuffle {
		return sh, false
	}
	x, y := in.Args[0], in.Args[1]
	indexes, beyond := in.Args[2], fromZero
	if in.VectorOp() == wasm.OpI8x16Swizzle {
		indexes, beyond = y, fromSecond
	}
	c, ok := s.vectorConst(indexes)
	zeros := [...]bool{s.isZeroVector(x), s.isZeroVector(y)}
	for i, b := range c {
		switch b := pick(b); {
		case b >= beyond || zeros[b/vectorSize]:
			sh.pattern[i] = fromZero
		case x == y:
			sh.pattern[i] = b % vectorSize
		default:
			sh.pattern[i] = b
		}
	}
	sh.operands = [...]ir.Value{x, y}
	return sh, ok
}

// composed returns one shuffle for the root and those that it may absorb, if they take from two values at most.
func (s *selector) composed(outer *shuffle) (sh shuffle, ok bool) {
	var inners [2]shuffle
	var absorbs [2]bool
	for i, v := range outer.operands {
		if s.OnlyHere(v, ir.OpVector) {
			inners[i], absorbs[i] = s.shuffleOf(v)
		}
	}
	for i, b := range outer.pattern {
		v := outer.operand(b)
		if v != ir.None && absorbs[b/vectorSize] {
			inner := &inners[b/vectorSize]
			b = inner.pattern[b.index()]
			v = inner.operand(b)
		}
		if v != ir.None {
			at := slices.IndexFunc(sh.operands[:], func(w ir.Value) bool { return w == v || w == ir.None })
			if at < 0 {
				return sh, false
			}
			sh.operands[at], b = v, pick(at*vectorSize)+b%vectorSize
		}
		sh.pattern[i] = b
	}
	return sh, absorbs[0] || absorbs[1]
}

// rearrange selects a shuffle or a swizzle. A table comes last, since it takes two instructions to load, and 16 bytes.
func (s *selector) rearrange(x, y ir.Value) vreg {
	sh, ok := s.shuffleOf(s.Root)
	if !ok {
		return s.packed(vTbl, s.vec(x), s.vec(y))
	}
	sh.pattern = sh.only(s.wanted())
	if both, ok := s.composed(&sh); ok {
		if m, ok := both.inOneMove(); ok {
			return s.makeMove(&both, m)
		}
	}
	if m, ok := sh.inOneMove(); ok {
		return s.makeMove(&sh, m)
	}
	if d, ok := s.withInsertion(&sh, 1, pattern.inNoMove); ok {
		return d
	}
	if d, ok := s.blend(&sh); ok {
		return d
	}
	// In a loop, the table for one operand is at hand.
	if !s.inLoop() || sh.reads(fromFirst) != 0 && sh.reads(fromSecond) != 0 {
		if d, ok := s.withInsertion(&sh, 4, pattern.inOneMove); ok {
			return d
		}
	}
	return s.lookUp(&sh)
}

func (s *selector) sourceOf(sh *shuffle, source pick) vreg {
	if source == fromZero {
		return s.constant(ir.Vector{})
	}
	return s.vec(sh.operand(source))
}

func (s *selector) makeMove(sh *shuffle, m move) vreg {
	first := s.sourceOf(sh, m.first)
	switch {
	case m.op == 0:
		return first
	case m.binary:
		return s.packed(m.op, first, s.sourceOf(sh, m.second))
	}
	return s.packed(m.op, first)
}

// withInsertion selects a shuffle if find has a move for all of it but one lane, of at least the given size.
func (s *selector) withInsertion(sh *shuffle, least laneSize, find func(pattern) (move, bool)) (_ vreg, ok bool) {
	for l := laneSize(wordSize); l >= least; l /= 2 {
		for at := range uint8(vectorSize / l) {
			source, index, whole := sh.lane(l, at)
			if !whole {
				continue
			}
			switch m, ok := find(sh.only(^bytesOfLane(l, at))); {
			case !ok:
			case source == fromZero:
				return s.tied(vInsInteger.atLane(l, at), ir.V128, s.makeMove(sh, m), s.zero()), true
			default:
				return s.insert(l, s.makeMove(sh, m), at, s.sourceOf(sh, source), index), true
			}
		}
	}
	return regalloc.NoVReg, false
}

// blend selects a shuffle if it leaves every byte in its place.
func (s *selector) blend(sh *shuffle) (_ vreg, ok bool) {
	_, kept := sh.firstMoved()
	var mask ir.Vector
	for i, b := range sh.pattern {
		if b < fromZero && int(b.index()) != i {
			return regalloc.NoVReg, false
		}
		if b == fromAnywhere {
			b = sh.pattern[i^wordSize] // A mask whose halves are equal takes one instruction.
		}
		if b.source() == kept.source() {
			mask[i] = math.MaxUint8
		}
	}
	if other := kept.source() ^ fromSecond; sh.reads(other) != 0 {
		return s.bitselect(sh.operand(kept), sh.operand(other), s.constant(mask)), true
	}
	return s.packed(vAnd, s.vec(sh.operand(kept)), s.constant(mask)), true
}

func (s *selector) lookUp(sh *shuffle) vreg {
	x, y := sh.operands[0], sh.operands[1]
	switch {
	case sh.reads(fromFirst) == 0:
		return s.packed(vTbl, s.vec(y), s.indexes(sh, fromSecond))
	case sh.reads(fromSecond) == 0:
		return s.packed(vTbl, s.vec(x), s.indexes(sh, fromFirst))
	case s.inLoop():
		first := s.packed(vTbl, s.vec(x), s.indexes(sh, fromFirst))
		return s.tied(vTbx, ir.V128, first, s.vec(y), s.indexes(sh, fromSecond))
	}
	first := s.vec(x)
	d := s.formed(formLookUpInPair, 0, ir.V128, s.vec(y), s.indexes(sh, fromFirst))
	s.Fixed(first, regalloc.Use, pairStart)
	return d
}

// indexes returns the constant that counts bytes from one source. For those out of range, tbl gives zeros and tbx does nothing.
func (s *selector) indexes(sh *shuffle, source pick) vreg {
	var c ir.Vector
	for i, b := range sh.pattern {
		c[i] = byte(b ^ source)
	}
	return s.constant(c)
}
