// Package dominators finds the immediate dominators of a graph: for each node, the last other one that
// every path from the root to it passes through. The compiler asks it about blocks, and the size
// profiler about calls.
//
// It is Lengauer and Tarjan's algorithm with path compression alone, which takes O(m log n) steps for m
// edges and n nodes. The simpler ones take n² on some graphs, and both graphs come from untrusted
// modules. Nothing recurses, since a path may be as long as the module.
package dominators

import "slices"

// Node is a place in the preorder of a depth-first search. The root is zero.
type Node int32

// Finder holds the scratch memory. One may be reused for many graphs.
type Finder struct {
	nodes             []state
	idom, preds, path []Node
}

type state struct {
	// semi is the node's semidominator: the earliest one with a path to it that passes only through later ones.
	semi Node
	// ancestor starts as its parent and moves up as paths are compressed. best is the node with the
	// earliest semidominator from it up to, and not including, that ancestor.
	ancestor, best Node
	// waiting starts the list of the nodes whose semidominator this one is. Once it has had its turn and
	// joined such a list itself, waiting is its link. Zero ends a list.
	waiting Node
}

// Find returns the immediate dominator of each node, and zero for the root. The result is good until the
// next call. parents has each node's parent in the search, and appendPreds appends a node's predecessors to a list.
func (f *Finder) Find(parents []Node, appendPreds func([]Node, Node) []Node) []Node {
	f.nodes, f.idom = slices.Grow(f.nodes[:0], len(parents)), append(f.idom[:0], parents...)
	for v, parent := range parents {
		f.nodes = append(f.nodes, state{ancestor: parent, best: Node(v)})
	}
	for w := Node(len(parents) - 1); w > 0; w-- {
		f.settleWaiting(w)
		semi := parents[w]
		f.preds = appendPreds(f.preds[:0], w)
		for _, v := range f.preds {
			if v > w {
				v = f.nodes[f.best(v, w)].semi
			}
			semi = min(semi, v)
		}
		f.nodes[w].semi = semi
		if semi != parents[w] {
			f.nodes[w].waiting, f.nodes[semi].waiting = f.nodes[semi].waiting, w
		}
	}
	f.settleWaiting(0)
	f.idom[0] = 0
	for w := 1; w < len(parents); w++ {
		if f.idom[w] != f.nodes[w].semi {
			f.idom[w] = f.idom[f.idom[w]]
		}
	}
	return f.idom
}

// settleWaiting gives each node whose semidominator is w either its immediate dominator, which is then w,
// or an earlier node that has the same one.
func (f *Finder) settleWaiting(w Node) {
	for v := f.nodes[w].waiting; v != 0; v = f.nodes[v].waiting {
		f.idom[v] = w
		if u := f.best(v, w); f.nodes[u].semi < w {
			f.idom[v] = u
		}
	}
}

// best returns the node with the earliest semidominator among v and those of its ancestors that come
// after w, and shortens the path for the next time.
func (f *Finder) best(v, w Node) Node {
	f.path = f.path[:0]
	for u := v; f.nodes[u].ancestor > w; u = f.nodes[u].ancestor {
		f.path = append(f.path, u)
	}
	for _, u := range slices.Backward(f.path) {
		n := &f.nodes[u]
		above := &f.nodes[n.ancestor]
		if f.nodes[above.best].semi < f.nodes[n.best].semi {
			n.best = above.best
		}
		n.ancestor = above.ancestor
	}
	return f.nodes[v].best
}
