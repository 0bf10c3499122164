package sys

import "golang.org/x/sys/cpu"

// Package crc32 takes 0.2 ms to prepare for the processor's instruction. It then reads three places that are close together,
// which processors do not fetch ahead for, and so takes twice as long over bytes that are not in a cache.

// CRC returns the CRC-32C of some bytes and those before them, which have the given one.
func CRC(sum uint32, b []byte) uint32 {
	if !cpu.X86.HasSSE42 {
		return libraryCRC(sum, b)
	}
	return ^crcBytes(^sum, b)
}

// CRCOfThirds returns that of each third of b, which is a whole number of blocks, and not empty.
func CRCOfThirds(b []byte) (sums [3]uint32) {
	switch {
	case cpu.X86.HasAVX512VPCLMULQDQ:
		var folded [3][CRCBlock]byte
		foldThirds(&folded, b, len(b)/3)
		for i := range sums {
			sums[i] = ^crcBytes(0, folded[i][:])
		}
	case cpu.X86.HasSSE42:
		crcThirds(&sums, b, len(b)/3)
	default:
		return libraryCRCOfThirds(b)
	}
	return sums
}

// foldThirds reduces each third, with its first 32 bits inverted, to a block that leaves the same remainder.
// That is as fast as memory can be read.
//
//go:noescape
func foldThirds(folded *[3][CRCBlock]byte, b []byte, third int)

//go:noescape
func crcBytes(sum uint32, b []byte) uint32

//go:noescape
func crcThirds(sums *[3]uint32, b []byte, third int)
