package arm64

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// An access can add to its base either an index or a displacement. So one that has a static offset first needs
// its address located: added to the base of the primary region. This pass inserts those additions, so that
// accesses share them.
//
// A stretch is code with no call in it. Within one, an address is located before its first access, or before
// a loop that does not change it, and that serves all the accesses that it dominates. Each stretch starts
// afresh, since keeping both forms across a call would take two saved registers.
//
// If it seems cheaper, an address is instead located once, where it is defined, and only that form is kept
// across calls. Its other users in later stretches then take the base off again. For an argument of a call
// that costs nothing, as it takes the place of a move.
//
// One walk of the dominator tree sums the costs of both ways, and a second rewrites. The cost is linear.
type locator struct {
	f     *ir.Func
	l     *layout.Layout
	nest  *layout.Nest
	moves bool

	addresses []addressState // by value
	anchors   []anchor
	// exits has the stretch at the end of each block that the walk has passed.
	exits        []stretch
	block        ir.Block
	now, highest stretch
	old          []ir.Value
}

// A stretch is numbered from one.
type stretch int32

type addressState struct {
	block   ir.Block
	stretch stretch
	// gain is how much less it costs if it is located where it is defined.
	gain float32
	// newest is one more than the index of its latest anchor.
	newest int32
	// kept is the value that locates it where it is defined, if there is one.
	kept ir.Value
}

// An anchor is a value that was added for an address: its located form, or with kept, the one that is made of that.
type anchor struct {
	value    ir.Value
	block    ir.Block
	stretch  stretch
	previous int32
}

// The memory of this pass for each value, with an anchor, and for each block, in bytes.
const addressBytes, exitBytes = 40, 4

// run takes moves, which says that a located address means nothing after a call.
func (p *locator) run(f *ir.Func, l *layout.Layout, nest *layout.Nest, moves bool) {
	if f.Primary == ir.NoRegion {
		return
	}
	p.f, p.l, p.nest, p.moves = f, l, nest, moves
	f.Meter.Charge(addressBytes*len(f.Insts) + exitBytes*len(f.Blocks))
	p.addresses = scratch.Zeroed(p.addresses, len(f.Insts))
	p.walk(p.weigh)
	if len(p.anchors) == 0 {
		return
	}
	for v := range p.addresses {
		p.addresses[v].newest = 0
	}
	p.walk(p.rewrite)
}

func (p *locator) walk(visit func(data *ir.BlockData)) {
	p.anchors, p.exits, p.highest = p.anchors[:0], scratch.Zeroed(p.exits, len(p.f.Blocks)), 0
	for _, b := range p.nest.Order {
		p.f.Meter.Poll()
		p.block, p.now = b, p.entering(b)
		if p.now == 0 {
			p.endStretch()
		}
		visit(&p.f.Blocks[b])
		p.exits[b] = p.now
	}
}

func (p *locator) endStretch() {
	p.highest++
	p.now = p.highest
}

// entering returns the stretch that all the usual ways into b are in, or zero.
func (p *locator) entering(b ir.Block) (common stretch) {
	if p.f.Crowded {
		return 0
	}
	for _, e := range p.f.Blocks[b].Preds {
		from := p.f.Edges[e].From
		switch {
		case p.exits[from] == 0 && p.nest.IsCallFree(b) && p.nest.Dominates(b, from):
		case p.l.Blocks[from].Cold && !p.l.Blocks[b].Cold && !p.moves:
		case p.exits[from] == 0, common != 0 && common != p.exits[from]:
			return 0
		default:
			common = p.exits[from]
		}
	}
	return common
}

// cost is that of one instruction in b.
func (p *locator) cost(b ir.Block) float32 {
	const sizeCostForSpeed, sizeCostForSize = 0.25, 8
	if p.f.Small {
		return p.l.Blocks[b].Freq + sizeCostForSize
	}
	return p.l.Blocks[b].Freq + sizeCostForSpeed
}

// takesLocated reports whether an instruction is an access that can take a located address.
func (p *locator) takesLocated(in *ir.Inst) bool {
	return in.IsAccess() && in.Region() == p.f.Primary && reaches(in.Aux, int64(in.Offset())) && p.f.Insts[in.Args[0]].Op != ir.OpConst
}

// anchorOf returns the anchor of v that can serve here, or nil.
func (p *locator) anchorOf(v ir.Value) *anchor {
	for a := &p.addresses[v]; a.newest != 0; a.newest = p.anchors[a.newest-1].previous {
		if newest := &p.anchors[a.newest-1]; p.nest.Dominates(newest.block, p.block) {
			if newest.stretch != p.now {
				return nil
			}
			return newest
		}
	}
	return nil
}

func (p *locator) addAnchor(v, value ir.Value, b ir.Block) {
	p.anchors = append(p.anchors, anchor{value, b, p.now, p.addresses[v].newest})
	p.addresses[v].newest = int32(len(p.anchors))
}

// placeFor returns the block in which to locate v for an access here.
func (p *locator) placeFor(v ir.Value) ir.Block {
	ahead, ok := p.nest.Ahead(p.block)
	if ok && p.exits[ahead] == p.now && p.nest.Dominates(p.addresses[v].block, ahead) {
		return ahead
	}
	return p.block
}

func (p *locator) weigh(data *ir.BlockData) {
	f := p.f
	defined := addressState{block: p.block, stretch: p.now, gain: -p.cost(p.block)}
	for _, v := range data.Params {
		p.addresses[v] = defined
	}
	for _, v := range data.Insts {
		in, args := &f.Insts[v], f.Args(v)
		f.ResolveAll(args)
		if p.takesLocated(in) {
			p.weighAccess(args[0], in.Offset())
			args = args[1:]
		}
		if in.Op == ir.OpCall {
			p.endStretch()
			defined.stretch = p.now
		} else {
			p.weighUses(args)
		}
		p.addresses[v] = defined
	}
	for _, e := range data.Succs {
		f.ResolveAll(f.Edges[e].Args)
		p.weighUses(f.Edges[e].Args)
	}
}

func (p *locator) weighAccess(v ir.Value, offset uint32) {
	if offset != 0 && p.anchorOf(v) == nil {
		b := p.placeFor(v)
		p.addAnchor(v, ir.None, b)
		p.addresses[v].gain += p.cost(b)
	}
}

func (p *locator) weighUses(values []ir.Value) {
	for _, v := range values {
		if a := &p.addresses[v]; a.stretch != p.now {
			a.gain -= p.cost(p.block)
		}
	}
}

func (p *locator) rewrite(data *ir.BlockData) {
	f := p.f
	p.old, data.Insts = append(p.old[:0], data.Insts...), data.Insts[:0]
	// Nothing may come between a call and its results, or between those and an ir.OpCatch.
	catches, waiting := f.Insts[p.old[len(p.old)-1]].Op == ir.OpCatch, data.Params
	for i, v := range p.old {
		if op := f.Insts[v].Op; op != ir.OpResult && op != ir.OpCatch {
			for _, defined := range waiting {
				if p.addresses[defined].gain > 0 {
					p.keep(defined, v)
				}
			}
			waiting = p.old[i:i]
		}
		p.rewriteOperands(v)
		if i == len(p.old)-1 && !catches {
			for _, e := range data.Succs {
				for j, arg := range f.Edges[e].Args {
					if p.isStale(arg) {
						f.Edges[e].Args[j] = p.unlocated(arg, v)
					}
				}
			}
		}
		data.Insts, waiting = append(data.Insts, v), waiting[:len(waiting)+1]
		if f.Insts[v].Op == ir.OpCall {
			p.endStretch()
		}
	}
}

// keep locates a value that has just been defined.
func (p *locator) keep(v, next ir.Value) {
	if !p.f.Crowded && !p.moves {
		p.addresses[v].kept = p.f.Append(p.block, p.conversion(ir.OpLocate, v, next))
	}
}

func (p *locator) conversion(op ir.Op, v, user ir.Value) ir.Inst {
	in := ir.Inst{Op: op, Type: ir.I32, Args: [3]ir.Value{v}, Origin: p.f.Insts[user].Origin}
	if op == ir.OpLocate {
		in.Type = ir.I64
	}
	return in
}

func (p *locator) rewriteOperands(v ir.Value) {
	f, first := p.f, 0
	if in := &f.Insts[v]; p.takesLocated(in) {
		address := p.located(in.Args[0], v)
		f.Insts[v].Args[0], first = address, 1 // A new value may have moved the instruction.
	}
	for i, arg := range f.Args(v)[first:] {
		if p.isStale(arg) {
			plain := p.unlocated(arg, v)
			f.Args(v)[first+i] = plain
		}
	}
}

// located returns the address that an access is to take in place of v.
func (p *locator) located(v, access ir.Value) ir.Value {
	if kept := p.addresses[v].kept; kept != ir.None {
		return kept
	}
	if a := p.anchorOf(v); a != nil {
		return a.value
	}
	if p.f.Insts[access].Offset() == 0 {
		return v
	}
	b := p.placeFor(v)
	located := p.f.Append(b, p.conversion(ir.OpLocate, v, access))
	if insts := p.f.Blocks[b].Insts; b != p.block {
		slices.Reverse(insts[len(insts)-2:]) // The terminator stays last.
	}
	p.addAnchor(v, located, b)
	return located
}

// isStale reports whether only the located form of v has been kept until now.
func (p *locator) isStale(v ir.Value) bool {
	return p.addresses[v].kept != ir.None && p.addresses[v].stretch != p.now
}

// unlocated returns what a user that is no access takes in place of a value that isStale.
func (p *locator) unlocated(v, user ir.Value) ir.Value {
	if a := p.anchorOf(v); a != nil && a.block == p.block {
		return a.value
	}
	plain := p.f.Append(p.block, p.conversion(ir.OpUnlocate, p.addresses[v].kept, user))
	p.addAnchor(v, plain, p.block)
	return plain
}
