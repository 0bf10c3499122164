package sys

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestShortRunsCopiesWholeRunsAndNothingElse(t *testing.T) {
	if !CanScatter() {
		return // Nothing calls it then. CI allows no skip.
	}
	type state struct{ runs, packed, at int }
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		var runs, packed, want []byte
		states := map[state]bool{{}: true}
		for range 50 {
			skip, length := r.IntN(1<<r.IntN(15)), r.IntN(1<<r.IntN(15))
			want = append(want, make([]byte, skip)...)
			for range length {
				packed = append(packed, byte(1+r.IntN(255)))
			}
			runs, want = binary.AppendUvarint(binary.AppendUvarint(runs, uint64(skip)), uint64(length)), append(want, packed[len(packed)-length:]...)
			states[state{len(runs), len(packed), len(want)}] = true
		}
		got, room := make([]byte, len(want)), r.IntN(len(want))
		s := Scattering{Runs: runs, Packed: packed}
		s.ShortRuns(got[:room])
		reached := state{len(runs) - len(s.Runs), len(packed) - len(s.Packed), int(s.At)}
		if !states[reached] || reached.at > room || len(s.Runs) == 0 {
			t.Fatalf("seed %d: it has stopped at %+v, with room for %d", seed, reached, room)
		}
		if room-reached.at > 1<<16 && len(s.Packed) > 1<<15 {
			t.Fatalf("seed %d: it has stopped early, at %+v", seed, reached)
		}
		if clear(want[reached.at:]); !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the contents differ", seed)
		}
	}
}
