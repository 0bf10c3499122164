package sys

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/cpu"
)

func TestEveryProcessorGivesTheLibrarysSums(t *testing.T) {
	b := make([]byte, 1+3*100*CRCBlock)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	had := cpu.X86
	defer func() { cpu.X86 = had }()
	for without, feature := range []*bool{new(bool), &cpu.X86.HasAVX512VPCLMULQDQ, &cpu.X86.HasSSE42} {
		*feature = false
		for _, blocks := range []int{1, 2, 3, 100} {
			thirds := b[1:][:3*blocks*CRCBlock]
			if got, want := CRCOfThirds(thirds), libraryCRCOfThirds(thirds); got != want {
				t.Errorf("without %d features, thirds of %d blocks have %#x, want %#x", without, blocks, got, want)
			}
		}
	}
}
