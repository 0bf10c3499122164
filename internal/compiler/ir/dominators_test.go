package ir

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// anyGraph makes a control flow graph, which may be irreducible, in which every block is reachable.
func anyGraph(t *rapid.T, f *Func) {
	f.Reset(0, 1)
	n := rapid.IntRange(2, 24).Draw(t, "blocks")
	for range n - 1 {
		b := f.NewBlock()
		f.Layout, f.Blocks[b].Cold = append(f.Layout, b), rapid.Bool().Draw(t, "cold")
	}
	for range rapid.IntRange(0, 3*n).Draw(t, "edges") {
		f.Connect(Block(rapid.IntRange(0, n-1).Draw(t, "from")), Block(rapid.IntRange(1, n-1).Draw(t, "to")))
	}
	f.Relink(nil)
}

// dominatesByDefinition reports whether b cannot be reached once a is taken away.
func dominatesByDefinition(f *Func, a, b Block) bool {
	reached := make(map[Block]bool)
	var visit func(Block)
	visit = func(at Block) {
		if at != a && !reached[at] {
			reached[at] = true
			for i := range f.Blocks[at].Succs {
				visit(f.Succ(at, i))
			}
		}
	}
	visit(Entry)
	return !reached[b]
}

func TestDominatorsAgreeWithTheirDefinition(t *testing.T) {
	var (
		f Func
		d Dominators
	)
	rapid.Check(t, func(t *rapid.T) {
		anyGraph(t, &f)
		d.Compute(&f)
		if !slices.Equal(slices.Sorted(slices.Values(d.Order)), f.Layout) {
			t.Fatalf("the order %v does not list the blocks %v", d.Order, f.Layout)
		}
		for i, b := range d.Order {
			for j, a := range d.Order {
				want := dominatesByDefinition(&f, a, b)
				if d.Dominates(a, b) != want || want && j > i {
					t.Fatalf("%d dominates %d: got %t, want %t, in the order %v", a, b, d.Dominates(a, b), want, d.Order)
				}
				if b != Entry && (want && a != b) != dominatesByDefinition(&f, a, d.Idom[b]) {
					t.Fatalf("%d is not the immediate dominator of %d, as %d shows", d.Idom[b], b, a)
				}
			}
			for _, e := range f.Blocks[b].Preds {
				if from := f.Edges[e].From; slices.Index(d.Order, from) >= i && !d.search.Descends(from, b) {
					t.Fatalf("%d comes before its predecessor %d, which closes no cycle", b, from)
				}
			}
		}
	})
}
