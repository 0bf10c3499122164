package container

import (
	"hash/crc32"
	"sync/atomic"
)

// Checksum returns the CRC-32C of a preamble, less the checksum's own field, and of the rest of
// an image or the records of a debug file. Only the latter are read from a debug file.
func Checksum(preamble, rest []byte) uint32 {
	table := tableFor(len(rest))
	sum := crc32.Checksum(preamble[:checksumAt], table)
	sum = crc32.Update(sum, table, preamble[checksumAt+4:PreambleSize])
	return crc32.Update(sum, table, rest)
}

// smallFile is about as much as a plain table covers in the 0.2 ms that MakeTable takes, on x86-64, to prepare
// for the processor's instruction.
const smallFile = 64 << 10

// hasSummed is set by the first checksum. A process that takes more is better off with the instruction.
var hasSummed atomic.Bool

func tableFor(size int) *crc32.Table {
	if !hasSummed.Swap(true) && size <= smallFile {
		return plainTable()
	}
	return crc32.MakeTable(crc32.Castagnoli)
}

func plainTable() *crc32.Table {
	var table crc32.Table
	for i := range table {
		sum := uint32(i)
		for range 8 {
			sum = sum>>1 ^ sum&1*crc32.Castagnoli
		}
		table[i] = sum
	}
	return &table
}
