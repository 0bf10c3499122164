package instrument

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

// polls makes sure that explicit code counts its abi.Meter down, whichever way it goes. A poll is at the head of
// each loop, at the entry of each function that calls another, and wherever code has run long without one.
// What it subtracts is a guess at the time since the last, in about a quarter of an instruction's.
//
// Blocks are taken in an order in which only the edges that close a loop go back, so one walk finds how far each is
// from a poll. Code that counts fuel has its polls from translation. The cost is linear.
type polls struct {
	f *ir.Func
	// exits has, by block, one more than the most instructions from a poll to its end, or zero if the walk has not been there.
	exits []int32
	// heads has, by block, the poll that it starts with.
	heads []ir.Value
	old   []ir.Value
}

const (
	// longestRun is the most instructions between two polls. A call counts for callLength, since it may be to a
	// function that has none.
	longestRun, callLength = 1024, 16
	// A poll subtracts from leastCost up to mostCost, which every target has a short instruction for. One that ends
	// a long run is rare enough to subtract it all.
	unitsPerInst, leastCost, mostCost = 4, 16, 127
)

func (p *polls) run(f *ir.Func, order []ir.Block, fuel bool) {
	p.f = f
	calls := slices.ContainsFunc(order, p.callsFunction)
	if fuel {
		f.ChecksRoom = calls
		return
	}
	p.exits, p.heads = scratch.Zeroed(p.exits, len(f.Blocks)), scratch.Zeroed(p.heads, len(f.Blocks))
	for _, b := range order {
		p.visitBlock(b)
	}
	if calls {
		p.pollAtEntry()
	}
}

// callsFunction reports whether b has a call that may lead to more guest code. Stubs and services take little stack.
func (p *polls) callsFunction(b ir.Block) bool {
	return slices.ContainsFunc(p.f.Blocks[b].Insts, func(v ir.Value) bool {
		in := &p.f.Insts[v]
		return in.Op == ir.OpTailCall || in.Op == ir.OpCall && (in.Callee().Kind() == ir.CallFunc || in.Callee().IsDynamic() || in.Callee().SwitchesStacks())
	})
}

func (p *polls) visitBlock(b ir.Block) {
	f, data := p.f, &p.f.Blocks[b]
	f.Meter.Poll()
	p.old, data.Insts = append(p.old[:0], data.Insts...), data.Insts[:0]
	var run int32
	for _, e := range data.Preds {
		run = max(run, p.exits[f.Edges[e].From]-1)
	}
	if slices.ContainsFunc(data.Preds, func(e ir.Edge) bool { return p.exits[f.Edges[e].From] == 0 }) {
		p.heads[b], run = f.Append(b, poll(leastCost, f.Insts[p.old[0]].Origin)), 0
	}
	inCall := false // A poll would overwrite the callee's record.
	for _, v := range p.old {
		in := f.Insts[v]
		if run >= longestRun && !inCall && in.Op != ir.OpResult && in.Op != ir.OpCatch {
			f.Append(b, poll(unitsPerInst*int64(run), in.Origin))
			run = 0
		}
		inCall = in.Op == ir.OpStoreCalleeRecord || inCall && in.Op != ir.OpCall
		data.Insts = append(data.Insts, v)
		run++
		if in.Op == ir.OpCall {
			run += callLength
		}
	}
	p.exits[b] = run + 1
	for _, e := range data.Succs {
		if head := p.heads[f.Edges[e].To]; head != ir.None {
			f.Insts[head].Imm = max(f.Insts[head].Imm, min(unitsPerInst*int64(run), mostCost))
		}
	}
}

func poll(cost int64, origin frametable.Origin) ir.Inst {
	return ir.Inst{Op: ir.OpPoll, Flags: ir.Safe, Imm: cost, Origin: origin}
}

// pollAtEntry adds the poll that finds a stack overflow. It follows the stores that complete a recorded frame.
func (p *polls) pollAtEntry() {
	f, at := p.f, 0
	for i, v := range f.Blocks[ir.Entry].Insts {
		in := &f.Insts[v]
		if in.CanTrap() || in.Op == ir.OpStoreCalleeRecord {
			break
		}
		if in.Op == ir.OpStoreRecord {
			at = i + 1
		}
	}
	in := poll(leastCost, frametable.Origin{Offset: f.Body})
	in.Flags |= ir.ChargesFrame
	v := f.NewValue(in)
	f.Blocks[ir.Entry].Insts = slices.Insert(f.Blocks[ir.Entry].Insts, at, v)
}
