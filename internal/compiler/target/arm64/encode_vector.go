package arm64

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
)

// This file makes vector constants. One instruction can spread a byte over a vector in one of a few ways.

const (
	vMovi opcode = 0x4f000400
	// complemented makes that mvni. With either of the first two ways below, combined makes them orr and bic.
	complemented opcode = 1 << 29
	combined     opcode = 1 << 12

	inWords      opcode = 0x0 << 12 // with byteAt
	inHalfwords  opcode = 0x8 << 12 // likewise
	overOneByte  opcode = 0xc << 12 // in words, above a byte of ones
	overTwoBytes opcode = 0xd << 12
	inBytes      opcode = 0xe << 12
	asSingles    opcode = 0xf << 12
	bitsAsBytes         = inBytes | complemented
	asDoubles           = asSingles | complemented
)

func byteAt(place int) opcode { return opcode(place) << 13 }

func spreading(way opcode, b uint8) opcode { return vMovi | way | opcode(b>>5)<<16 | opcode(b&31)<<5 }

// repeats reports whether all the lanes of half a vector are equal.
func repeats(half uint64, l laneSize) bool { return bits.RotateLeft64(half, int(l.bits())) == half }

// loneByte returns the movi for a half whose words or halfwords are equal, and zero in all bytes but one.
func loneByte(half uint64) (_ opcode, ok bool) {
	way, lane := inWords, uint32(half)
	if repeats(half, 2) {
		way, lane = inHalfwords, uint32(uint16(half))
	}
	place := bits.TrailingZeros32(lane) / 8 % 4
	return spreading(way|byteAt(place), uint8(lane>>(8*place))), repeats(half, 4) && lane>>(8*place) <= math.MaxUint8
}

// overOnes returns the movi for equal words that have ones below some byte, and zeros above it.
func overOnes(half uint64) (_ opcode, ok bool) {
	if word := uint32(half); word&^0xff00 != 0xff {
		return spreading(overTwoBytes, uint8(word>>16)), repeats(half, 4) && word&^0xff0000 == 0xffff
	}
	return spreading(overOneByte, uint8(half>>8)), repeats(half, 4)
}

// vectorImmediate returns the instruction that makes both halves of a vector so, if there is one.
func vectorImmediate(half uint64) (_ opcode, ok bool) {
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	if low := half & lowBits; low*math.MaxUint8 == half {
		return spreading(bitsAsBytes, uint8(low*gather>>56)), true
	}
	if repeats(half, 1) {
		return spreading(inBytes, uint8(half)), true
	}
	for _, movi := range [...]func(uint64) (opcode, bool){loneByte, overOnes} {
		if op, ok := movi(half); ok {
			return op, true
		}
		if op, ok := movi(^half); ok {
			return op | complemented, true
		}
	}
	if imm, ok := floatImmediate(4, half>>32); ok && repeats(half, 4) {
		return spreading(asSingles, imm), true
	}
	imm, ok := floatImmediate(wordSize, half)
	return spreading(asDoubles, imm), ok
}

// inTwoSteps returns an instruction that makes a vector, and one that changes it so that both its halves are as given.
func inTwoSteps(half uint64, r reg) (first, second opcode, ok bool) {
	const signBit = 1 << 63
	for _, part := range [...]uint64{0x00ff00ff00ff00ff, 0x000000ff000000ff, 0x0000ff000000ff00, 0x00ff000000ff0000} {
		first, makes := vectorImmediate(half &^ part)
		if second, sets := loneByte(half & part); makes && sets {
			return first, second | combined, true
		}
		first, makes = vectorImmediate(half | part)
		if second, clears := loneByte(^half & part); makes && clears {
			return first, second | combined | complemented, true
		}
	}
	first, ok = vectorImmediate(half ^ signBit)
	return first, vFneg.onFloats(wordSize).with(r, atN), ok
}

func halvesOf(c ir.Vector) (low, high uint64) {
	return binary.LittleEndian.Uint64(c[:]), binary.LittleEndian.Uint64(c[wordSize:])
}

// loadVector makes a constant in a vector register, in at most two instructions. It may change x16.
func (b *buffer) loadVector(r reg, c ir.Vector) {
	switch low, high := halvesOf(c); {
	case low == high && b.fill(r, low):
	case high != 0:
		b.loadPooled(r, link.Constant{Bytes: c, Size: vectorSize})
	default:
		// Whatever writes the lower half of a register clears the upper.
		if op, ok := vectorImmediate(low); ok && op&asDoubles != asDoubles {
			b.op2(op&^wholeVector, r, 0)
		} else {
			b.loadPooled(r, pooledScalar(wordSize, low))
		}
	}
}

// fill makes both halves of r so without reading memory, and reports whether it could.
func (b *buffer) fill(r reg, half uint64) bool {
	if op, ok := vectorImmediate(half); ok {
		b.op2(op, r, 0)
		return true
	}
	if first, second, ok := inTwoSteps(half, r); ok {
		b.op2(first, r, 0)
		b.op2(second, r, 0)
		return true
	}
	l := laneSize(wordSize)
	if repeats(half, 4) {
		l, half = 4, half>>32
	}
	steps := recipeFor(half)
	if steps.count == 1 {
		b.follow(steps, x16)
		b.op2(vDupInteger.atLane(l, 0), r, x16)
	}
	return steps.count == 1
}
