//go:build amd64 || arm64

package heap

import (
	"math/rand/v2"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// The model's heaps are too small for far references, and for marking to pause.
func TestMarkingFindsAllOfALargeGraph(t *testing.T) {
	const roots, nodes, size = 256, 600_000, 12
	g, node := newGuest(t, roots, Options{}), newType(wasm.FormStruct, anyRef, anyRef)
	sampled := 0
	g.SetSampler(1, func(*Type, uint32) func() {
		sampled++
		return func() { sampled-- }
	})
	// Each node lengthens a list, and some get an edge from the head of another. Some lists are dropped.
	rng := rand.New(rand.NewPCG(1, 2))
	for range nodes {
		list := rng.IntN(roots)
		g.growList(t, list, node, 1)
		if from := g.roots[rng.IntN(roots)]; from != 0 && rng.IntN(500) == 0 {
			g.write(from, node.Fields[1].Offset, g.roots[list])
		}
		if rng.IntN(4000) == 0 {
			g.roots[list] = 0
		}
	}
	reachable := func() int {
		seen := map[abi.Ref]bool{0: true}
		for work := append([]abi.Ref(nil), g.roots...); len(work) != 0; work = work[1:] {
			if ref := work[0]; !seen[ref] {
				seen[ref] = true
				work = append(work, abi.Ref(g.Field(ref, 0)[0]), abi.Ref(g.Field(ref, 1)[0]))
			}
		}
		return len(seen) - 1
	}
	want := reachable()
	if want*size < 2*stride || want >= sampled {
		t.Fatalf("%d of %d nodes are reachable, which tests too little", want, sampled)
	}
	if check(g.Census()); sampled != want {
		t.Errorf("a census leaves %d nodes, want %d", sampled, want)
	}
	if check(g.Collect()); g.Stats().Live != uint64(want*size) || reachable() != want {
		t.Errorf("a collection leaves %d bytes and %d nodes, want %d nodes", g.Stats().Live, reachable(), want)
	}
}
