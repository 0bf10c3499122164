package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

type resolver struct {
	// edgePlans has, by edge, a span of edgeMoves. They are made in parallel.
	edgePlans []Span
	edgeMoves []plannedMove
	// readAtExit has, by block, the registers whose values some successor needs.
	readAtExit []RegSet

	parallel  []Move
	sequencer sequencer
}

// planEdges finds the moves that each edge needs between the end of one block and the start of the next.
func (a *Allocator) planEdges() {
	f := a.f
	a.edgePlans, a.edgeMoves = scratch.Zeroed(a.edgePlans, len(f.Edges)), a.edgeMoves[:0]
	a.readAtExit = scratch.Zeroed(a.readAtExit, len(f.Blocks))
	for v := range a.values {
		a.values[v].liveIn = 0
	}
	for b := range BlockID(len(f.Blocks)) {
		a.markLiveIn(b)
		for _, res := range a.residentsIn(a.entries[b]) {
			a.place(res.v, res.reg, res.dirty)
		}
		for e := range a.preds.All(b) {
			start := len(a.edgeMoves)
			a.planEdge(&f.Edges[e])
			f.Meter.Charge(moveBytes * (len(a.edgeMoves) - start))
			f.Meter.Poll()
			a.edgePlans[e] = Span{int32(start), int32(len(a.edgeMoves))}
		}
		for r := range a.occupied.All {
			a.release(r)
		}
	}
}

// planEdge plans an edge to the block whose residents are in the registers.
func (a *Allocator) planEdge(e *Edge) {
	f := a.f
	a.lookAtExit(e)
	for _, res := range a.leaving(e) {
		if a.isLiveIn(res.v, e.To) && res.dirty && !a.dirty.Has(a.values[res.v].reg) {
			a.storeOnEdge(e, res)
		}
	}
	for r := range a.occupied.All {
		if v := a.holds[r]; a.isLiveIn(v, e.To) {
			a.moveOnEdge(e, v, v)
		}
	}
	params := f.ValuesIn(f.Blocks[e.To].Params)
	for i, arg := range f.ValuesIn(e.Args) {
		if p := params[i]; a.values[p].reg != NoReg || a.root(p) != a.root(arg) {
			a.moveOnEdge(e, arg, p)
		} else if res := a.whereAtExit[arg]; res.dirty {
			a.storeOnEdge(e, res)
		}
	}
	a.forgetExit(e)
}

func (a *Allocator) storeOnEdge(e *Edge, res resident) {
	a.edgeMoves = append(a.edgeMoves, plannedMove{Move: a.move(res.v, res.reg.Loc(), a.slotOf(res.v)), kind: lazyStore})
	a.readAtExit[e.From] |= res.reg.Set()
	a.values[res.v].lazyCost += e.Freq + a.sizeCost
	if a.needsJump(e) {
		a.values[res.v].lazyCost += e.Freq + a.sizeCost
	}
}

// needsJump reports whether moves on e would need a block of their own, with a jump at its end.
func (a *Allocator) needsJump(e *Edge) bool {
	return !e.Falls && a.f.Blocks[e.From].Succs.Len() > 1
}

// moveOnEdge brings the value of source to where the edge's target has dest.
func (a *Allocator) moveOnEdge(e *Edge, source, dest VReg) {
	m := a.move(dest, a.whereAtExit[source].reg.Loc(), a.locOf(dest))
	m.V = source
	if a.whereAtExit[source].reg == NoReg {
		m.From = a.slotOf(source)
	}
	a.readAtExit[e.From] |= m.From.Set()
	if m.From != m.To {
		a.edgeMoves = append(a.edgeMoves, plannedMove{Move: m, kind: inParallel})
	}
}

func (a *Allocator) storedAtDef(v VReg) bool {
	return a.values[v].lazyCost >= a.values[v].defCost
}

func (a *Allocator) isDropped(m plannedMove) bool {
	return m.kind == lazyStore && a.storedAtDef(m.V)
}

// writeMoves turns all that was planned into the function's moves, with their real slots.
func (a *Allocator) writeMoves() {
	f, planned := a.f, a.planned
	a.sequencer.reset(f)
	for b := range BlockID(len(f.Blocks)) {
		f.Meter.Poll()
		block := &f.Blocks[b]
		for i := block.First; i < block.End; i++ {
			start := len(f.Moves)
			a.storeDefs(b, i)
			planned = a.writePlanned(planned, i)
			if i == block.End-1 {
				a.hoist(b)
			}
			f.Insts[i].Moves = Span{int32(start), int32(len(f.Moves))}
		}
		for e := block.Succs.Start; e < block.Succs.End; e++ {
			start := len(f.Moves)
			a.parallel = a.parallel[:0]
			for _, m := range a.edgeMoves[a.edgePlans[e].Start:a.edgePlans[e].End] {
				if !a.isDropped(m) {
					a.parallel = append(a.parallel, a.withSlots(m.Move))
				}
			}
			a.sequencer.write(a.parallel)
			f.Edges[e].Moves = Span{int32(start), int32(len(f.Moves))}
		}
	}
	a.countSlotUses()
}

// storeDefs stores those of the values defined just before instruction i that are stored at once.
func (a *Allocator) storeDefs(b BlockID, i InstID) {
	f := a.f
	store := func(v VReg, from Loc) {
		if a.storedAtDef(v) {
			f.Moves = append(f.Moves, a.move(v, from, a.webOf(v).slot))
		}
	}
	if i > f.Blocks[b].First {
		for _, op := range f.OperandsOf(i - 1) {
			if op.Role == Def {
				store(op.V, op.Loc)
			}
		}
		return
	}
	for _, res := range a.residentsIn(a.entries[b]) {
		if slices.Contains(f.ValuesIn(f.Blocks[b].Params), res.v) {
			store(res.v, res.reg.Loc())
		}
	}
}

// writePlanned writes the moves that go before instruction i, and returns the rest.
func (a *Allocator) writePlanned(planned []plannedMove, i InstID) []plannedMove {
	for len(planned) > 0 && planned[0].before == i {
		if m := planned[0]; m.kind != inParallel {
			planned = planned[1:]
			if !a.isDropped(m) {
				a.f.Moves = append(a.f.Moves, a.withSlots(m.Move))
			}
			continue
		}
		a.parallel = a.parallel[:0]
		for ; len(planned) > 0 && planned[0].before == i && planned[0].kind == inParallel; planned = planned[1:] {
			a.parallel = append(a.parallel, a.withSlots(planned[0].Move))
		}
		a.sequencer.write(a.parallel)
	}
	return planned
}

// hoist makes the moves of an edge before the branch, where they harm no other edge, to save the
// edge a jump. Edges that need the same move share it.
func (a *Allocator) hoist(b BlockID) {
	f, block := a.f, &a.f.Blocks[b]
	reserved := a.readAtExit[b] | f.Insts[block.End-1].Clobbers
	for _, op := range f.OperandsOf(block.End - 1) {
		reserved |= op.Loc.Set()
	}
	first := len(f.Moves)
	for id := block.Succs.Start; id < block.Succs.End; id++ {
		moves := a.edgeMoves[a.edgePlans[id].Start:a.edgePlans[id].End]
		if !a.needsJump(&f.Edges[id]) || f.Edges[id].Unwinds || !worthHoisting(block, &f.Edges[id], len(moves)) {
			continue
		}
		start, taken := len(f.Moves), reserved
		for _, planned := range moves {
			m := a.withSlots(planned.Move)
			if a.isDropped(planned) || slices.ContainsFunc(f.Moves[first:start], m.hasSameEffect) {
				continue
			}
			if !m.To.IsReg() || taken&m.To.Set() != 0 {
				f.Moves, taken, start = f.Moves[:start], reserved, -1
				break
			}
			f.Moves, taken = append(f.Moves, m), taken|m.To.Set()
		}
		reserved = taken
		if start >= 0 {
			a.edgePlans[id] = Span{}
		}
	}
}

func (m Move) hasSameEffect(other Move) bool {
	return m.From == other.From && m.To == other.To && m.V == other.V && (m.Size == other.Size || m.From == Constant)
}

func worthHoisting(block *Block, e *Edge, moves int) bool {
	const cold = 0.01
	if block.Succs.Len() > 2 {
		return block.Freq < cold
	}
	return 3*e.Freq >= block.Freq || moves <= 2 && block.Freq <= 1
}
