package size

import "github.com/pithwasm/pith/internal/dominators"

// dominatorsOf returns the immediate dominator of each node that rootNode leads to, and those nodes
// in depth-first order, in which each comes after its dominator.
func dominatorsOf(edges [][]node) (dominator, order []node) {
	order, parents, preds := depthFirst(edges)
	idom := new(dominators.Finder).Find(parents, func(list []dominators.Node, w dominators.Node) []dominators.Node {
		return append(list, preds[w]...)
	})
	dominator = make([]node, len(edges))
	for w, n := range order {
		dominator[n] = order[idom[w]]
	}
	return dominator, order
}

// depthFirst numbers the nodes, and returns by number each one's parent and predecessors. The root
// counts as its own.
func depthFirst(edges [][]node) (order []node, parents []dominators.Node, preds [][]dominators.Node) {
	type visit struct {
		node node
		from dominators.Node
	}
	number := make([]dominators.Node, len(edges)) // plus one
	for stack := []visit{{node: rootNode}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if number[v.node] == 0 {
			order, parents, preds = append(order, v.node), append(parents, v.from), append(preds, nil)
			number[v.node] = dominators.Node(len(order))
			for _, next := range edges[v.node] {
				stack = append(stack, visit{next, number[v.node] - 1})
			}
		}
		w := number[v.node] - 1
		preds[w] = append(preds[w], v.from)
	}
	return order, parents, preds
}
