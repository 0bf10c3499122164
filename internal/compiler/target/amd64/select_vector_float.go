package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// eachFloat returns the constant that has the given number in each lane.
func (s *selector) eachFloat(l laneSize, value float64) source {
	if l == 4 {
		return s.each(l, uint64(math.Float32bits(float32(value))))
	}
	return s.each(l, math.Float64bits(value))
}

func (s *selector) compareFloatLanes(predicate uint8, l laneSize, a vreg, b source) vreg {
	switch {
	case predicate == floatGe && s.isV2():
		predicate, a, b = floatLe, s.loaded(b), anywhere(a)
	case predicate == floatGt && s.isV2():
		predicate, a, b = floatLt, s.loaded(b), anywhere(a)
	}
	return s.packedImm(opFCompare.forPacked(l), a, b, predicate)
}

// minMaxLanes makes up for the instruction's returning its second operand if either is a NaN or both
// are zeros. It goes both ways round to get the sign of a zero, and makes each NaN the canonical one.
func (s *selector) minMaxLanes(op opcode, l laneSize, x, y ir.Value) vreg {
	x, y = s.memoryLast(x, y)
	if c, ok := s.vectorConst(y); ok {
		if zeros, ok := quietingZeros(op, l, c); ok {
			return s.packed(opFAdd.forPacked(l), s.packed(op.forPacked(l), s.Reg(y), s.rm(x)), s.pooled(zeros))
		}
	}
	a, b := s.Reg(x), s.Reg(y)
	joinZeros, canonicalNaN := opOrps, uint64(0x7fc0_0000)
	if op == opFMax {
		joinZeros = opAndps
	}
	if l == 8 {
		canonicalNaN = 0x7ff8 << 48
	}
	op = op.forPacked(l)
	ordered := s.packed(joinZeros, s.packed(op, a, register(b)), register(s.packed(op, b, register(a))))
	return s.blend(l, ordered, s.each(l, canonicalNaN), s.compareFloatLanes(floatUnordered, l, a, register(b)))
}

// quietingZeros returns what to add to "op c, x" to make it exact, if anything will. Any addition makes
// a NaN quiet; adding -0 changes nothing else, and adding +0 also turns -0 into +0.
func quietingZeros(op opcode, l laneSize, c ir.Vector) (zeros ir.Vector, ok bool) {
	for at := 0; at < len(c); at += int(l) {
		bound := float64(math.Float32frombits(binary.LittleEndian.Uint32(c[at:])))
		if l == 8 {
			bound = math.Float64frombits(binary.LittleEndian.Uint64(c[at:]))
		}
		if math.IsNaN(bound) || op == opFMin && bound == 0 && math.Signbit(bound) {
			return zeros, false
		}
		if op == opFMin || math.Signbit(bound) {
			zeros[at+int(l)-1] = 0x80
		}
	}
	return zeros, true
}

// truncateSingles mends the least integer, which the processor gives for all that it cannot convert.
func (s *selector) truncateSingles(a vreg) vreg {
	above := s.compareFloatLanes(floatGe, 4, a, s.eachFloat(4, 1<<31))
	saturated := s.packed(opPxor, s.unary(opCvttps2dq, ir.V128, register(a)), register(above))
	return s.packed(opPand, saturated, register(s.compareFloatLanes(floatOrdered, 4, a, register(a))))
}

func (s *selector) truncateSinglesUnsigned(a vreg) vreg {
	a = s.notBelowZero(4, a)
	// From 2^31 up, low is 2^31, and what remains is converted apart.
	low := s.unary(opCvttps2dq, ir.V128, register(a))
	rest := s.unary(opCvttps2dq, ir.V128, register(s.packed(opFSub.forPacked(4), a, s.eachFloat(4, 1<<31))))
	inRange := s.packed(opPor, low, register(s.packed(opPand, rest, register(s.shiftBy(shiftSigned, 4, low, 31)))))
	return s.packed(opPor, inRange, register(s.compareFloatLanes(floatGe, 4, a, s.eachFloat(4, 1<<32))))
}

// notBelowZero makes negative lanes and NaNs zero.
func (s *selector) notBelowZero(l laneSize, a vreg) vreg {
	return s.packed(opFMax.forPacked(l), a, register(s.zeroVector()))
}

func (s *selector) truncateDoubles(a vreg) vreg {
	a = s.packed(opAndps, a, register(s.compareFloatLanes(floatOrdered, 8, a, register(a))))
	return s.unary(opCvttpd2dq, ir.V128, register(s.packed(opFMin.forPacked(8), a, s.eachFloat(8, math.MaxInt32))))
}

// truncateDoublesUnsigned adds 2^52 to a whole number, which leaves it in the low bits.
func (s *selector) truncateDoublesUnsigned(a vreg) vreg {
	a = s.packed(opFMin.forPacked(8), s.notBelowZero(8, a), s.eachFloat(8, math.MaxUint32))
	a = s.packed(opFAdd.forPacked(8), s.unaryImm(opRoundpd, ir.V128, register(a), roundToZero), s.eachFloat(8, 1<<52))
	return s.packedImm(opShufps, a, register(s.zeroVector()), 0b00_00_10_00)
}

// singlesFromUnsigned puts each half of a lane in the low bits of a power of two, and takes the powers
// away again. Only the last addition rounds.
func (s *selector) singlesFromUnsigned(a vreg) vreg {
	const upperWords = 0b10101010
	low := s.packedImm(opPblendw, a, s.eachFloat(4, 1<<23), upperWords)
	high := s.packedImm(opPblendw, s.shiftBy(shiftRight, 4, a, 16), s.eachFloat(4, 1<<39), upperWords)
	return s.packed(opFAdd.forPacked(4), low, register(s.packed(opFSub.forPacked(4), high, s.eachFloat(4, 1<<39+1<<23))))
}

// doublesFromUnsigned does the same with whole lanes, which is exact.
func (s *selector) doublesFromUnsigned(a vreg) vreg {
	biased := s.packed(opPunpckl[4], a, s.each(4, math.Float64bits(1<<52)>>32))
	return s.packed(opFSub.forPacked(8), biased, s.eachFloat(8, 1<<52))
}
