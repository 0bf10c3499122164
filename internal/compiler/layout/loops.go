package layout

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// findLoops builds the loop forest, inner loops first, by walking back from each edge that leads to
// an ancestor in the depth-first search. The walk passes only through the header's descendants, so
// other ways into an irreducible loop are ignored, and it steps over a finished inner loop at once.
func (l *Layout) findLoops() {
	f := l.f
	for _, b := range f.Layout {
		l.Blocks[b] = Block{Loop: ir.NoBlock, Outer: ir.NoBlock, root: b, Cold: f.Blocks[b].Cold}
	}
	for _, header := range slices.Backward(l.search.Preorder) {
		f.Meter.Poll()
		l.work = l.work[:0]
		for _, e := range f.Blocks[header].Preds {
			if from := f.Edges[e].From; l.search.Descends(from, header) {
				l.Edges[e].Back, l.Blocks[header].Loop = true, header
				l.work = append(l.work, from)
			}
		}
		l.collectLoop(header)
	}
	for _, b := range l.search.Preorder {
		info := &l.Blocks[b]
		if around := l.around(b); around != ir.NoBlock {
			info.depth = l.Blocks[around].depth
		}
		if info.Loop == b {
			info.depth++
		}
	}
	for _, b := range f.Layout {
		for _, e := range f.Blocks[b].Succs {
			l.Edges[e].Exit = l.leaves(l.Blocks[b].Loop, f.Edges[e].To)
		}
	}
}

func (l *Layout) collectLoop(header ir.Block) {
	for len(l.work) > 0 {
		b := l.rootOf(l.pop())
		if b == header || !l.search.Descends(b, header) {
			continue
		}
		info := &l.Blocks[b]
		info.root = header
		if info.Loop == b {
			info.Outer = header
		} else {
			info.Loop = header
		}
		for _, e := range l.f.Blocks[b].Preds {
			l.work = append(l.work, l.f.Edges[e].From)
		}
	}
}

func (l *Layout) rootOf(b ir.Block) ir.Block {
	for l.Blocks[b].root != b {
		l.Blocks[b].root = l.Blocks[l.Blocks[b].root].root
		b = l.Blocks[b].root
	}
	return b
}

// around returns the innermost loop that b is in and does not head.
func (l *Layout) around(b ir.Block) ir.Block {
	if l.Blocks[b].Loop == b {
		return l.Blocks[b].Outer
	}
	return l.Blocks[b].Loop
}

// leaves reports whether an edge from a block of the given loop goes out of it. An edge that enters
// an inner loop sideways does not, as far as the depths show.
func (l *Layout) leaves(loop, to ir.Block) bool {
	if loop == ir.NoBlock || to == loop || l.around(to) == loop {
		return false
	}
	return l.Blocks[to].Loop == to || l.Blocks[to].depth <= l.Blocks[loop].depth
}
