package container

import (
	"hash/crc32"

	"github.com/pithwasm/pith/internal/sys"
)

// A file is summed in parts of one size, three at a time on each idle processor. For less than
// three of the largest, waking another thread would not pay.
const maxPart = 512 << 10

// Checksum returns the CRC-32C of a preamble, less the checksum's own field, and of the rest of
// an image or the records of a debug file. Only the latter are read from a debug file.
func Checksum(preamble, rest []byte) uint32 {
	sum := sys.CRC(sys.CRC(0, preamble[:checksumAt]), preamble[checksumAt+4:PreambleSize])
	if len(rest) < 3*sys.CRCBlock {
		return sys.CRC(sum, rest)
	}
	sums := make([][3]uint32, (len(rest)-1)/(3*maxPart)+1)
	part := len(rest) / (3 * len(sums)) &^ (sys.CRCBlock - 1)
	sys.Share(len(sums), func(i int) { sums[i] = sys.CRCOfThirds(rest[i*3*part:][:3*part]) })
	return sys.CRC(join(sum, sums, part), rest[len(sums)*3*part:])
}

// join extends a checksum by parts of a size that have the others. Bytes that follow multiply it by x to the power
// of their bits, and add their own.
func join(sum uint32, others [][3]uint32, size int) uint32 {
	const one, xToThe8 = 1 << 31, 1 << (31 - 8)
	shift := uint32(one)
	for square := uint32(xToThe8); size != 0; square, size = multiply(square, square), size>>1 {
		if size&1 != 0 {
			shift = multiply(shift, square)
		}
	}
	for _, three := range others {
		for _, other := range three {
			sum = multiply(sum, shift) ^ other
		}
	}
	return sum
}

// multiply takes polynomials modulo Castagnoli's, whose highest bit stands for 1.
func multiply(a, b uint32) (product uint32) {
	for range 32 {
		product ^= a >> 31 * b
		a, b = a<<1, b>>1^b&1*crc32.Castagnoli
	}
	return product
}
