// Package layout estimates how often each block of a function runs, and orders the blocks: once for
// the register allocator, which wants predecessors first, and once for the code, which wants loops
// in one piece and cold blocks out of the way. Both orders otherwise follow the source, since the
// module's producer knew more about the branches than is left to see.
package layout

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Layout is the result for one function. One is reused for many.
type Layout struct {
	// Order has each block after all its predecessors, except those that close a loop.
	Order []ir.Block
	// Code is the order in which the blocks are emitted.
	Code []ir.Block

	Blocks []Block // by ir.Block
	Edges  []Edge  // by ir.Edge

	f      *ir.Func
	search ir.Search
	items  scratch.Lists[ir.Block, ir.Block]
	work   []ir.Block
	near   []ir.Block
	ready  rankHeap
	chains chains
}

// Block is what is known of a block.
type Block struct {
	// Freq is how often it runs for each call of the function.
	Freq float32
	// Loop is the header of the innermost loop that it is in, or ir.NoBlock. For a header, which
	// is in its own loop, Outer is the next loop out.
	Loop, Outer ir.Block
	Cold        bool
	// Heat is how often it ran in all, as a multiple of what is hot, if the function is profiled.
	Heat float32

	placed  bool
	depth   int32
	rank    int32    // its place in Code, before the cold blocks are moved
	waiting int32    // predecessors that are not yet in Order
	exits   int32    // for a header: the warm edges that leave its loop
	joins   int32    // the warm edges that lead to it, other than back edges
	root    ir.Block // the header of the outermost loop found so far that it is in, or itself
	share   float32  // Freq, as if each loop ran once
}

// Edge is what is known of an edge.
type Edge struct {
	Freq float32
	// Back is set if it closes a loop, and Exit if it leaves one.
	Back, Exit bool

	flow float32 // Freq, by the profile alone
}

// Compute analyses f.
func (l *Layout) Compute(f *ir.Func) {
	l.f = f
	l.search.Run(f)
	l.Blocks, l.Edges = scratch.Zeroed(l.Blocks, len(f.Blocks)), scratch.Zeroed(l.Edges, len(f.Edges))
	l.findLoops()
	l.gatherLoops()
	l.sortTopologically()
	l.findCold()
	l.estimate()
	if f.Calls > 0 {
		l.measure()
		l.chain()
	}
	l.moveCold()
	if f.Calls == 0 {
		l.rotateLoops()
	}
}

// gatherLoops puts the blocks in Code in source order, except that the blocks of a loop all go
// where its first one was.
func (l *Layout) gatherLoops() {
	// Each loop lists its blocks and inner loops, an inner loop as the complement of its header.
	// The entry block heads no loop, and so can stand for the function.
	l.items.Reset(len(l.f.Blocks))
	for _, b := range l.f.Layout {
		for item, loop := b, l.Blocks[b].Loop; ; item, loop = ^loop, l.Blocks[loop].Outer {
			first := loop != ir.NoBlock && l.items.Empty(loop)
			l.items.Push(max(loop, ir.Entry), item)
			if !first {
				break
			}
		}
	}
	l.Code, l.work = l.Code[:0], append(l.work[:0], ^ir.Entry)
	for len(l.work) > 0 {
		item := l.pop()
		if item >= 0 {
			l.Blocks[item].rank = int32(len(l.Code))
			l.Code = append(l.Code, item)
			continue
		}
		for inner := range l.items.All(^item) {
			l.work = append(l.work, inner)
		}
	}
}

func (l *Layout) pop() ir.Block {
	b := l.work[len(l.work)-1]
	l.work = l.work[:len(l.work)-1]
	return b
}

// sortTopologically fills Order, always taking the first block in Code that is ready.
func (l *Layout) sortTopologically() {
	f := l.f
	for _, b := range f.Layout {
		for _, e := range f.Blocks[b].Succs {
			if !l.Edges[e].Back {
				l.Blocks[f.Edges[e].To].waiting++
			}
		}
	}
	l.Order, l.ready = l.Order[:0], append(l.ready[:0], 0)
	for len(l.ready) > 0 {
		f.Meter.Poll()
		b := l.Code[l.ready.pop()]
		l.Order = append(l.Order, b)
		for _, e := range f.Blocks[b].Succs {
			if to := &l.Blocks[f.Edges[e].To]; !l.Edges[e].Back {
				to.waiting--
				if to.waiting == 0 {
					l.ready.push(to.rank)
				}
			}
		}
	}
}

// rankHeap is a binary heap with the least rank on top. container/heap would allocate for each.
type rankHeap []int32

func (h *rankHeap) push(rank int32) {
	s := append(*h, rank)
	for i := len(s) - 1; i > 0 && s[(i-1)/2] > s[i]; i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
	*h = s
}

func (h *rankHeap) pop() int32 {
	s := *h
	least := s[0]
	s[0], s = s[len(s)-1], s[:len(s)-1]
	for i, child := 0, 1; child < len(s); i, child = child, 2*child+1 {
		if child+1 < len(s) && s[child+1] < s[child] {
			child++
		}
		if s[i] <= s[child] {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	*h = s
	return least
}
