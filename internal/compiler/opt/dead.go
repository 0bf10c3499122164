package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// removeDead drops the instructions and parameters that nothing with an effect depends on, dead
// cycles included, by marking from the effects. It visits each operand once, and leaves no alias
// among them.
func (o *Optimizer) removeDead() {
	d := &o.dead
	d.f = o.f
	d.markLive()
	isDead := func(v ir.Value) bool { return !d.live[v] }
	for _, b := range d.f.Layout {
		data := &d.f.Blocks[b]
		data.Insts = slices.DeleteFunc(data.Insts, isDead)
		if b != ir.Entry {
			d.f.DropParams(b, isDead)
		}
	}
}

type deadCode struct {
	f      *ir.Func
	live   []bool
	owners []paramOwner // by value, for parameters
	work   []ir.Value
}

type paramOwner struct {
	block ir.Block
	index int32
}

func (d *deadCode) markLive() {
	f := d.f
	d.live, d.owners = scratch.Zeroed(d.live, len(f.Insts)), scratch.Resized(d.owners, len(f.Insts))
	for _, b := range f.Layout {
		for i, p := range f.Blocks[b].Params {
			d.owners[p] = paramOwner{b, int32(i)}
		}
		for _, v := range f.Blocks[b].Insts {
			// Where a call's results go depends on the types of all of them.
			if in := &f.Insts[v]; in.HasEffect() || in.Op == ir.OpResult {
				d.mark(&v)
			}
		}
	}
	for len(d.work) > 0 {
		f.Meter.Poll()
		v := d.work[len(d.work)-1]
		d.work = d.work[:len(d.work)-1]
		if f.Insts[v].Op == ir.OpParam {
			owner := d.owners[v]
			for _, e := range f.Blocks[owner.block].Preds {
				d.mark(&f.Edges[e].Args[owner.index])
			}
		}
		args := f.Args(v)
		for i := range args {
			d.mark(&args[i])
		}
	}
}

func (d *deadCode) mark(operand *ir.Value) {
	v := d.f.Resolve(*operand)
	*operand = v
	if !d.live[v] {
		d.live[v] = true
		d.work = append(d.work, v)
	}
}
