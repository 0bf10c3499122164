package opt

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// buildSSA replaces variables with block parameters, by the method of Cytron and others: a variable
// needs a parameter in the iterated dominance frontier of its writes, wherever it is also live. A
// walk of the dominator tree then replaces each read with the value that reaches it. The cost is
// the size of the frontiers plus, for each variable, the number of blocks in which it is live.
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
	for v := range ir.Var(len(s.f.Vars)) {
		if s.reads.Empty(v) || s.writes.Empty(v) {
			continue
		}
		if s.markLive(v, !hasFrontiers) && hasFrontiers {
			s.addParams(v)
		}
		if s.budget < 0 {
			return
		}
	}
	s.rename()
}

type ssaBuilder struct {
	f   *ir.Func
	dom *ir.Dominators
	// budget is how many more steps it may take.
	budget int

	frontier scratch.Lists[ir.Block, ir.Block]
	// The blocks that write each variable, and those that read it before they write it.
	writes, reads scratch.Lists[ir.Var, ir.Block]
	lastAccess    []access
	lastJoin      []ir.Block
	marks         []blockMarks
	work          []ir.Block

	current []ir.Value // by variable
	undo    []overwritten
}

// access has the last blocks that were seen to read and write a variable.
type access struct{ read, write ir.Block }

// blockMarks each hold one more than the last variable for which they were set.
type blockMarks struct{ writes, live, queued ir.Var }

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

func (s *ssaBuilder) findAccesses() {
	f := s.f
	s.marks = scratch.Zeroed(s.marks, len(f.Blocks))
	s.writes.Reset(len(f.Vars))
	s.reads.Reset(len(f.Vars))
	s.lastAccess = scratch.Filled(s.lastAccess, len(f.Vars), access{ir.NoBlock, ir.NoBlock})
	for _, b := range f.Layout {
		for _, v := range f.Blocks[b].Insts {
			in := &f.Insts[v]
			if in.Op != ir.OpGetVar && in.Op != ir.OpSetVar {
				continue
			}
			switch last := &s.lastAccess[in.Imm]; {
			case last.write == b:
			case in.Op == ir.OpSetVar:
				last.write = b
				s.writes.Push(ir.Var(in.Imm), b)
			case last.read != b:
				last.read = b
				s.reads.Push(ir.Var(in.Imm), b)
			}
		}
	}
}

func (s *ssaBuilder) pop() ir.Block {
	b := s.work[len(s.work)-1]
	s.work = s.work[:len(s.work)-1]
	return b
}

func (s *ssaBuilder) addParams(v ir.Var) {
	mark := v + 1
	for b := range s.writes.All(v) {
		s.work = append(s.work, b)
	}
	for len(s.work) > 0 {
		for join := range s.frontier.All(s.pop()) {
			s.budget--
			m := &s.marks[join]
			if m.live != mark || m.queued == mark {
				continue
			}
			m.queued = mark
			s.addParam(join, v)
			if m.writes != mark {
				s.work = append(s.work, join)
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

// markLive marks the blocks that write v, and those at whose start it is live. With atEveryJoin, it
// gives a parameter to each of the latter where paths meet. It reports whether it kept within the
// budget.
func (s *ssaBuilder) markLive(v ir.Var, atEveryJoin bool) bool {
	f, mark := s.f, v+1
	f.Meter.Poll()
	for b := range s.writes.All(v) {
		s.marks[b].writes = mark
	}
	for b := range s.reads.All(v) {
		s.marks[b].live = mark
		s.work = append(s.work, b)
	}
	for len(s.work) > 0 {
		b := s.pop()
		s.budget -= len(f.Blocks[b].Preds)
		if s.budget < 0 {
			s.work = s.work[:0]
			return false
		}
		if atEveryJoin && len(f.Blocks[b].Preds) > 1 {
			s.addParam(b, v)
		}
		for _, e := range f.Blocks[b].Preds {
			from := f.Edges[e].From
			if m := &s.marks[from]; m.live != mark && m.writes != mark {
				m.live = mark
				s.work = append(s.work, from)
			}
		}
	}
	return true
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
	kept := data.Insts[:0]
	for _, v := range data.Insts {
		switch in := &f.Insts[v]; in.Op {
		case ir.OpGetVar:
			f.Replace(v, s.read(ir.Var(in.Imm)))
		case ir.OpSetVar:
			s.write(b, ir.Var(in.Imm), f.Resolve(in.Args[0]))
		default:
			kept = append(kept, v)
		}
	}
	data.Insts = kept
	for _, e := range data.Succs {
		edge := &f.Edges[e]
		for _, p := range f.Blocks[edge.To].Params {
			edge.Args = append(edge.Args, s.read(ir.Var(f.Insts[p].Imm)))
		}
	}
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
