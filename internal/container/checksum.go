package container

import (
	"hash/crc32"

	"github.com/pithwasm/pith/internal/sys"
)

// A large file is summed in parts, three at a time on each idle processor.
const (
	partSizeLog = 17
	partSize    = 1 << partSizeLog
	// sharedSize is the least for which waking another thread pays.
	sharedSize = 2 << 20
)

// Checksum returns the CRC-32C of a preamble, less the checksum's own field, and of the rest of
// an image or the records of a debug file. Only the latter are read from a debug file.
func Checksum(preamble, rest []byte) uint32 {
	odd := len(rest) % (3 * partSize)
	sum := sys.CRC(sys.CRC(sys.CRC(0, preamble[:checksumAt]), preamble[checksumAt+4:PreambleSize]), rest[:odd])
	rest = rest[odd:]
	sums := make([][3]uint32, len(rest)/(3*partSize))
	sumParts := func(i int) { sums[i] = sys.CRCOfThirds(rest[i*3*partSize:][:3*partSize]) }
	if len(rest) >= sharedSize {
		sys.Share(len(sums), sumParts)
	} else {
		for i := range sums {
			sumParts(i)
		}
	}
	return join(sum, sums)
}

// join extends a checksum by parts that have the others. Bytes that follow multiply it by x to the power of their
// bits, and add their own.
func join(sum uint32, others [][3]uint32) uint32 {
	shift := uint32(1 << (31 - 8)) // x to the power of 8
	for range partSizeLog {
		shift = multiply(shift, shift)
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
