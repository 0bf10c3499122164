package layout

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// The guesses that frequencies are made from.
const (
	loopTrips = 8
	// Loops nested deeper than this are not taken to run more often still.
	maxLoopDepth = 6
	coldChance   = 1.0 / 1024
	// minShare keeps the end of a long chain of branches from counting for nothing.
	minShare = 1.0 / 4096
)

// findCold marks the blocks that can only end in a trap or a call that never returns, and those that
// only cold blocks and unlikely edges lead to. A function that has nothing else is not cold.
func (l *Layout) findCold() {
	f := l.f
	for _, b := range slices.Backward(l.Order) {
		cold := f.Terminator(b).Op != ir.OpReturn && f.Terminator(b).Op != ir.OpTailCall
		for _, e := range f.Blocks[b].Succs {
			cold = cold && !l.Edges[e].Back && l.Blocks[f.Edges[e].To].Cold
		}
		l.Blocks[b].Cold = l.Blocks[b].Cold || cold
	}
	l.Blocks[ir.Entry].Cold = false
	for _, b := range l.Order {
		info := &l.Blocks[b]
		if b != ir.Entry && info.joins == 0 {
			info.Cold = true
		}
		if info.Cold {
			continue
		}
		for _, e := range f.Blocks[b].Succs {
			to := &l.Blocks[f.Edges[e].To]
			if !l.Edges[e].Back && !f.Edges[e].Unlikely {
				to.joins++
			}
			if l.Edges[e].Exit && !to.Cold {
				l.Blocks[info.Loop].exits++
			}
		}
	}
}

// estimate passes each block's share of the calls on to its successors. The exits of a loop divide
// what entered it evenly, and take nothing from the blocks inside.
func (l *Layout) estimate() {
	f := l.f
	l.Blocks[ir.Entry].share = 1
	for _, b := range l.Order {
		info := &l.Blocks[b]
		f.Meter.Poll()
		info.share = min(max(info.share, minShare), 1)
		info.Freq = info.share * trips(info.depth)
		var total float32
		for _, e := range f.Blocks[b].Succs {
			total += l.weight(e)
		}
		for _, e := range f.Blocks[b].Succs {
			to := &l.Blocks[f.Edges[e].To]
			share, depth := info.share*l.weight(e)/total, info.depth
			if l.Edges[e].Exit && !to.Cold {
				header := &l.Blocks[info.Loop]
				share, depth = min(header.share/float32(max(header.exits, 1)), info.share*loopTrips), min(depth-1, to.depth)
			}
			if !l.Edges[e].Back {
				to.share += share
			}
			l.Edges[e].Freq = share * trips(depth)
		}
	}
}

func trips(depth int32) float32 {
	n := float32(1)
	for range min(depth, maxLoopDepth) {
		n *= loopTrips
	}
	return n
}

// weight is how likely an edge is, next to the others from its block.
func (l *Layout) weight(e ir.Edge) float32 {
	to := &l.Blocks[l.f.Edges[e].To]
	switch {
	case to.Cold, l.f.Edges[e].Unlikely:
		return coldChance
	case l.Edges[e].Exit:
		return 1.0 / 64
	case l.Edges[e].Back:
		return 1
	}
	// A block that many branches lead to, such as an error exit, is not what each of them is for.
	return 1 / float32(max(to.joins-1, 1))
}
