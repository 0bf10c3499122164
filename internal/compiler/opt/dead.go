package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// removeDead drops the instructions and parameters that nothing with an effect depends on, dead
// cycles included, by marking from the effects. One backward sweep does nearly all of that, since it meets most
// users before their operands. A value that it has passed, and that then turns out to be needed, goes on a work list.
// It visits each operand once, and leaves no alias among them.
func (o *Optimizer) removeDead() {
	f, d := o.f, &o.dead
	d.f, d.suspects = f, d.suspects[:0]
	d.states, d.owners = scratch.Zeroed(d.states, len(f.Insts)), scratch.Resized(d.owners, len(f.Insts))
	for _, b := range slices.Backward(f.Layout) {
		f.Meter.Poll()
		if d.sweep(b) {
			d.suspects = append(d.suspects, b)
		}
	}
	d.markRevived()
	isDead := func(v ir.Value) bool { return d.states[v] == passed }
	for _, b := range d.suspects {
		f.Blocks[b].Insts = slices.DeleteFunc(f.Blocks[b].Insts, isDead)
		f.DropParams(b, isDead)
	}
}

type deadCode struct {
	f      *ir.Func
	states []need       // by value
	owners []paramOwner // by value, for parameters
	// suspects has the blocks in which a value was passed, and revived those values whose operands are yet to be marked.
	suspects []ir.Block
	revived  []ir.Value
}

// need is what is known of whether a value is live.
type need uint8

const (
	unseen need = iota
	needed
	passed
)

type paramOwner struct {
	block ir.Block
	index int32
}

// sweep marks the operands of what is needed in b, and reports whether it passed anything.
func (d *deadCode) sweep(b ir.Block) (passedAny bool) {
	f, data := d.f, &d.f.Blocks[b]
	for _, v := range slices.Backward(data.Insts) {
		in, state := &f.Insts[v], d.states[v]
		if in.HasEffect() {
			state = needed
		}
		// Where a call's results go depends on the types of all of them.
		if state == needed || in.Op == ir.OpResult {
			d.markOperands(v)
		} else {
			d.states[v], passedAny = passed, true
		}
	}
	if b == ir.Entry {
		return passedAny
	}
	for i, p := range data.Params {
		if owner := (paramOwner{b, int32(i)}); d.states[p] == needed {
			d.markArguments(owner)
		} else {
			d.states[p], d.owners[p], passedAny = passed, owner, true
		}
	}
	return passedAny
}

func (d *deadCode) markRevived() {
	for len(d.revived) > 0 {
		d.f.Meter.Poll()
		v := d.revived[len(d.revived)-1]
		d.revived = d.revived[:len(d.revived)-1]
		if d.f.Insts[v].Op == ir.OpParam {
			d.markArguments(d.owners[v])
		} else {
			d.markOperands(v)
		}
	}
}

func (d *deadCode) markOperands(v ir.Value) {
	in := &d.f.Insts[v]
	if in.Op.TakesList() || in.Args[2] != ir.None {
		args := d.f.Args(v)
		d.f.ResolveAll(args)
		for _, arg := range args {
			d.mark(arg)
		}
		return
	}
	x, y := d.f.Resolve(in.Args[0]), d.f.Resolve(in.Args[1])
	in.Args[0], in.Args[1] = x, y
	d.mark(x)
	d.mark(y)
}

func (d *deadCode) markArguments(param paramOwner) {
	for _, e := range d.f.Blocks[param.block].Preds {
		arg := &d.f.Edges[e].Args[param.index]
		*arg = d.f.Resolve(*arg)
		d.mark(*arg)
	}
}

func (d *deadCode) mark(v ir.Value) {
	if d.states[v] == passed {
		d.revived = append(d.revived, v)
	}
	d.states[v] = needed
}
