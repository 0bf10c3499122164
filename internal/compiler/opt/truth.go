package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// threadTruths turns conditions that were computed as values back into control flow. Structured code
// spells "a && b", an inlined predicate and a type test as paths that set a variable, and meet at a
// block that only branches on it. A path that sets a constant is led straight to the side that it
// would take, and one that sets a comparison branches on that itself. A loop's header is left alone,
// since the loop would get a second entry. The cost is as for threadDispatch.
func (o *Optimizer) threadTruths() {
	f := o.f
	o.uses, o.seen = o.uses[:0], scratch.Zeroed(o.seen, len(f.Blocks))
	changed := false
	for _, b := range f.Layout {
		if test, ok := o.truthTest(b); ok {
			for _, e := range f.Blocks[b].Preds {
				test.takeEarly(f, e)
			}
			changed = true
		}
		o.seen[b] = true
	}
	if changed {
		o.relink()
	}
}

// truthTest is a block that goes to one of two others, by whether a variable is zero.
type truthTest struct {
	variable ir.Var
	// These are the edges out of it.
	notZero, zero ir.Edge
}

func (o *Optimizer) truthTest(b ir.Block) (test truthTest, ok bool) {
	f, data := o.f, &o.f.Blocks[b]
	insts := data.Insts
	if len(insts) < 2 || len(insts) > 3 || f.Insts[insts[0]].Op != ir.OpGetVar {
		return test, false
	}
	if last := f.Terminator(b); last.Op != ir.OpBranch || last.Args[0] != insts[len(insts)-2] {
		return test, false
	}
	test = truthTest{ir.Var(f.Insts[insts[0]].Imm), data.Succs[0], data.Succs[1]}
	if len(insts) == 3 {
		x, cond, ok := zeroTest(f, &f.Insts[insts[1]])
		if !ok || x != insts[0] {
			return test, false
		}
		if cond == ir.Eq {
			test.notZero, test.zero = test.zero, test.notZero
		}
	}
	for _, e := range data.Preds {
		if !o.seen[f.Edges[e].From] {
			return test, false
		}
	}
	// Counting uses takes a walk, so that comes last.
	if !slices.ContainsFunc(data.Preds, func(e ir.Edge) bool { return test.shownOn(f, e) != ir.None }) {
		return test, false
	}
	return test, o.usedOnce(insts[0]) && o.usedOnce(insts[len(insts)-2])
}

// shownOn returns the constant or the comparison that the variable holds on an edge, if the test can be made there.
func (t truthTest) shownOn(f *ir.Func, e ir.Edge) ir.Value {
	from := f.Edges[e].From
	if len(f.Blocks[from].Succs) > 2 {
		return ir.None
	}
	v := valueAtEnd(f, from, t.variable)
	if _, constant := f.IntConst(v); constant || f.Insts[v].Op == ir.OpCompare && f.Terminator(from).Op == ir.OpJump {
		return v
	}
	return ir.None
}

// takeEarly makes the test on an edge that leads to it, if the edge's block shows what it depends on.
func (t truthTest) takeEarly(f *ir.Func, e ir.Edge) {
	from, v := f.Edges[e].From, t.shownOn(f, e)
	switch c, constant := f.IntConst(v); {
	case constant && c == 0:
		divert(f, e, t.zero)
	case constant:
		divert(f, e, t.notZero)
	case v != ir.None:
		last := f.Terminator(from)
		last.Op, last.Args[0] = ir.OpBranch, v
		other := f.Connect(from, f.Edges[t.zero].To)
		if total := f.Edges[t.zero].Flow + f.Edges[t.notZero].Flow; total > 0 {
			f.Edges[other].Flow = f.Edges[e].Flow * f.Edges[t.zero].Flow / total
			f.Edges[e].Flow -= f.Edges[other].Flow
		}
		divert(f, other, t.zero)
		divert(f, e, t.notZero)
	}
}
