//go:build !amd64

package sys

// CRC returns the CRC-32C of some bytes and those before them, which have the given one.
func CRC(sum uint32, b []byte) uint32 { return libraryCRC(sum, b) }

// CRCOfThirds returns that of each third of b, which is a whole number of blocks, and not empty.
func CRCOfThirds(b []byte) [3]uint32 { return libraryCRCOfThirds(b) }
