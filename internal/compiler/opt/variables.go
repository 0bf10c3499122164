package opt

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// variables knows where a function's variables are read, written and live.
//
// Liveness is found for a batch of variables at a time, with a bit for each, by sweeping backwards from their reads. Only
// blocks in which a member is live are visited, and most of them once for the whole batch.
type variables struct {
	f *ir.Func
	// budget is how many more steps it may take.
	budget int

	// accesses has the reads and writes, block by block.
	accesses []ir.Value
	// The blocks that write each variable, and those that read it before they write it.
	writes, reads scratch.Lists[ir.Var, ir.Block]
	lastAccess    []access // by variable
	// carried lists the variables that have both, and so may carry a value between blocks.
	carried []ir.Var

	marks  []blockMarks // by block
	marked []ir.Block   // those whose sets are not empty
	// pending has the ranks of the blocks that have something fresh.
	pending     scratch.Set[rank]
	liveAtJoins varSet
}

// access has the last blocks that were seen to read and write a variable.
type access struct{ read, write ir.Block }

// rank is a place in the layout.
type rank int32

type blockMarks struct {
	// live has what is live at the block's start, and fresh the part of that which its predecessors have yet to hear of.
	writes, live, fresh varSet

	rank rank
	// Its accesses are those from first up to end.
	first, end int32
}

// varSet has a bit for each member of a batch.
type varSet uint64

const batchSize = 64

// all yields the indexes of the members, in rising order.
func (s varSet) all(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

func (s *variables) findAccesses() {
	f := s.f
	s.marks, s.marked = scratch.Zeroed(s.marks, len(f.Blocks)), s.marked[:0]
	s.pending.Reset(len(f.Layout))
	s.writes.Reset(len(f.Vars))
	s.reads.Reset(len(f.Vars))
	s.lastAccess = scratch.Filled(s.lastAccess, len(f.Vars), access{ir.NoBlock, ir.NoBlock})
	s.accesses = scratch.Resized(s.accesses, len(f.Insts))
	var n int32
	for i, b := range f.Layout {
		m := &s.marks[b]
		m.rank, m.first = rank(i), n
		for _, v := range f.Blocks[b].Insts {
			s.accesses[n] = v
			if f.Insts[v].Op.AccessesVar() {
				n++
			}
		}
		m.end = n
	}
	for _, b := range f.Layout {
		for _, v := range s.accessesIn(b) {
			s.note(b, &f.Insts[v])
		}
	}
	s.carried = s.carried[:0]
	for v := range ir.Var(len(f.Vars)) {
		if !s.reads.Empty(v) && !s.writes.Empty(v) {
			s.carried = append(s.carried, v)
		}
	}
}

func (s *variables) accessesIn(b ir.Block) []ir.Value {
	return s.accesses[s.marks[b].first:s.marks[b].end]
}

func (s *variables) note(b ir.Block, in *ir.Inst) {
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

// markLive marks the blocks that write each variable of a batch, and those at whose start it is live. It reports whether
// it kept within the budget, which is charged a step for each variable and edge.
func (s *variables) markLive(batch []ir.Var) bool {
	f := s.f
	s.unmark()
	for i, v := range batch {
		for b := range s.writes.All(v) {
			s.mark(b).writes |= 1 << i
		}
		for b := range s.reads.All(v) {
			s.addLive(b, 1<<i)
		}
	}
	last := rank(len(f.Layout) - 1)
	for s.pending.AtOrBefore(last) >= 0 {
		for r := s.pending.AtOrBefore(last); r >= 0; r = s.pending.AtOrBefore(r - 1) {
			f.Meter.Poll()
			s.pending.Remove(r)
			s.passBack(f.Layout[r])
			if s.budget < 0 {
				return false
			}
		}
	}
	return true
}

// passBack makes what is fresh in b live in its predecessors, unless they write it.
func (s *variables) passBack(b ir.Block) {
	preds, fresh := s.f.Blocks[b].Preds, s.marks[b].fresh
	s.marks[b].fresh = 0
	s.budget -= len(preds) * bits.OnesCount64(uint64(fresh))
	if len(preds) > 1 {
		s.liveAtJoins |= fresh
	}
	for _, e := range preds {
		from := s.f.Edges[e].From
		if more := fresh &^ (s.marks[from].live | s.marks[from].writes); more != 0 {
			s.addLive(from, more)
		}
	}
}

func (s *variables) addLive(b ir.Block, more varSet) {
	m := s.mark(b)
	m.live, m.fresh = m.live|more, m.fresh|more
	s.pending.Add(m.rank)
}

// mark returns the marks of b, for the caller to add to.
func (s *variables) mark(b ir.Block) *blockMarks {
	m := &s.marks[b]
	if m.live|m.writes == 0 {
		s.marked = append(s.marked, b)
	}
	return m
}

func (s *variables) unmark() {
	for _, b := range s.marked {
		m := &s.marks[b]
		m.writes, m.live, m.fresh = 0, 0, 0
		s.pending.Remove(m.rank)
	}
	s.marked, s.liveAtJoins = s.marked[:0], 0
}
