package regalloc

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSequencedMovesActAsIfMadeAtOnce(t *testing.T) {
	var s sequencer
	rapid.Check(t, func(t *rapid.T) {
		var f Func
		f.Reset()
		class := rapid.SampledFrom([]Class{Int, Float}).Draw(t, "class")
		places := []Loc{0, 1, 2, 3, 4}
		for range rapid.IntRange(0, 3).Draw(t, "slots") {
			places = append(places, f.newSlot(16))
		}
		// Each place starts with a value of its own, which a move of fewer bytes destroys.
		held := make(map[Loc]VReg)
		for _, l := range append(places, Constant) {
			held[l] = f.NewVReg(VRegInfo{Class: class, Size: rapid.SampledFrom([]uint8{4, 8}).Draw(t, "size"), Constant: l == Constant})
		}
		// A permutation is all cycles, some of which the changes then break.
		var moves []Move
		want := make(map[Loc]VReg)
		for i, from := range rapid.Permutation(places).Draw(t, "sources") {
			if rapid.IntRange(0, 4).Draw(t, "change") == 4 {
				from = rapid.SampledFrom(append(slices.Clip(places), Constant)).Draw(t, "source")
			}
			m := Move{From: from, To: places[i], V: held[from], Size: f.VRegs[held[from]].Size}
			want[m.To], moves = m.V, append(moves, slices.Repeat([]Move{m}, rapid.IntRange(1, 2).Draw(t, "copies"))...)
		}
		s.reset(&f)
		s.write(moves)

		for _, m := range f.Moves {
			cut := func(v VReg) VReg {
				if f.VRegs[v].Size > m.Size {
					return NoVReg
				}
				return v
			}
			if m.Swap && (class != Int || !m.From.IsReg() || !m.To.IsReg()) {
				t.Fatalf("%+v cannot be an exchange", m)
			}
			old := held[m.To]
			held[m.To] = cut(held[m.From])
			if m.Swap {
				held[m.From] = cut(old)
			}
		}
		for l, v := range want {
			if held[l] != v {
				t.Fatalf("%s holds v%d, want v%d, after %+v", l, held[l], v, f.Moves)
			}
		}
		if most := len(places) * 3 / 2; len(f.Moves) > most {
			t.Fatalf("%d moves are more than one for each place and one for each cycle", len(f.Moves))
		}
		if slices.ContainsFunc(s.places, func(e moveEnds) bool { return e != moveEnds{} }) {
			t.Fatalf("the sequencer is not ready for more moves: %+v", s.places)
		}
	})
}
