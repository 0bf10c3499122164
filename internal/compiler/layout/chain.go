package layout

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// chains are runs of blocks that fall into each other. They are made as Pettis and Hansen do: from the busiest edge
// down, one that leads from the end of a chain to the start of another joins the two. The cost is that of a sort.
type chains struct {
	links []link // by block
	edges []ir.Edge
}

// What an edge's flow counts for.
const (
	jumpGain = 1.5 // The jump goes altogether.
	backGain = 0.5 // One edge of a loop must be a jump, and this is best.
	// keptOrderGain and minMovedHeat favour the source's order, which has the shortest jumps.
	keptOrderGain, minMovedHeat = 1.2, 0.25
)

// rareHeat is that below which a chain is moved out of the way.
const rareHeat = 0.25

type link struct {
	next ir.Block
	// other is, for a block at one end of its chain, that at the other.
	other            ir.Block
	hasNext, follows bool
}

// chain reorders Code by the profile. Chains stay in the order of their first blocks there, but for those that rarely run.
func (l *Layout) chain() {
	f, c := l.f, &l.chains
	c.links, c.edges = scratch.Zeroed(c.links, len(f.Blocks)), c.edges[:0]
	for _, b := range l.Code {
		c.links[b].other = b
		for _, e := range f.Blocks[b].Succs {
			if l.gain(e) > 0 {
				c.edges = append(c.edges, e)
			}
		}
	}
	slices.SortStableFunc(c.edges, func(x, y ir.Edge) int {
		f.Meter.Poll()
		return cmp.Compare(l.gain(y), l.gain(x))
	})
	for _, e := range c.edges {
		c.join(f.Edges[e].From, f.Edges[e].To)
	}
	l.work = append(l.work[:0], l.Code...)
	l.Code = l.Code[:0]
	for _, rare := range [...]bool{false, true} {
		for _, head := range l.work {
			if !c.links[head].follows && l.isRare(head) == rare {
				l.Code = c.appendChain(l.Code, head)
			}
		}
	}
}

// gain is what it is worth for an edge to need no jump.
func (l *Layout) gain(e ir.Edge) float32 {
	f, edge := l.f, &l.f.Edges[e]
	from, to := &l.Blocks[edge.From], &l.Blocks[edge.To]
	gain := l.Edges[e].flow
	switch op := f.Terminator(edge.From).Op; {
	case op == ir.OpSwitch, from.Cold, to.Cold:
		return 0
	case op == ir.OpJump:
		gain *= jumpGain
	case l.Edges[e].Back:
		gain *= backGain
	}
	if to.rank == from.rank+1 {
		return gain * keptOrderGain
	}
	if gain*f.Calls < minMovedHeat {
		return 0
	}
	return gain
}

func (c *chains) join(from, to ir.Block) {
	tail, head := &c.links[from], &c.links[to]
	if tail.hasNext || head.follows || tail.other == to {
		return
	}
	first, last := tail.other, head.other
	tail.next, tail.hasNext, head.follows = to, true, true
	c.links[first].other, c.links[last].other = last, first
}

func (c *chains) appendChain(code []ir.Block, b ir.Block) []ir.Block {
	for code = append(code, b); c.links[b].hasNext; code = append(code, b) {
		b = c.links[b].next
	}
	return code
}

// isRare reports whether a chain would only be in the way of hot code.
func (l *Layout) isRare(head ir.Block) bool {
	if head == ir.Entry || l.f.Small {
		return false
	}
	for b := head; l.Blocks[b].Heat < rareHeat; b = l.chains.links[b].next {
		if !l.chains.links[b].hasNext {
			return true
		}
	}
	return false
}
