package dominators

import (
	"slices"
	"testing"
)

// Packages ir and size each check the result against the definition, on random graphs.

func TestImmediateDominators(t *testing.T) {
	var f Finder
	for _, test := range []struct {
		name  string
		preds [][]Node // of each node but the root, its parent first
		want  []Node
	}{
		{"the root alone", nil, []Node{0}},
		{"a diamond", [][]Node{{0}, {1, 3}, {0}}, []Node{0, 0, 0, 0}},
		{"a loop", [][]Node{{0, 2}, {1, 2}, {2}}, []Node{0, 0, 1, 2}},
		{"a loop with two entries", [][]Node{{0}, {1, 3}, {2, 1}}, []Node{0, 0, 1, 1}},
		{"a way round the semidominator", [][]Node{{0}, {1, 0}, {2, 1}}, []Node{0, 0, 0, 0}},
	} {
		parents := []Node{0}
		for _, preds := range test.preds {
			parents = append(parents, preds[0])
		}
		got := f.Find(parents, func(list []Node, w Node) []Node { return append(list, test.preds[w-1]...) })
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}
