package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// buildSSA replaces variables with block parameters, by the method of Cytron and others: a variable
// needs a parameter in the iterated dominance frontier of its writes, wherever it is also live. A
// walk of the dominator tree then replaces each read with the value that reaches it. The cost is
// the size of the frontiers plus, at most, the number of blocks in which each variable is live (variables.go).
//
// The frontiers of n nested loops have n² members. A function whose frontiers outgrow a budget gets
// a parameter wherever paths meet and the variable is live, which is more than it needs. So does a
// crowded one, for which demote.go has bounded the blocks in which variables are live.
func (o *Optimizer) buildSSA() {
	s := &o.ssa
	s.f, s.dom = o.f, &o.dom
	if s.f.Crowded {
		o.demote()
	}
	o.dom.Compute(o.f)
	hasFrontiers := !s.f.Crowded && s.findFrontiers()
	s.findAccesses()
	s.budget = s.f.LivenessBudget()
	for batch := range slices.Chunk(s.carried, batchSize) {
		if !s.markLive(batch) {
			return
		}
		if hasFrontiers {
			for i := range s.liveAtJoins.all {
				s.addParams(batch[i], 1<<i)
			}
		} else {
			s.addParamsAtJoins(batch)
		}
		if s.budget < 0 {
			return
		}
	}
	s.rename()
}

type ssaBuilder struct {
	variables
	dom *ir.Dominators

	frontier scratch.Lists[ir.Block, ir.Block]
	lastJoin []ir.Block
	work     []ir.Block

	current []ir.Value // by variable
	undo    []overwritten
}

type overwritten struct {
	in       ir.Block
	variable ir.Var
	value    ir.Value
}

// frontierBudget is how many members the frontiers may have for each edge.
const frontierBudget = 64

// frontierBytes is the memory of each.
const frontierBytes = 8

// findFrontiers reports whether it kept within the budget.
func (s *ssaBuilder) findFrontiers() bool {
	f, idom := s.f, s.dom.Idom
	budget := frontierBudget * len(f.Edges)
	s.frontier.Reset(len(f.Blocks))
	s.lastJoin = scratch.Filled(s.lastJoin, len(f.Blocks), ir.NoBlock)
	for _, join := range f.Layout {
		for _, e := range f.Blocks[join].Preds {
			for b := f.Edges[e].From; b != idom[join] && s.lastJoin[b] != join; b = idom[b] {
				s.lastJoin[b] = join
				f.Meter.Charge(frontierBytes)
				s.frontier.Push(b, join)
				budget--
				if budget < 0 {
					return false
				}
			}
		}
	}
	return true
}

func (s *ssaBuilder) pop() ir.Block {
	b := s.work[len(s.work)-1]
	s.work = s.work[:len(s.work)-1]
	return b
}

// addParams gives v its parameters. It is that member of the batch whose liveness is marked.
func (s *ssaBuilder) addParams(v ir.Var, member varSet) {
	for b := range s.writes.All(v) {
		s.work = append(s.work, b)
	}
	for len(s.work) > 0 && s.budget >= 0 {
		for join := range s.frontier.All(s.pop()) {
			s.budget--
			m := &s.marks[join]
			if m.live&member == 0 {
				continue
			}
			m.live &^= member // so that it gets no second one
			s.addParam(join, v)
			if m.writes&member == 0 {
				s.work = append(s.work, join)
			}
		}
	}
	s.work = s.work[:0]
}

// addParamsAtJoins gives each variable of a batch a parameter wherever paths meet and it is live.
func (s *ssaBuilder) addParamsAtJoins(batch []ir.Var) {
	for _, b := range s.marked {
		if len(s.f.Blocks[b].Preds) > 1 && s.budget >= 0 {
			for i := range s.marks[b].live.all {
				s.addParam(b, batch[i])
			}
		}
	}
}

// What a parameter and each of its arguments cost all later passes, in steps of the budget.
const paramCost, argumentCost = 16, 4

// addParam gives b a parameter, which remembers its variable until the renaming is done.
func (s *ssaBuilder) addParam(b ir.Block, v ir.Var) {
	s.f.Meter.Charge(2 * ir.OperandBytes * len(s.f.Blocks[b].Preds))
	p := s.f.AddParam(b, s.f.Vars[v])
	s.f.Insts[p].Imm = int64(v)
	s.budget -= paramCost + argumentCost*len(s.f.Blocks[b].Preds)
}

func (s *ssaBuilder) rename() {
	f := s.f
	s.current, s.undo = scratch.Zeroed(s.current, len(f.Vars)), s.undo[:0]
	for _, b := range s.dom.Order {
		for n := len(s.undo); n > 0 && !s.dom.Dominates(s.undo[n-1].in, b); n-- {
			s.current[s.undo[n-1].variable] = s.undo[n-1].value
			s.undo = s.undo[:n-1]
		}
		s.renameBlock(b)
	}
}

func (s *ssaBuilder) renameBlock(b ir.Block) {
	f, data := s.f, &s.f.Blocks[b]
	f.Meter.Poll()
	if b != ir.Entry {
		for _, p := range data.Params {
			s.write(b, ir.Var(f.Insts[p].Imm), p)
		}
	}
	if accesses := s.accessesIn(b); len(accesses) > 0 {
		data.Insts = withoutAccesses(f, data.Insts)
		for _, v := range accesses {
			if in := &f.Insts[v]; in.Op == ir.OpGetVar {
				f.Replace(v, s.read(ir.Var(in.Imm)))
			} else {
				s.write(b, ir.Var(in.Imm), f.Resolve(in.Args[0]))
			}
		}
	}
	for _, e := range data.Succs {
		edge := &f.Edges[e]
		if params := f.Blocks[edge.To].Params; len(params) > 0 {
			edge.Args = scratch.Resized(edge.Args, len(params))
			for i, p := range params {
				edge.Args[i] = s.read(ir.Var(f.Insts[p].Imm))
			}
		}
	}
}

func withoutAccesses(f *ir.Func, insts []ir.Value) []ir.Value {
	n := 0
	for _, v := range insts {
		insts[n] = v
		if !f.Insts[v].Op.AccessesVar() {
			n++
		}
	}
	return insts[:n]
}

func (s *ssaBuilder) write(b ir.Block, v ir.Var, value ir.Value) {
	s.undo = append(s.undo, overwritten{b, v, s.current[v]})
	s.current[v] = value
}

func (s *ssaBuilder) read(v ir.Var) ir.Value {
	if s.current[v] == ir.None {
		return s.f.Const(s.f.Vars[v], 0)
	}
	return s.current[v]
}
