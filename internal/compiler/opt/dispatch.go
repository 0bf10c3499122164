package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// threadDispatch recovers gotos from a dispatch loop. A compiler that cannot express a jump in
// structured control flow, Go's above all, sets a variable and branches to a block that only
// switches on it. Each edge to such a block from one that sets the variable to a constant is led
// straight to its case. Every path is then part of a path that existed before, so values still
// dominate their uses, but loops may become irreducible. It looks at each instruction at most once
// for each edge that leaves its block.
func (o *Optimizer) threadDispatch() {
	f := o.f
	o.uses = o.uses[:0]
	changed := false
	for _, b := range f.Layout {
		metered := 0
		if o.Fuel {
			metered = len(metering(f, b))
		}
		insts := f.Blocks[b].Insts[metered:]
		variable, ok := dispatchVariable(f, insts)
		if !ok || metered > maxCopiedMetering || !o.usedOnce(insts[0]) {
			continue
		}
		for _, e := range f.Blocks[b].Preds {
			edge := &f.Edges[e]
			succs := len(f.Blocks[edge.From].Succs)
			if succs > 2 || succs > 1 && metered > 0 {
				continue
			}
			k, ok := f.IntConst(valueAtEnd(f, edge.From, variable))
			if !ok {
				continue
			}
			changed = true
			divert(f, e, f.Blocks[b].Succs[successorFor(f, f.Terminator(b), k)])
			if metered > 0 {
				copyMetering(f, b, edge.From)
				if past := pastToll(f, edge.To); past != edge.To {
					copyMetering(f, edge.To, edge.From)
					edge.To = past
				}
			}
		}
	}
	if changed {
		o.relink()
	}
}

// maxCopiedMetering is for a loop's poll and its charge. An edge that goes round them repeats them.
const maxCopiedMetering = 2

// usedOnce reports whether a value that a block tests has no other use, for which an edge that goes
// round the block would leave it undefined. Most functions never need the counts.
func (o *Optimizer) usedOnce(v ir.Value) bool {
	if len(o.uses) == 0 {
		o.uses = o.f.CountUses(o.uses)
	}
	return o.uses[v] == 1
}

func dispatchVariable(f *ir.Func, insts []ir.Value) (ir.Var, bool) {
	if len(insts) != 2 {
		return 0, false
	}
	get, last := &f.Insts[insts[0]], &f.Insts[insts[1]]
	return ir.Var(get.Imm), get.Op == ir.OpGetVar && last.Op == ir.OpSwitch && last.Args[0] == insts[0]
}

// valueAtEnd returns what b leaves in a variable, or ir.None if it does not set it.
func valueAtEnd(f *ir.Func, b ir.Block, variable ir.Var) ir.Value {
	f.Meter.Poll()
	for _, v := range slices.Backward(f.Blocks[b].Insts) {
		if in := &f.Insts[v]; in.Op == ir.OpSetVar && ir.Var(in.Imm) == variable {
			return in.Args[0]
		}
	}
	return ir.None
}

// splitResume takes what is left of a dispatch off the hot path. A function that can be suspended
// starts by switching on its only parameter: zero for a fresh call, and otherwise the place to
// resume, which the normal flow reaches too. The entry block gets a test for zero, and the switch
// a cold block of its own, so that the loops which it enters sideways are still seen as loops.
func (o *Optimizer) splitResume() {
	f := o.f
	if !resumes(f) {
		return
	}
	dispatch := f.NewBlock()
	entry, cold := &f.Blocks[ir.Entry], &f.Blocks[dispatch]
	last := entry.Insts[len(entry.Insts)-1]
	fresh := entry.Succs[successorFor(f, &f.Insts[last], 0)]
	cold.Cold, cold.Insts = true, append(cold.Insts, last)
	entry.Insts, entry.Succs, cold.Succs = entry.Insts[:len(entry.Insts)-1], cold.Succs, entry.Succs
	for _, e := range cold.Succs {
		f.Edges[e].From = dispatch
	}
	f.Append(ir.Entry, ir.Inst{Op: ir.OpBranch, Args: f.Insts[last].Args, Origin: f.Insts[last].Origin})
	f.Connect(ir.Entry, dispatch)
	direct := f.Connect(ir.Entry, f.Edges[fresh].To)
	f.Edges[direct].Args = append(f.Edges[direct].Args, f.Edges[fresh].Args...)
	f.Layout = slices.Insert(f.Layout, 1, dispatch)
}

func resumes(f *ir.Func) bool {
	entry, last := &f.Blocks[ir.Entry], f.Terminator(ir.Entry)
	if last.Op != ir.OpSwitch || len(entry.Params) != 1 || f.Resolve(last.Args[0]) != entry.Params[0] {
		return false
	}
	fresh, rejoins := successorFor(f, last, 0), 0
	for i := range entry.Succs {
		if i != fresh && len(f.Blocks[pastToll(f, f.Succ(ir.Entry, i))].Preds) > 1 {
			rejoins++
		}
	}
	return 3*rejoins >= 2*(len(entry.Succs)-1)
}
