package size

// dominators returns the immediate dominator of each node that rootNode leads to, and those nodes
// in depth-first order, in which each comes after its dominator.
//
// It is Lengauer and Tarjan's algorithm with path compression alone, O(m log n) on any graph. The
// iterative algorithm that suits control flow takes many rounds on a call graph. Nothing recurses,
// since a chain of calls may be as long as the module.
func dominators(edges [][]node) (dominator, order []node) {
	order, parent, preds := depthFirst(edges)
	// From here on a node goes by its place in order.
	n := len(order)
	f := forest{ancestor: make([]int32, n), best: make([]int32, n), semi: make([]int32, n)}
	for v := range int32(n) {
		f.ancestor[v], f.best[v], f.semi[v] = none, v, v
	}
	idom, buckets := make([]int32, n), make([][]int32, n)
	for w := int32(n - 1); w > 0; w-- {
		for _, v := range preds[w] {
			f.semi[w] = min(f.semi[w], f.semi[f.eval(v)])
		}
		p := parent[w]
		buckets[f.semi[w]], f.ancestor[w] = append(buckets[f.semi[w]], w), p
		for _, v := range buckets[p] {
			if idom[v] = f.eval(v); f.semi[idom[v]] == f.semi[v] {
				idom[v] = p
			}
		}
		buckets[p] = buckets[p][:0]
	}
	dominator = make([]node, len(edges))
	for w := 1; w < n; w++ {
		if idom[w] != f.semi[w] {
			idom[w] = idom[idom[w]]
		}
		dominator[order[w]] = order[idom[w]]
	}
	return dominator, order
}

const none = -1

// depthFirst numbers the nodes, and returns by number each one's parent and predecessors.
func depthFirst(edges [][]node) (order []node, parent []int32, preds [][]int32) {
	type visit struct {
		node node
		from int32
	}
	number := make([]int32, len(edges)) // plus one
	for stack := []visit{{rootNode, none}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if number[v.node] == 0 {
			order, parent, preds = append(order, v.node), append(parent, v.from), append(preds, nil)
			number[v.node] = int32(len(order))
			for _, next := range edges[v.node] {
				stack = append(stack, visit{next, number[v.node] - 1})
			}
		}
		if w := number[v.node] - 1; v.from != none {
			preds[w] = append(preds[w], v.from)
		}
	}
	return order, parent, preds
}

// forest is the part of the depth-first tree that has been processed.
type forest struct {
	ancestor, best, semi []int32
	path                 []int32
}

// eval returns the node with the lowest semidominator on the way from v up to, and not including,
// the root of its tree.
func (f *forest) eval(v int32) int32 {
	f.path = f.path[:0]
	for u := v; f.ancestor[u] != none && f.ancestor[f.ancestor[u]] != none; u = f.ancestor[u] {
		f.path = append(f.path, u)
	}
	for i := len(f.path) - 1; i >= 0; i-- {
		u := f.path[i]
		a := f.ancestor[u]
		if f.semi[f.best[a]] < f.semi[f.best[u]] {
			f.best[u] = f.best[a]
		}
		f.ancestor[u] = f.ancestor[a]
	}
	return f.best[v]
}
