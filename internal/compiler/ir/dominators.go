package ir

import (
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/dominators"
)

// Search is a depth-first search of a function's blocks from Entry. It follows edges to cold
// blocks last, so that a rarely used way into the middle of a loop is not taken for its header.
type Search struct {
	// Preorder and Postorder list the blocks as they were entered and left.
	Preorder, Postorder []Block
	// Number is each block's place in Preorder, and last that of its last descendant.
	Number, last []int32
	// parent is indexed by, and holds, places in Preorder.
	parent []dominators.Node
	stack  []searchFrame
}

type searchFrame struct {
	block Block
	next  int32 // the index of the successor to try
	// skipped is set once a cold successor has been left for a second round, and takesCold in that round.
	skipped, takesCold bool
}

// Run searches f.
func (s *Search) Run(f *Func) {
	s.Number = scratch.Filled(s.Number, len(f.Blocks), -1)
	s.last = scratch.Resized(s.last, len(f.Blocks))
	s.Preorder, s.Postorder, s.parent = s.Preorder[:0], s.Postorder[:0], s.parent[:0]
	s.enter(Entry, 0)
	for len(s.stack) > 0 {
		top := &s.stack[len(s.stack)-1]
		b, succs := top.block, f.Blocks[top.block].Succs
		switch {
		case int(top.next) < len(succs):
			to := f.Edges[succs[top.next]].To
			top.next++
			if s.Number[to] >= 0 {
				continue
			}
			if f.Blocks[to].Cold && !top.takesCold {
				top.skipped = true
			} else {
				s.enter(to, s.Number[b])
			}
		case top.skipped:
			top.next, top.skipped, top.takesCold = 0, false, true
		default:
			s.last[b] = int32(len(s.Preorder) - 1)
			s.Postorder = append(s.Postorder, b)
			s.stack = s.stack[:len(s.stack)-1]
		}
	}
}

func (s *Search) enter(b Block, parent int32) {
	s.Number[b] = int32(len(s.Preorder))
	s.Preorder = append(s.Preorder, b)
	s.parent = append(s.parent, dominators.Node(parent))
	s.stack = append(s.stack, searchFrame{block: b})
}

// Descends reports whether the search reached b through ancestor, or they are the same.
func (s *Search) Descends(b, ancestor Block) bool {
	return s.Number[ancestor] <= s.Number[b] && s.Number[b] <= s.last[ancestor]
}

// Dominators is a function's dominator tree.
type Dominators struct {
	// Idom is each block's immediate dominator. Entry is its own.
	Idom []Block
	// Order is a preorder of the tree in which a block follows all its predecessors, except
	// those that close a cycle.
	Order []Block

	search      Search
	place, size []int32 // by block: where its subtree starts in Order, and how long it is

	finder dominators.Finder
	next   []int32 // by block: where its next child goes in Order
}

// Compute builds the tree for f, every block of which must be reachable.
func (d *Dominators) Compute(f *Func) {
	d.search.Run(f)
	blocks := d.search.Preorder
	idom := d.finder.Find(d.search.parent, func(preds []dominators.Node, w dominators.Node) []dominators.Node {
		f.Meter.Poll()
		for _, e := range f.Blocks[blocks[w]].Preds {
			preds = append(preds, dominators.Node(d.search.Number[f.Edges[e].From]))
		}
		return preds
	})
	d.Idom = scratch.Resized(d.Idom, len(f.Blocks))
	for w, b := range blocks {
		d.Idom[b] = blocks[idom[w]]
	}
	d.number(len(f.Blocks))
}

// number lays the tree out in Order, with siblings in reverse postorder.
func (d *Dominators) number(numBlocks int) {
	post := d.search.Postorder
	d.size = scratch.Filled(d.size, numBlocks, 1)
	d.place = scratch.Resized(d.place, numBlocks)
	for _, b := range post[:len(post)-1] {
		d.size[d.Idom[b]] += d.size[b]
	}
	d.Order = scratch.Resized(d.Order, len(post))
	next := scratch.Resized(d.next, numBlocks)
	d.Order[0], d.place[Entry], next[Entry] = Entry, 0, 1
	for i := len(post) - 2; i >= 0; i-- {
		b := post[i]
		at := next[d.Idom[b]]
		next[d.Idom[b]] += d.size[b]
		d.Order[at], d.place[b], next[b] = b, at, at+1
	}
	d.next = next
}

// Dominates reports whether every path to b passes through a. A block dominates itself.
func (d *Dominators) Dominates(a, b Block) bool {
	return uint32(d.place[b]-d.place[a]) < uint32(d.size[a])
}
