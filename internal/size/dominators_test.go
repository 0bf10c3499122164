package size

import (
	"testing"

	"pgregory.net/rapid"
)

// reachedWithout returns the nodes that the root leads to when one is taken away.
func reachedWithout(edges [][]node, gone node) []bool {
	reached := make([]bool, len(edges))
	var visit func(node)
	visit = func(n node) {
		if n != gone && !reached[n] {
			reached[n] = true
			for _, next := range edges[n] {
				visit(next)
			}
		}
	}
	visit(rootNode)
	return reached
}

func TestANodeDominatesWhatGoesWithIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 24).Draw(t, "nodes")
		target := rapid.Map(rapid.IntRange(0, n-1), func(i int) node { return node(i) })
		edges := rapid.SliceOfN(rapid.SliceOfN(target, 1, 3), n, n).Draw(t, "edges")
		dominator, order := dominatorsOf(edges)
		for _, gone := range order[1:] {
			reached, dominated := reachedWithout(edges, gone), make([]bool, n)
			for _, v := range order[1:] {
				if dominated[v] = v == gone || dominated[dominator[v]]; dominated[v] == reached[v] {
					t.Fatalf("without %d, reaching %d is %v, but the dominators are %v", gone, v, reached[v], dominator)
				}
			}
		}
	})
}
