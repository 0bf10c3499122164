package arm64

import (
	"math"
	"math/bits"
)

// This file says which numbers an instruction can hold.

const (
	// Arithmetic takes 12 bits, which it can shift up by as many.
	immBits = 12
	immMask = 1<<immBits - 1
)

// withNumber returns opAdd, opSub or their kin with c in place of the second source, if that fits.
func (op opcode) withNumber(c int64) (_ opcode, ok bool) {
	const toImmediate, shifted = 0x1a000000, 1 << 22
	if c < 0 {
		op, c = op^subtracts, -c
	}
	switch {
	case c&^immMask == 0:
		return op ^ toImmediate | opcode(c)<<10, true
	case c&^(immMask<<immBits) == 0:
		return op ^ toImmediate | shifted | opcode(c>>immBits)<<10, true
	}
	return 0, false
}

// withSmallNumber is withNumber for a number that is known to fit.
func (op opcode) withSmallNumber(c int64) opcode {
	op, ok := op.withNumber(c)
	if !ok {
		panic("arm64: a number does not fit its instruction")
	}
	return op
}

// inTwoParts returns the two numbers that arithmetic can take and that sum to c, if there are such.
func inTwoParts(c int64) (high, low int64, ok bool) {
	low = c % (1 << immBits)
	return c - low, low, -1<<(2*immBits) < c && c < 1<<(2*immBits)
}

// withMask returns logic with mask in place of the second source, if that fits: it must repeat an element of 2,
// 4 and so on to 64 bits, which is one run of ones, rotated.
func (op opcode) withMask(mask uint64) (_ opcode, ok bool) {
	const toImmediate = 0x18000000
	if op&wide == 0 {
		mask = mask<<32 | mask&math.MaxUint32
	}
	if mask == 0 || mask == math.MaxUint64 {
		return 0, false
	}
	// Turn it so that a run starts at the bottom. The first run and the gap at the top then make an element.
	turn := bits.TrailingZeros64(mask & (mask + 1))
	turned := bits.RotateLeft64(mask, -turn)
	ones := bits.TrailingZeros64(^turned)
	element := ones + bits.LeadingZeros64(turned)
	if bits.RotateLeft64(mask, element) != mask {
		return 0, false
	}
	// The length of the element is told by the highest zero among the six bits that count the ones, or by a seventh.
	rotation, count := -turn&(element-1), (-2*element|(ones-1))&63
	return op ^ toImmediate | opcode(element/64)<<22 | opcode(rotation)<<16 | opcode(count)<<10, true
}

// floatImmediate returns the eight bits by which fmov makes a float, if there are such: a sign, three bits of
// exponent and four of fraction.
func floatImmediate(size uint8, float uint64) (imm uint8, ok bool) {
	exponentBits := 8
	if size == wordSize {
		exponentBits = 11
	}
	dropped := 8*int(size) - 1 - exponentBits - 4
	bias := 1<<(exponentBits-1) - 1
	exponent := int(float>>(dropped+4))&(1<<exponentBits-1) - bias
	imm = uint8(float>>(8*size-1))<<7 | uint8(float>>dropped)&0x7f
	return imm, float&(1<<dropped-1) == 0 && -3 <= exponent && exponent <= 4
}

// A recipe is the instructions that make a number in a register, without that register.
type recipe struct {
	steps [4]opcode
	count int
}

func (r *recipe) add(op opcode) {
	r.steps[r.count] = op
	r.count++
}

// recipeFor returns a short way to make value.
func recipeFor(value uint64) recipe {
	size := uint8(wordSize)
	if value>>32 == 0 {
		size = 4
	}
	best := byHalfwords(value, size, 0)
	if best.count == 1 {
		return best
	}
	if inverse := byHalfwords(value, size, math.MaxUint16); inverse.count < best.count {
		best = inverse
	}
	if op, ok := opOrr.sized(size).with(zr, atN).withMask(value); ok && best.count > 1 {
		return recipe{steps: [4]opcode{op}, count: 1}
	}
	return best
}

// byHalfwords starts from a register whose halfwords are all background, and changes those that differ.
func byHalfwords(value uint64, size uint8, background uint16) (r recipe) {
	first := opMovz
	if background != 0 {
		first = opMovn
	}
	for i := range opcode(size / 2) {
		switch half := uint16(value >> (16 * i)); {
		case half == background:
		case r.count == 0:
			r.add(first.sized(size) | i<<21 | opcode(half^background)<<5)
		default:
			r.add(opMovk.sized(size) | i<<21 | opcode(half)<<5)
		}
	}
	if r.count == 0 {
		r.add(first.sized(size))
	}
	return r
}
