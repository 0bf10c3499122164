package opt

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// conditions knows whether a value is zero wherever a branch on it, or a trap that it did not
// raise, dominates. Producers that check every reference for null leave many such second tests.
type conditions struct {
	known []outcome // by value
	undo  []learnt
}

type outcome uint8

const (
	untested outcome = iota
	wasZero
	wasNotZero
)

type learnt struct {
	in    ir.Block
	value ir.Value
}

func (c *conditions) reset(values int) {
	c.known, c.undo = scratch.Zeroed(c.known, values), c.undo[:0]
}

// enter forgets what was learnt in blocks that do not dominate b, and learns from the way into it.
func (c *conditions) enter(f *ir.Func, dom *ir.Dominators, b ir.Block) {
	for n := len(c.undo); n > 0 && !dom.Dominates(c.undo[n-1].in, b); n-- {
		c.known[c.undo[n-1].value], c.undo = untested, c.undo[:n-1]
	}
	if preds := f.Blocks[b].Preds; len(preds) == 1 {
		from := f.Edges[preds[0]].From
		if last := f.Terminator(from); last.Op == ir.OpBranch {
			c.learn(f, b, last.Args[0], f.Blocks[from].Succs[1] == preds[0])
		}
	}
}

func (c *conditions) learn(f *ir.Func, b ir.Block, v ir.Value, isZero bool) {
	for len(c.known) <= int(v) {
		c.known = append(c.known, untested)
	}
	if c.known[v] != untested {
		return
	}
	c.undo = append(c.undo, learnt{b, v})
	c.known[v] = wasNotZero
	if isZero {
		c.known[v] = wasZero
	}
	if x, cond, ok := zeroTest(f, &f.Insts[v]); ok {
		c.learn(f, b, x, isZero == (cond == ir.Ne))
	}
}

// zeroTest returns x and the relation, if in is x == 0 or x != 0.
func zeroTest(f *ir.Func, in *ir.Inst) (x ir.Value, cond ir.Cond, ok bool) {
	if in.Op != ir.OpCompare || in.Cond() != ir.Eq && in.Cond() != ir.Ne {
		return ir.None, 0, false
	}
	c, ok := f.IntConst(in.Args[1])
	return in.Args[0], in.Cond(), ok && c == 0
}

// isZero reports whether v is zero, if that is known.
func (c *conditions) isZero(f *ir.Func, v ir.Value) (zero, known bool) {
	if n, ok := f.IntConst(v); ok {
		return n == 0, true
	}
	if int(v) < len(c.known) && c.known[v] != untested {
		return c.known[v] == wasZero, true
	}
	return false, false
}
