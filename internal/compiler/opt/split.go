package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// splitBranches turns a branch on "a | b" or "a & b" into two, where a and b are comparisons; for "|", one is enough. Each then
// jumps on its flags, which takes half the bytes of making a number of it. Where a profile shows the branch to be hot it stays,
// since nothing is known of either part. The cost is linear, as a branch is split only so often.
func (o *Optimizer) splitBranches() {
	f := o.f
	if !o.SplitsBranches {
		return
	}
	o.uses, o.blocks = o.uses[:0], o.blocks[:0]
	for _, b := range f.Layout {
		f.Meter.Poll()
		o.split(b, maxSplitDepth)
	}
	if len(o.blocks) > len(f.Layout) {
		f.Layout = append(f.Layout[:0], o.blocks...)
		o.relink()
	}
}

const maxSplitDepth = 3

// split lists b for the new layout, with the blocks that are split from it.
func (o *Optimizer) split(b ir.Block, depth int) {
	f := o.f
	both, negated := o.compoundTest(b)
	if both == ir.None || depth == 0 {
		o.blocks = append(o.blocks, b)
		return
	}
	rest := f.NewBlock()
	data, in := &f.Blocks[b], f.Insts[both]
	if negated {
		slices.Reverse(data.Succs)
	}
	f.Blocks[rest].Cold = data.Cold
	o.moveOperand(in.Args[1], b, rest, depth)
	branch := *f.Terminator(b)
	data.Insts = slices.DeleteFunc(data.Insts, func(v ir.Value) bool { return v == both || v == branch.Args[0] })
	f.Terminator(b).Args[0], branch.Args[0] = in.Args[0], in.Args[1]
	f.Append(rest, branch)

	// The first part decides for one side, and leaves the other to the second.
	decided := 0
	if in.Op == ir.OpAnd {
		decided = 1
	}
	data.Succs, f.Blocks[rest].Succs = f.Blocks[rest].Succs, data.Succs
	succs := f.Blocks[rest].Succs
	f.Edges[succs[0]].From, f.Edges[succs[1]].From = rest, rest
	f.Edges[succs[decided]].Flow /= 2
	old, targets := f.Edges[succs[decided]], [...]ir.Block{rest, rest}
	targets[decided] = old.To
	edges := [...]ir.Edge{f.Connect(b, targets[0]), f.Connect(b, targets[1])}
	early, onward := &f.Edges[edges[decided]], &f.Edges[edges[1-decided]]
	f.Meter.Charge(ir.OperandBytes * len(old.Args))
	early.Args, early.Flow, early.Unlikely = append(early.Args, old.Args...), old.Flow, old.Unlikely
	onward.Flow = f.Edges[succs[0]].Flow + f.Edges[succs[1]].Flow
	o.split(b, depth-1)
	o.split(rest, depth-1)
}

// compoundTest returns the operation that b's branch tests, if that is worth splitting, and whether it is tested for zero.
func (o *Optimizer) compoundTest(b ir.Block) (both ir.Value, negated bool) {
	f, last := o.f, o.f.Terminator(b)
	if last.Op != ir.OpBranch {
		return ir.None, false
	}
	test := f.Resolve(last.Args[0])
	both = test
	if x, cond, ok := zeroTest(f, &f.Insts[test]); ok {
		both, negated = f.Resolve(x), cond == ir.Eq
	}
	in, succs := &f.Insts[both], f.Blocks[b].Succs
	if in.Op != ir.OpOr && in.Op != ir.OpAnd || in.Type != ir.I32 || (f.Edges[succs[0]].Flow+f.Edges[succs[1]].Flow)*f.Calls >= 1 {
		return ir.None, false
	}
	x, y := f.Resolve(in.Args[0]), f.Resolve(in.Args[1])
	isWorth := o.isTruth(x, maxSplitDepth) && o.isTruth(y, maxSplitDepth)
	if in.Op == ir.OpOr {
		isWorth = o.isTruth(x, maxSplitDepth) || o.isTruth(y, maxSplitDepth)
	}
	if !isWorth || !o.usedOnce(test) || !o.usedOnce(both) || !o.isLate(b, test) || !o.isLate(b, both) {
		return ir.None, false
	}
	return both, negated
}

// isTruth reports whether v is made of comparisons that a branch can make for itself, and so is zero or one.
func (o *Optimizer) isTruth(v ir.Value, depth int) bool {
	in := &o.f.Insts[v]
	if in.Op == ir.OpAnd || in.Op == ir.OpOr {
		return depth > 0 && o.isTruth(in.Args[0], depth-1) && o.isTruth(in.Args[1], depth-1)
	}
	return in.Op == ir.OpCompare && (o.f.Insts[in.Args[1]].Op == ir.OpConst || o.usedOnce(v))
}

// isLate reports whether v is among the last instructions of b.
func (o *Optimizer) isLate(b ir.Block, v ir.Value) bool {
	const late = 32
	insts := o.f.Blocks[b].Insts
	return slices.Contains(insts[max(len(insts)-late, 0):], v)
}

// moveOperand takes the arithmetic that only makes v from the end of one block to that of the next.
func (o *Optimizer) moveOperand(v ir.Value, from, to ir.Block, depth int) {
	f := o.f
	if in := &f.Insts[v]; depth < 0 || !in.IsPure() || in.CanTrap() || !o.usedOnce(v) || !o.isLate(from, v) {
		return
	}
	for _, arg := range f.Args(v) {
		o.moveOperand(arg, from, to, depth-1)
	}
	f.Blocks[from].Insts = slices.DeleteFunc(f.Blocks[from].Insts, func(other ir.Value) bool { return other == v })
	f.Blocks[to].Insts = append(f.Blocks[to].Insts, v)
}
