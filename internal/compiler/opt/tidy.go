package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// tidy removes control flow that does nothing: edges skip blocks that only jump, a choice between
// equal edges becomes a jump, and a block that only one jump leads to joins the block before it.
// It works with or without variables, in three sweeps over the blocks.
func (o *Optimizer) tidy() {
	f := o.f
	// Backwards, so that a chain of empty blocks is short by the time that an edge enters it.
	for _, b := range slices.Backward(f.Layout) {
		if onlyJumps(f, b) && onlyJumps(f, f.Succ(b, 0)) {
			bypass(f, f.Blocks[b].Succs[0])
		}
	}
	for _, b := range f.Layout {
		f.Meter.Poll()
		succs := f.Blocks[b].Succs
		for _, e := range succs {
			if onlyJumps(f, f.Edges[e].To) {
				bypass(f, e)
			}
		}
		if len(succs) > 0 && allEqual(f, succs) {
			if last := f.Terminator(b); last.Op != ir.OpJump && last.Op != ir.OpCatch {
				keepSuccessor(&f.Blocks[b], last, 0)
			}
		}
	}
	o.relink()
	for _, b := range f.Layout {
		// Starting anywhere but at the head of a chain would copy its tail again and again.
		if preds := f.Blocks[b].Preds; len(preds) != 1 || len(f.Blocks[f.Edges[preds[0]].From].Succs) != 1 {
			for absorbSuccessor(f, b) {
			}
		}
	}
	f.DropOrphans()
}

func onlyJumps(f *ir.Func, b ir.Block) bool {
	data := &f.Blocks[b]
	return len(data.Insts) == 1 && len(data.Params) == 0 && len(data.Succs) == 1
}

// bypass leads an edge past its target, which only jumps.
func bypass(f *ir.Func, e ir.Edge) {
	edge := &f.Edges[e]
	via := &f.Blocks[edge.To]
	// Arguments cost code on each edge, so a block that passes them for several edges stays.
	if next := &f.Edges[via.Succs[0]]; len(next.Args) == 0 || len(via.Preds) == 1 {
		f.Meter.Charge(ir.OperandBytes * len(next.Args))
		edge.To, edge.Args = next.To, append(edge.Args, next.Args...)
	}
}

func allEqual(f *ir.Func, edges []ir.Edge) bool {
	first := &f.Edges[edges[0]]
	for _, e := range edges[1:] {
		if f.Edges[e].To != first.To || !slices.Equal(f.Edges[e].Args, first.Args) {
			return false
		}
	}
	return true
}

func absorbSuccessor(f *ir.Func, b ir.Block) bool {
	data := &f.Blocks[b]
	if len(data.Succs) != 1 {
		return false
	}
	edge := &f.Edges[data.Succs[0]]
	next := &f.Blocks[edge.To]
	if len(next.Preds) != 1 {
		return false
	}
	for i, p := range next.Params {
		f.Replace(p, edge.Args[i])
	}
	f.Meter.Charge(ir.OperandBytes * len(next.Insts))
	data.Insts = append(data.Insts[:len(data.Insts)-1], next.Insts...)
	data.Succs, next.Succs, next.Preds = next.Succs, data.Succs[:0], next.Preds[:0]
	for _, e := range data.Succs {
		f.Edges[e].From = b
	}
	return true
}
