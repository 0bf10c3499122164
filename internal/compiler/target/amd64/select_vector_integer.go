package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// shiftLanes selects a shift. The processor has none for bytes, and no signed one for quadwords.
func (s *selector) shiftLanes(k shiftKind, l laneSize, a vreg, by ir.Value) vreg {
	if c, ok := s.Source.IntConst(by); ok {
		return s.shiftBy(k, l, a, uint8(c)&(l.bits()-1))
	}
	n := s.binaryImm(opAnd, ir.I32, s.Low(by), int64(l.bits()-1))
	if l == 1 && k == shiftSigned {
		n = s.binaryImm(opAdd, ir.I32, n, 8)
	}
	count := register(s.unary(opMovdToXMM, ir.V128, register(n)))
	switch {
	case l == 1 && k == shiftSigned:
		low := s.packed(k.byCount(2), s.packed(opPunpckl[1], a, register(a)), count)
		high := s.packed(k.byCount(2), s.packed(opPunpckh[1], a, register(a)), count)
		return s.packed(opPacksswb, low, register(high))
	case l == 1:
		// Shifting a full byte in the same way shows which bits did not come from a neighbour.
		kept := s.broadcast(1, register(s.packed(k.byCount(2), s.each(2, math.MaxUint8).v, count)))
		return s.packed(opPand, s.packed(k.byCount(2), a, count), register(kept))
	case l == 8 && k == shiftSigned:
		sign := s.packed(shiftRight.byCount(l), s.each(l, l.signBit()).v, count)
		return s.spreadSign(l, s.packed(shiftRight.byCount(l), a, count), register(sign))
	}
	return s.packed(k.byCount(l), a, count)
}

// shiftBy shifts by a constant, which is less than the bits in a lane.
func (s *selector) shiftBy(k shiftKind, l laneSize, a vreg, n uint8) vreg {
	switch {
	case n == 0:
		return a
	case k == shiftLeft && n == 1:
		return s.packed(opPadd[l], a, register(a))
	case k == shiftSigned && (l == 1 || l == 8):
		if n == l.bits()-1 {
			return s.packed(opPcmpgt[l], s.zeroVector(), register(a))
		}
		unsigned := s.shiftBy(shiftRight, l, a, n)
		if l == 8 && n < 32 {
			return s.packedImm(s.blendDwords(), unsigned, register(s.shiftBy(k, 4, a, n)), 0b1010)
		}
		return s.spreadSign(l, unsigned, s.each(l, l.signBit()>>n))
	case l == 1 && k == shiftLeft:
		return s.packed(opPand, s.shiftBy(k, 2, a, n), s.each(l, math.MaxUint8<<n))
	case l == 1:
		return s.packed(opPand, s.shiftBy(k, 2, a, n), s.each(l, math.MaxUint8>>n))
	}
	return s.packedShift(k.byImm(l), a, n)
}

// spreadSign copies the bit that is set in sign to the zeros above it.
func (s *selector) spreadSign(l laneSize, a vreg, sign source) vreg {
	return s.packed(opPsub[l], s.packed(opPxor, a, sign), sign)
}

// extendLanes doubles the size of the lanes in one half of x.
func (s *selector) extendLanes(r *vectorRule, x ir.Value) vreg {
	switch {
	case r.high && r.signed:
		return s.unary(opPmovsx[r.lane], ir.V128, register(s.unaryImm(opPshufd, ir.V128, s.rm(x), 0b11_10_11_10)))
	case r.high:
		return s.packed(opPunpckh[r.lane], s.Reg(x), register(s.zeroVector()))
	case r.signed:
		return s.unary(opPmovsx[r.lane], ir.V128, s.lowBytes(x, 8))
	}
	return s.unary(opPmovzx[r.lane], ir.V128, s.lowBytes(x, 8))
}

func (s *selector) extendMul(r *vectorRule, x, y ir.Value) vreg {
	upper, whole := opPmulhuw, opPmuludq
	if r.signed {
		upper, whole = opPmulhw, opPmuldq
	}
	unpack, spread := opPunpckl[2], uint8(0b01_01_00_00)
	if r.high {
		unpack, spread = opPunpckh[2], 0b11_11_10_10
	}
	switch r.lane {
	case 1:
		return s.packed(opPmullw, s.extendLanes(r, x), register(s.extendLanes(r, y)))
	case 2:
		x, y = s.memoryLast(x, y)
		a, b := s.Reg(x), anywhere(s.Reg(y))
		return s.packed(unpack, s.packed(opPmullw, a, b), register(s.packed(upper, a, b)))
	}
	a := s.unaryImm(opPshufd, ir.V128, s.rm(x), spread)
	return s.packed(whole, a, register(s.unaryImm(opPshufd, ir.V128, s.rm(y), spread)))
}

// mulQuadwords multiplies by halves. The product of the two upper ones is out of range.
func (s *selector) mulQuadwords(x, y ir.Value) vreg {
	x, y = s.memoryLast(x, y)
	a, b := s.Reg(x), anywhere(s.Reg(y))
	cross := s.packed(opPmuludq, s.shiftBy(shiftRight, 8, a, 32), b)
	if c, ok := s.vectorConst(y); !ok || [4]byte(c[4:]) != [4]byte{} || [4]byte(c[12:]) != [4]byte{} {
		upper := s.unaryImm(opPshufd, ir.V128, b, 0b11_11_01_01)
		cross = s.packed(opPadd[8], cross, register(s.packed(opPmuludq, a, register(upper))))
	}
	return s.packed(opPadd[8], s.shiftBy(shiftLeft, 8, cross, 32), register(s.packed(opPmuludq, a, b)))
}

// popcntBytes looks each half of a byte up in a table.
func (s *selector) popcntBytes(a vreg) vreg {
	counts, nibble := s.Constant(ir.V128, ir.Vector{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4}), s.each(1, 0xf)
	low := s.packed(opPshufb, counts, register(s.packed(opPand, a, nibble)))
	high := s.packed(opPshufb, counts, register(s.packed(opPand, s.shiftBy(shiftRight, 2, a, 4), nibble)))
	return s.packed(opPadd[1], low, register(high))
}
