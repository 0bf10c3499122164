package amd64

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// shuffle selects the cheapest way to rearrange the bytes of x and y. Instructions that take an
// immediate come first, since pshufb needs 16 bytes of constant as well.
func (s *selector) shuffle(x, y ir.Value, p pattern) vreg {
	switch seconds := p.seconds(1); {
	case seconds == 0, x == y:
		return s.permute(s.rm(x), p.merged())
	case seconds == math.MaxUint16:
		return s.permute(s.rm(y), p.merged())
	case s.isZeroVector(y):
		return s.permuteWithZeros(x, p.firstOnly())
	case s.isZeroVector(x):
		return s.permuteWithZeros(y, p.swapped().firstOnly())
	}
	// The order that can absorb a load is tried first.
	if first, _ := s.memoryLast(x, y); first != x {
		x, y, p = y, x, p.swapped()
	}
	for range 2 {
		if op, imm := s.shuffleInstruction(p); op != 0 {
			return s.packedImm(op, s.Reg(x), s.rm(y), imm)
		}
		if p[0] < fromSecond && p == window(p[0]) {
			return s.packedImm(opPalignr, s.Reg(y), s.rm(x), p[0])
		}
		x, y, p = y, x, p.swapped()
	}
	return s.shuffleInSteps(x, y, p)
}

func (s *selector) isZeroVector(v ir.Value) bool {
	c, ok := s.vectorConst(v)
	return ok && c == ir.Vector{}
}

// shuffleInstruction returns the one that does all of a shuffle of two operands, in their order, or zero.
func (s *selector) shuffleInstruction(p pattern) (op opcode, imm uint8) {
	switch inPlace := p.merged() == identity(); {
	case inPlace && p.movesLanes(4):
		return s.blendDwords(), uint8(p.seconds(4))
	case inPlace && p.movesLanes(2):
		return opPblendw, uint8(p.seconds(2))
	case p.movesLanes(4) && p.seconds(4) == 0b1100:
		return opShufps, p.selectors(4, 0)
	}
	return p.unpacking(false), 0
}

// shuffleInSteps is for the shuffles that are left, which take from both operands.
func (s *selector) shuffleInSteps(x, y ir.Value, p pattern) vreg {
	if p.movesLanes(4) && bits.OnesCount16(p.seconds(4)) == 3 {
		x, y, p = y, x, p.swapped()
	}
	if p.movesLanes(4) && bits.OnesCount16(p.seconds(4)) == 1 {
		to := uint8(bits.TrailingZeros16(p.seconds(4)))
		from, inPlace := p[4*to]/4&3, identity()
		copy(p[4*to:4*to+4], inPlace[4*to:])
		// From memory, insertps would read the first lane whatever the immediate says.
		return s.packedImm(opInsertps, s.permute(s.rm(x), p), register(s.Reg(y)), from<<6|to<<4)
	}
	if p.merged() == identity() {
		return s.blend(1, s.Reg(x), s.rm(y), s.Constant(ir.V128, ir.Vector(p.firstOnly())))
	}
	if imm, rest, ok := p.gathered(); ok {
		return s.permute(register(s.packedImm(opShufps, s.Reg(x), s.rm(y), imm)), rest)
	}
	first := s.permuteWithZeros(x, p.firstOnly())
	return s.packed(opPor, first, register(s.permuteWithZeros(y, p.swapped().firstOnly())))
}

// permute rearranges the bytes of one operand.
func (s *selector) permute(b source, p pattern) vreg {
	inPlace := identity()
	low, high := [8]uint8(p[:]), [8]uint8(p[8:])
	switch words := p.movesLanes(2); {
	case p == inPlace:
		return s.loaded(b)
	case p.movesLanes(4):
		return s.unaryImm(opPshufd, ir.V128, b, p.selectors(4, 0))
	case words && high == [8]uint8(inPlace[8:]) && low[0]|low[2]|low[4]|low[6] < 8:
		return s.unaryImm(opPshuflw, ir.V128, b, p.selectors(2, 0))
	case words && low == [8]uint8(inPlace[:]) && high[0]&high[2]&high[4]&high[6] >= 8:
		return s.unaryImm(opPshufhw, ir.V128, b, p.selectors(2, 8))
	}
	a := s.loaded(b)
	switch unpack := p.unpacking(true); {
	case unpack != 0:
		return s.packed(unpack, a, register(a))
	case p == repeatedLane(1, 0):
		return s.broadcast(1, anywhere(a))
	case p == repeatedLane(2, 0):
		return s.broadcast(2, anywhere(a))
	case p == window(p[0]).merged():
		return s.packedImm(opPalignr, a, register(a), p[0])
	}
	return s.packed(opPshufb, a, s.pooled(ir.Vector(p)))
}

// permuteWithZeros is like permute for a pattern that has some zeroByte.
func (s *selector) permuteWithZeros(x ir.Value, p pattern) vreg {
	for l := laneSize(1); l <= 4; l *= 2 {
		if p == interleaved(l, 0).firstOnly() {
			return s.unary(opPmovzx[l], ir.V128, s.lowBytes(x, 8))
		}
		if p == interleaved(l, 8).firstOnly() {
			return s.packed(opPunpckh[l], s.Reg(x), register(s.zeroVector()))
		}
	}
	var kept ir.Vector
	inPlace := true
	for i, b := range p {
		if b != zeroByte {
			kept[i], inPlace = math.MaxUint8, inPlace && int(b) == i
		}
	}
	switch up := 15 - p[15]; {
	case p == interleaved(8, 0).firstOnly():
		return s.unary(opMovq, ir.V128, s.lowBytes(x, 8))
	case inPlace:
		return s.packed(opPand, s.Reg(x), s.pooled(kept))
	case p == window(p[0]).firstOnly():
		return s.packedShift(opPsrldq, s.Reg(x), p[0])
	case p == window(-up).firstOnly():
		return s.packedShift(opPslldq, s.Reg(x), up)
	}
	return s.packed(opPshufb, s.Reg(x), s.pooled(ir.Vector(p)))
}

func (s *selector) swizzle(x, y ir.Value) vreg {
	c, ok := s.vectorConst(y)
	if !ok {
		// An index of 16 or more gets its top bit set, and a lesser one keeps its low four.
		return s.packed(opPshufb, s.Reg(x), register(s.packed(opPaddusb, s.Reg(y), s.each(1, zeroByte-fromSecond))))
	}
	p := pattern(c).firstOnly()
	if !slices.Contains(p[:], zeroByte) {
		return s.permute(s.rm(x), p)
	}
	return s.permuteWithZeros(x, p)
}
