// Package opt takes a function fresh from translation to optimised SSA. Each pass has a file, and
// runs in time that is about linear in the function's size.
//
// No pass may add, drop or reorder an instruction that can trap, or change its origin, unless it has
// proved that the trap cannot happen: traces must stay exact. Nor may it remove an ir.OpCheckIndex that
// speculation could fail, or drop, repeat or move an ir.Ordered access, or let a load pass one.
// Every trap and call must find the count of fuel as translation left it.
package opt

import "github.com/pithwasm/pith/internal/compiler/ir"

// Optimizer holds the passes' scratch memory. One is reused for many functions.
type Optimizer struct {
	// MinMemory is the number of bytes that the primary region has at least.
	MinMemory uint64
	// DemoteAll keeps all of a crowded function's variables in its frame, so that tests can reach that
	// code with small functions.
	DemoteAll bool
	// Fuel is set if functions count it.
	Fuel bool
	// SplitsBranches is as in target.Target.
	SplitsBranches bool

	f      *ir.Func
	dom    ir.Dominators
	blocks []ir.Block
	uses   []int32
	seen   []bool

	ssa        ssaBuilder
	demoter    demoter
	simplify   simplifier
	dead       deadCode
	duplicator duplicator
}

// Pass is one step of the pipeline.
type Pass struct {
	Name string
	run  func(*Optimizer)
}

// SSA names the pass after which there are no variables.
const SSA = "ssa"

// Pipeline lists the passes in the order in which they run.
var Pipeline = [...]Pass{
	// Blocks that only jump hide which edges lead to a dispatch.
	{"tidy", (*Optimizer).tidy},
	// Before SSA, where a dispatch loop would need a parameter for every variable.
	{"thread", (*Optimizer).threadDispatch},
	// Before SSA too, where going round a block needs no repairs.
	{"truths", (*Optimizer).threadTruths},
	// The same, and once the edges that need no copy have been diverted.
	{"duplicate", (*Optimizer).duplicateTails},
	{SSA, (*Optimizer).buildSSA},
	// Straight after SSA, whose dominator tree it takes over.
	{"simplify", (*Optimizer).simplifyAll},
	// Simplifying leaves the operands of what it replaced behind.
	{"dead", (*Optimizer).removeDead},
	// Many blocks held nothing but writes to variables.
	{"tidy", (*Optimizer).tidy},
	// Once blocks are as long as they will be, and all that cannot trap is known.
	{"charges", (*Optimizer).mergeCharges},
	// When writes to variables no longer count as uses.
	{"split", (*Optimizer).splitBranches},
	// Last, because it needs the dispatch merged into the entry block, and then splits it off.
	{"resume", (*Optimizer).splitResume},
}

// Run applies one pass to f. It reports false, and leaves f unusable, if that ran over its budget.
func (o *Optimizer) Run(p Pass, f *ir.Func) bool {
	o.f, o.ssa.budget = f, 0
	p.run(o)
	return o.ssa.budget >= 0
}

func (o *Optimizer) relink() {
	o.blocks = o.f.Relink(o.blocks)
}

// keepSuccessor turns a block's terminator into a jump along its i'th edge. The caller relinks.
func keepSuccessor(data *ir.BlockData, last *ir.Inst, i int) {
	*last = ir.Inst{Op: ir.OpJump, Origin: last.Origin}
	data.Succs = append(data.Succs[:0], data.Succs[i])
}

// divert leads an edge straight to where one after it goes, which is then taken that much less.
func divert(f *ir.Func, e, skipped ir.Edge) {
	edge, next := &f.Edges[e], &f.Edges[skipped]
	edge.To, next.Flow = next.To, max(next.Flow-edge.Flow, 0)
}

// successorFor returns the index of the edge that a switch takes for the given operand.
func successorFor(f *ir.Func, in *ir.Inst, operand int64) int {
	cases := f.Cases(in)
	return int(cases[min(uint64(uint32(operand)), uint64(len(cases)-1))])
}
