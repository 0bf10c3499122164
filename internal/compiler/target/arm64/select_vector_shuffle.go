package arm64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// patternOf returns the pattern of an instruction, if it is a shuffle, or a swizzle by a constant.
func (s *selector) patternOf(in *ir.Inst) (p pattern, ok bool) {
	if ruleOf(in).kind != vectorShuffle {
		return p, false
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
			p[i] = fromZero
		case x == y:
			p[i] = b % vectorSize
		default:
			p[i] = b
		}
	}
	return p, ok
}

// shuffle selects the cheapest way to rearrange bytes. A table comes last, since it takes two instructions
// to load, and 16 bytes.
func (s *selector) shuffle(in *ir.Inst) vreg {
	p, ok := s.patternOf(in)
	if !ok {
		return s.packed(vTbl, s.vec(in.Args[0]), s.vec(in.Args[1]))
	}
	p = p.only(s.wanted())
	if m, ok := p.inOneMove(); ok {
		return s.makeMove(in, m)
	}
	inPlaceMove := func(rest *pattern) (move, bool) { return rest.follows(inPlace) }
	if d, ok := s.withInsertion(in, p, 1, inPlaceMove); ok {
		return d
	}
	if d, ok := s.blend(in, p); ok {
		return d
	}
	// In a loop, the table for one operand is at hand.
	if !s.inLoop() || p.reads(fromFirst) != 0 && p.reads(fromSecond) != 0 {
		if d, ok := s.withInsertion(in, p, 4, (*pattern).inOneMove); ok {
			return d
		}
	}
	return s.lookUp(in, p)
}

func (s *selector) sourceOf(shuffle *ir.Inst, source pick) vreg {
	if source == fromZero {
		return s.constant(ir.Vector{})
	}
	return s.vec(source.of(shuffle))
}

func (s *selector) makeMove(shuffle *ir.Inst, m move) vreg {
	first := s.sourceOf(shuffle, m.first)
	switch {
	case m.op == 0:
		return first
	case m.binary:
		return s.packed(m.op, first, s.sourceOf(shuffle, m.second))
	}
	return s.packed(m.op, first)
}

// withInsertion selects a shuffle if find has a move for all of it but one lane, of at least the given size.
func (s *selector) withInsertion(in *ir.Inst, p pattern, least laneSize, find func(*pattern) (move, bool)) (_ vreg, ok bool) {
	for l := laneSize(wordSize); l >= least; l /= 2 {
		for at := range uint8(vectorSize / l) {
			source, index, whole := p.lane(l, at)
			if !whole {
				continue
			}
			rest := p.only(^bytesOfLane(l, at))
			switch m, ok := find(&rest); {
			case !ok:
			case source == fromZero:
				return s.tied(vInsInteger.atLane(l, at), ir.V128, s.makeMove(in, m), s.zero()), true
			default:
				return s.insert(l, s.makeMove(in, m), at, s.sourceOf(in, source), index), true
			}
		}
	}
	return regalloc.NoVReg, false
}

// blend selects a shuffle if it leaves every byte in its place.
func (s *selector) blend(in *ir.Inst, p pattern) (_ vreg, ok bool) {
	_, kept := p.firstMoved()
	var mask ir.Vector
	for i, b := range p {
		if b < fromZero && int(b.index()) != i {
			return regalloc.NoVReg, false
		}
		if b == fromAnywhere {
			b = p[i^wordSize] // A mask whose halves are equal takes one instruction.
		}
		if b.source() == kept.source() {
			mask[i] = math.MaxUint8
		}
	}
	if other := kept.source() ^ fromSecond; p.reads(other) != 0 {
		return s.bitselect(kept.of(in), other.of(in), s.constant(mask)), true
	}
	return s.packed(vAnd, s.vec(kept.of(in)), s.constant(mask)), true
}

// indexes returns the table by which tbl takes bytes from one source. It gives zeros for the others, and tbx leaves them.
func (p *pattern) indexes(source pick) (table ir.Vector) {
	for i, b := range p {
		table[i] = byte(b ^ source)
	}
	return table
}

func (s *selector) lookUp(in *ir.Inst, p pattern) vreg {
	x, y := in.Args[0], in.Args[1]
	switch {
	case p.reads(fromFirst) == 0:
		return s.packed(vTbl, s.vec(y), s.constant(p.indexes(fromSecond)))
	case p.reads(fromSecond) == 0:
		return s.packed(vTbl, s.vec(x), s.constant(p.indexes(fromFirst)))
	case s.inLoop():
		first := s.packed(vTbl, s.vec(x), s.constant(p.indexes(fromFirst)))
		return s.tied(vTbx, ir.V128, first, s.vec(y), s.constant(p.indexes(fromSecond)))
	}
	first := s.vec(x)
	d := s.formed(formLookUpInPair, 0, ir.V128, s.vec(y), s.constant(p.indexes(fromFirst)))
	s.Fixed(first, regalloc.Use, pairStart)
	return d
}
