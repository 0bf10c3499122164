package opt

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// duplicateTails gives a path that a profile shows to be hot its own copy of each block where it meets others. The path then
// needs no jump there, its constants decide the branches that follow, and numbering need not forget. A loop's header is
// left alone, since the loop would get a second entry. The copies are at most in proportion to the function.
func (o *Optimizer) duplicateTails() {
	f, d := o.f, &o.duplicator
	if f.Calls == 0 || f.Small || f.Crowded {
		return
	}
	d.f, d.layout, d.budget = f, d.layout[:0], freeCopies+f.Size/2
	d.survey()
	for _, b := range f.Layout {
		f.Meter.Poll()
		d.extend(b, 0)
	}
	f.Layout = append(f.Layout[:0], d.layout...)
	o.relink()
}

const (
	// A copy may have copiesPerHeat instructions for each multiple of what is hot, up to maxCopied.
	copiesPerHeat, maxCopied, freeCopies = 8, 200, 200
	// minCopiedShare is that of a block's flow which an edge must bring.
	minCopiedShare = 0.2
	maxCopiesInRow = 12
)

type duplicator struct {
	f      *ir.Func
	search ir.Search
	// These are for the blocks and values that there were at first.
	blocks []joinInfo
	homes  []ir.Block
	copies []ir.Value

	layout []ir.Block
	// budget is how many more instructions may be copied.
	budget int
}

type joinInfo struct {
	flow float32
	// stays is set for a loop's header, and for a block with a value that another one uses.
	stays bool
}

func (d *duplicator) survey() {
	f := d.f
	d.homes, d.copies = scratch.Filled(d.homes, len(f.Insts), ir.NoBlock), scratch.Resized(d.copies, len(f.Insts))
	d.blocks = scratch.Zeroed(d.blocks, len(f.Blocks))
	d.search.Run(f)
	// In this order, each value comes before its uses.
	for _, b := range d.search.Preorder {
		for _, v := range f.Blocks[b].Insts {
			d.homes[v] = b
			f.ResolveAll(f.Args(v))
			for _, arg := range f.Args(v) {
				if home := d.homes[arg]; home != ir.NoBlock && home != b {
					d.blocks[home].stays = true
				}
			}
		}
		for _, e := range f.Blocks[b].Succs {
			edge := &f.Edges[e]
			to := &d.blocks[edge.To]
			to.flow, to.stays = to.flow+edge.Flow, to.stays || d.search.Descends(b, edge.To)
		}
	}
}

// extend lists b for the new layout, with the copies that it gets.
func (d *duplicator) extend(b ir.Block, depth int) {
	d.layout = append(d.layout, b)
	if d.f.Terminator(b).Op == ir.OpCatch || depth > maxCopiesInRow {
		return
	}
	for _, e := range d.f.Blocks[b].Succs {
		if d.isWorthCopying(&d.f.Edges[e]) {
			d.extend(d.copyTarget(e), depth+1)
		}
	}
}

func (d *duplicator) isWorthCopying(edge *ir.EdgeData) bool {
	if int(edge.To) >= len(d.blocks) { // It is a copy itself.
		return false
	}
	f, data, info := d.f, &d.f.Blocks[edge.To], d.blocks[edge.To]
	if info.stays || len(data.Preds) < 2 || len(data.Succs) > 2 || f.Terminator(edge.To).Op == ir.OpCatch {
		return false
	}
	size := len(data.Insts)
	return size <= min(d.budget, maxCopied) && float32(size) <= edge.Flow*f.Calls*copiesPerHeat && edge.Flow >= info.flow*minCopiedShare
}

// copyTarget leads an edge to a new copy of its target, and returns that.
func (d *duplicator) copyTarget(e ir.Edge) ir.Block {
	f := d.f
	original, b := f.Edges[e].To, f.NewBlock()
	f.Edges[e].To, f.Blocks[b].Cold = b, f.Blocks[original].Cold
	d.budget -= len(f.Blocks[original].Insts)
	for _, v := range f.Blocks[original].Insts {
		d.copies[v] = f.AppendCopy(b, v)
		args := f.Args(d.copies[v])
		for i, arg := range args {
			if d.homes[arg] == original {
				args[i] = d.copies[arg]
			}
		}
	}
	// The original keeps a little of its flow, which still tells how it branches.
	const most = 0.999
	info := &d.blocks[original]
	share := min(f.Edges[e].Flow/info.flow, most)
	info.flow *= 1 - share
	for _, out := range f.Blocks[original].Succs {
		id := f.Connect(b, f.Edges[out].To)
		old, edge := &f.Edges[out], &f.Edges[id]
		edge.Flow, edge.Unlikely = old.Flow*share, old.Unlikely
		old.Flow *= 1 - share
	}
	return b
}
