package emit

import (
	"slices"
	"testing"
)

// A toy target has jumps of three classes, with different reaches.
const far, near Cond = 0, 2 * JumpClass

var toySizes = [4]JumpSize{
	far / JumpClass:    {Short: 4, Long: 8, Min: -1000, Max: 1000},
	Always / JumpClass: {Short: 4, Long: 4},
	near / JumpClass:   {Short: 4, Long: 8, Min: -100, Max: 100},
}

func TestEachClassOfJumpHasItsOwnReach(t *testing.T) {
	for gap, want := range map[int][]uint8{
		100:  {4, 4, 4},
		104:  {4, 4, 8},
		988:  {4, 4, 8},
		992:  {8, 4, 8}, // only because the last has grown
		2000: {8, 4, 8},
	} {
		var b Buffer
		end := b.NewLabel()
		for _, cc := range []Cond{far, Always, near.Negated()} {
			b.Jump(cc, end)
		}
		b.Code = append(b.Code, make([]byte, gap)...)
		b.Bind(end)
		var got []uint8
		b.Finish(&Encoding{Jumps: toySizes, WriteJumps: func(code []byte, jumps []Jump) {
			for _, j := range jumps {
				got = append(got, j.Size)
				if to := int(j.At) + int(j.Size) + int(j.Distance); to != len(code) {
					t.Errorf("over %d bytes: the jump at %d goes to %d, want %d", gap, j.At, to, len(code))
				}
			}
		}})
		if !slices.Equal(got, want) {
			t.Errorf("over %d bytes: the jumps take %v bytes, want %v", gap, got, want)
		}
	}
}
