package container

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheChecksumIsCRC32C(t *testing.T) {
	file := make([]byte, PreambleSize+16*maxPart)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file) // It never fails.
	for _, size := range []int{0, 1, 7, 8, 9, 191, 192, 193, 384, 1000, maxPart, 3*maxPart - 1, 3 * maxPart, 3*maxPart + 1, 6*maxPart + 13, 16*maxPart - 3} {
		b := file[:PreambleSize+size]
		want := crc32.Checksum(slices.Concat(b[:checksumAt], b[checksumAt+4:]), crc32.MakeTable(crc32.Castagnoli))
		if got := Checksum(b, b[PreambleSize:]); got != want {
			t.Errorf("%d bytes have %#x, want %#x", size, got, want)
		}
	}
}
