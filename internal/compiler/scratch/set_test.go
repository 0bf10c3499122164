package scratch

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetFindsTheLastMember(t *testing.T) {
	const blocks = 3*64*64 + 5
	r := rand.New(rand.NewPCG(1, 2))
	var s Set[int32]
	s.Reset(blocks)
	for b := range int32(blocks) {
		s.Add(b)
	}
	in := slices.Repeat([]bool{true}, blocks)
	for _, b := range r.Perm(blocks) {
		s.Remove(int32(b))
		in[b] = false
		from := r.IntN(blocks)
		want := from
		for want >= 0 && !in[want] {
			want--
		}
		if got := s.AtOrBefore(int32(from)); got != int32(want) {
			t.Fatalf("from %d: got %d, want %d", from, got, want)
		}
	}
}
