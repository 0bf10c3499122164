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

// CRCOfThirds returns that of each third of b, whose length is a multiple of 24.
func CRCOfThirds(b []byte) (sums [3]uint32) {
	if !cpu.X86.HasSSE42 {
		return libraryCRCOfThirds(b)
	}
	crcThirds(&sums, b, len(b)/3)
	return sums
}

//go:noescape
func crcBytes(sum uint32, b []byte) uint32

//go:noescape
func crcThirds(sums *[3]uint32, b []byte, third int)
