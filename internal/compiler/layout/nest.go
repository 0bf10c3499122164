package layout

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Nest tells a target where it can compute once what a loop needs in every turn. One is reused for many functions.
type Nest struct {
	ir.Dominators
	l *Layout
	// calls marks the headers of the loops that make calls.
	calls []bool
}

// nestBytes is the memory of a Nest for each block.
const nestBytes = 80

// Compute analyses the function that l was computed for. Calls in cold blocks count only if all is set.
func (n *Nest) Compute(l *Layout, all bool) {
	f := l.f
	f.Meter.Charge(nestBytes * len(f.Blocks))
	n.Dominators.Compute(f)
	n.l, n.calls = l, scratch.Zeroed(n.calls, len(f.Blocks))
	isCall := func(v ir.Value) bool { return f.Insts[v].Op == ir.OpCall }
	for _, b := range l.Order {
		loop := l.Blocks[b].Loop
		if loop == ir.NoBlock || n.calls[loop] || l.Blocks[b].Cold && !all || !slices.ContainsFunc(f.Blocks[b].Insts, isCall) {
			continue
		}
		for ; loop != ir.NoBlock && !n.calls[loop]; loop = l.Blocks[loop].Outer {
			n.calls[loop] = true
		}
	}
}

// IsCallFree reports whether b is the header of a loop that makes no calls. It is only an estimate: it misses
// a call on a way into the middle of an irreducible loop.
func (n *Nest) IsCallFree(b ir.Block) bool { return n.l.Blocks[b].Loop == b && !n.calls[b] }

// Ahead returns a block that every way into b's loop passes, if b would gain by having a value computed at
// its end. It does not if a call would come between, or b seems to run hardly more often.
func (n *Nest) Ahead(b ir.Block) (ir.Block, bool) {
	l, header := n.l, n.l.Blocks[b].Loop
	if header == ir.NoBlock || n.calls[header] || l.f.Crowded || !n.Dominates(header, b) {
		return ir.NoBlock, false
	}
	ahead := n.Idom[header]
	return ahead, l.Blocks[b].Freq > l.Blocks[ahead].Freq && l.f.Terminator(ahead).Op != ir.OpCatch
}
