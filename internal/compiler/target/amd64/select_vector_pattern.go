package amd64

import "math/bits"

// pattern says, for each byte of a shuffle's result, which of its two operands' 32 bytes it is.
type pattern [16]uint8

const (
	// fromSecond is set in the bytes that come from the second operand.
	fromSecond = 16
	// zeroByte makes pshufb give a zero.
	zeroByte = 0x80
)

// window is the pattern of 16 consecutive bytes.
func window(start uint8) (p pattern) {
	for i := range p {
		p[i] = start + uint8(i)
	}
	return p
}

func identity() pattern { return window(0) }

func repeatedLane(l laneSize, index uint8) (p pattern) {
	for i := range p {
		p[i] = index*uint8(l) + uint8(i)&uint8(l-1)
	}
	return p
}

// interleaved is the pattern that takes lanes from each operand in turn, from the given byte on.
func interleaved(l laneSize, start uint8) (p pattern) {
	within := uint8(l - 1)
	for i := range uint8(len(p)) {
		p[i] = start + i>>1&^within + i&within
		if i&uint8(l) != 0 {
			p[i] += fromSecond
		}
	}
	return p
}

// swapped returns the pattern for the operands in the other order.
func (p pattern) swapped() pattern {
	for i := range p {
		p[i] ^= fromSecond
	}
	return p
}

// merged returns the pattern for two operands that are the same.
func (p pattern) merged() pattern {
	for i := range p {
		p[i] &^= fromSecond
	}
	return p
}

// firstOnly returns the pshufb control that has zeros in place of the second operand.
func (p pattern) firstOnly() pattern {
	for i, b := range p {
		if b >= fromSecond {
			p[i] = zeroByte
		}
	}
	return p
}

// seconds has a bit for each lane of the result that starts with a byte of the second operand.
func (p pattern) seconds(l laneSize) (set uint16) {
	for i := range len(p) / int(l) {
		set |= uint16(p[i*int(l)]/fromSecond) << i
	}
	return set
}

// movesLanes reports whether the pattern keeps lanes of the given size whole.
func (p pattern) movesLanes(l laneSize) bool {
	within := uint8(l - 1)
	for i, b := range p {
		if b != p[uint8(i)&^within]&^within+uint8(i)&within {
			return false
		}
	}
	return true
}

// selectors returns the immediate of pshufd and its like: two bits for each of four lanes, from the
// given byte on.
func (p pattern) selectors(l laneSize, start uint8) (imm uint8) {
	for i := range uint8(4) {
		imm |= p[start+i*uint8(l)] / uint8(l) & 3 << (2 * i)
	}
	return imm
}

// unpacking returns the instruction that interleaves as the pattern does, or zero.
func (p pattern) unpacking(sameOperands bool) opcode {
	half := p[0]
	if half != 0 && half != 8 {
		return 0
	}
	for l := laneSize(1); l <= 8; l *= 2 {
		if q := interleaved(l, half); p == q || sameOperands && p == q.merged() {
			if half == 0 {
				return opPunpckl[l]
			}
			return opPunpckh[l]
		}
	}
	return 0
}

// gathered splits a pattern that reads one or two doublewords of each operand into a shufps, whose
// immediate it returns, and a pattern for the result of that.
func (p pattern) gathered() (imm uint8, rest pattern, ok bool) {
	var read [2]uint8
	for _, b := range p {
		read[b/fromSecond] |= 1 << (b / 4 & 3)
	}
	var places [8]uint8
	for operand, set := range read {
		if bits.OnesCount8(set) > 2 {
			return 0, rest, false
		}
		for i, dword := range [...]int{bits.TrailingZeros8(set), bits.Len8(set) - 1} {
			place := uint8(2*operand + i)
			places[4*operand+dword] = place
			imm |= uint8(dword) << (2 * place)
		}
	}
	for i, b := range p {
		rest[i] = 4*places[b/4] + b&3
	}
	return imm, rest, true
}
