package sys

import "hash/crc32"

// CRCBlock is the unit of length for CRCOfThirds, in bytes.
const CRCBlock = 64

func libraryCRC(sum uint32, b []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), b)
}

func libraryCRCOfThirds(b []byte) (sums [3]uint32) {
	third := len(b) / 3
	for i := range sums {
		sums[i] = libraryCRC(0, b[i*third:][:third])
	}
	return sums
}
