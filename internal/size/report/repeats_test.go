package report

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRepeatsAreRealAndDoNotOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		phrases := rapid.SliceOfN(rapid.SliceOfN(rapid.ByteRange(0, 3), 1, 80), 1, 4).Draw(t, "phrases")
		data := slices.Concat(rapid.SliceOfN(rapid.SampledFrom(phrases), 1, 30).Draw(t, "text")...)
		wall := rapid.IntRange(0, len(data)).Draw(t, "wall")
		done := 0
		for _, r := range findRepeats(data, []int{wall, len(data)}) {
			crosses := func(at int) bool { return at < wall && wall < at+r.length }
			if r.length < minRepeat || r.at < done || r.source+r.length > r.at || crosses(r.at) || crosses(r.source) ||
				!bytes.Equal(data[r.source:][:r.length], data[r.at:][:r.length]) {
				t.Fatalf("%+v after %d", r, done)
			}
			done = r.at + r.length
		}
	})
}

func TestTheShortestRepeatIsFoundAtAnyAlignment(t *testing.T) {
	distinct := make([]byte, 200)
	for i := range distinct {
		distinct[i] = byte(i)
	}
	for source := range 2 * block {
		data := slices.Concat(distinct, distinct[source:][:minRepeat])
		if got, want := findRepeats(data, []int{len(data)}), (repeat{source, len(distinct), minRepeat}); !slices.Equal(got, []repeat{want}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
