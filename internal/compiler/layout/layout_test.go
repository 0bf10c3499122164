package layout

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// graph makes a function whose blocks are named by the letters from a, in source order. Each word lists
// the successors of one block. A "." returns instead, a "!" traps, and a "*" marks the block as cold.
func graph(text string) *ir.Func {
	f, words := new(ir.Func), strings.Fields(text)
	f.Reset(0, 1)
	for range words[1:] {
		f.Layout = append(f.Layout, f.NewBlock())
	}
	for i, word := range words {
		b, last := ir.Block(i), ir.OpBranch
		for _, c := range word {
			switch c {
			case '.':
				last = ir.OpReturn
			case '!':
				last = ir.OpTrap
			case '*':
				f.Blocks[b].Cold = true
			default:
				f.Connect(b, ir.Block(c-'a'))
			}
		}
		f.Append(b, ir.Inst{Op: last})
	}
	return f
}

func layoutOf(text string) *Layout {
	l := new(Layout)
	l.Compute(graph(text))
	return l
}

// letters names blocks, with a dash for none.
func letters(blocks []ir.Block) string {
	var text []byte
	for _, b := range blocks {
		text = append(text, "-abcdefgh"[b+1])
	}
	return string(text)
}

func TestTheOrderOfTheCode(t *testing.T) {
	for _, test := range []struct{ name, graph, want string }{
		{"follows the source", "cb d d .", "abcd"},
		{"has a trap last", "bc ! .", "acb"},
		{"has what can only trap last", "bd c ! .", "adbc"},
		{"has a cold block last", "bc *c .", "acb"},
		{"has what only cold blocks lead to last", "bd *c d .", "adbc"},
		{"has a trap in the first gap after its branch", "be cd . . !", "abced"},
		{"keeps a loop that never ends in place", "bc b .", "abc"},
		{"has a loop in one piece", "b cd . bc", "abdc"},
		{"starts a loop with the block that only jumps back", "b cd b .", "acbd"},
		{"has an inner loop in one piece", "b c de bf cd .", "abcedf"},
	} {
		if got := letters(layoutOf(test.graph).Code); got != test.want {
			t.Errorf("it %s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestEachBlocksInnermostLoop(t *testing.T) {
	for _, test := range []struct{ name, graph, want string }{
		{"no loop", "bc c .", "---"},
		{"one block", "b bc .", "-b-"},
		{"nested", "b c cd be .", "-bcb-"},
		{"two back edges", "b cd b be .", "-bbb-"},
		{"two entries", "bc c bd .", "-bb-"},
		{"a cold way into the middle", "bc *d d ce .", "--cc-"},
	} {
		var headers []ir.Block
		for _, b := range layoutOf(test.graph).Blocks {
			headers = append(headers, b.Loop)
		}
		if got := letters(headers); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestHowOftenEachBlockRuns(t *testing.T) {
	for _, test := range []struct {
		name, graph string
		want        []float32
	}{
		{"a branch goes either way", "bc d d .", []float32{1, 0.5, 0.5, 1}},
		{"a loop repeats, and ends once", "b bc .", []float32{1, loopTrips, 1}},
		{"loops multiply", "b c cd be .", []float32{1, loopTrips, loopTrips * loopTrips, loopTrips, 1}},
		{"the exits of a loop share what entered it", "b cd be . .", []float32{1, loopTrips, loopTrips, 0.5, 0.5}},
		{"a trap is rare", "bc ! .", []float32{1, coldChance, 1}},
	} {
		var got []float32
		for _, b := range layoutOf(test.graph).Blocks {
			got = append(got, b.Freq)
		}
		if !slices.EqualFunc(got, test.want, func(x, y float32) bool { return 0.98*y < x && x < 1.02*y }) {
			t.Errorf("%s: got %v, want about %v", test.name, got, test.want)
		}
	}
}

func TestAnyGraphIsOrderedAsTheAllocatorNeeds(t *testing.T) {
	var l Layout
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`\*?([b-l]{1,3}|\.|!)`), 12, 12).Draw(t, "graph")
		f := graph(strings.Join(words, " "))
		f.Relink(nil)
		l.Compute(f)
		for _, order := range [][]ir.Block{l.Order, l.Code} {
			if order[0] != ir.Entry || !slices.Equal(slices.Sorted(slices.Values(order)), f.Layout) {
				t.Fatalf("%v does not list the blocks %v with the entry first", order, f.Layout)
			}
		}
		for i, b := range l.Order {
			if !(l.Blocks[b].Freq > 0) {
				t.Fatalf("block %d has the frequency %v", b, l.Blocks[b].Freq)
			}
			for _, e := range f.Blocks[b].Succs {
				to := f.Edges[e].To
				if l.Edges[e].Back && l.Blocks[to].Loop != to || !l.Edges[e].Back && slices.Index(l.Order, to) <= i {
					t.Fatalf("the edge from %d to %d neither goes forward in %v nor closes a loop", b, to, l.Order)
				}
			}
		}
		for i, b := range l.Code[1:] {
			if before := l.Code[i]; l.Blocks[before].Cold && len(f.Blocks[before].Succs) > 0 && !l.Blocks[b].Cold {
				t.Fatalf("a cold block that goes on comes before %d in %v", b, l.Code)
			}
		}
	})
}
