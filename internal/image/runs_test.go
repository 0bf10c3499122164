package image

import (
	"math"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/wire"
)

func TestRunsMustTakeExactlyTheStoredBytes(t *testing.T) {
	short := slices.Repeat([]byte{8, 3}, 10)
	for _, c := range []struct {
		name   string
		runs   []byte
		stored int
		size   uint64 // zero if they are refused
	}{
		{"short ones", short, 30, 110},
		{"a long one between", slices.Concat(short[:6], wire.Append(wire.Append(nil, uint32(300)), uint32(200)), short), 239, 643},
		{"too few bytes", short, 29, 0},
		{"too many bytes", short, 31, 0},
		{"no last length", append(short[:20:20], 8), 30, 0},
		{"a number that does not end", append(short[:20:20], 8, 0x80), 30, 0},
		{"a length that would wrap", wire.Append(append(short[:20:20], 8), uint64(math.MaxUint64)), 29, 0},
		{"too long a skip", append(wire.Append(short[:20:20], uint64(1<<32)), 1), 31, 0},
	} {
		s := sparse{runs: c.runs, stored: make([]byte, c.stored)}
		if ok := s.measure(math.MaxUint32); ok != (c.size != 0) || s.Size != c.size && ok {
			t.Errorf("%s: accepted: %v, with %d bytes", c.name, ok, s.Size)
		}
	}
}
