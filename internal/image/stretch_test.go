package image

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/sys"
)

func TestStretchesMakeUpTheContentsInAnyOrder(t *testing.T) {
	page := sys.PageSize
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		want := make([]byte, 40*page)
		upTo := func() uint64 { return r.Uint64N([]uint64{12, 70, 300, 5 * page}[r.IntN(40)/13]) }
		for at := upTo(); at < uint64(len(want)); at += upTo() {
			for end := min(at+upTo(), uint64(len(want))); at < end; at++ {
				want[at] = byte(1 + r.IntN(255))
			}
		}
		var s sparse
		s.storeNonzero(0, want, make([]byte, preloadZeros), math.MaxUint32)
		if stored := s.Size; !s.measure(math.MaxUint32) || s.Size != stored {
			t.Fatalf("seed %d: %d bytes are refused, or measured as %d", seed, stored, s.Size)
		}
		size, skew := 4*page, seed%4*page
		got, listed := make([]byte, len(want)), make([]bool, 40)
		for _, stretch := range slices.Backward(s.Stretches(size, skew)) {
			if (stretch.End+skew)%size != 0 || stretch.End-stretch.Start > size {
				t.Fatalf("seed %d: a stretch is from %d to %d", seed, stretch.Start, stretch.End)
			}
			stretch.CopyTo(got)
			for _, pages := range stretch.Pages {
				for at := pages.Start; at < pages.End; at += page {
					listed[at/page] = true
				}
			}
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the contents differ", seed)
		}
		for i, is := range listed {
			if isZero := len(bytes.Trim(want[uint64(i)*page:][:page], "\x00")) == 0; is == isZero {
				t.Fatalf("seed %d: page %d is listed: %v, and has only zeros: %v", seed, i, is, isZero)
			}
		}
	}
}
