package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

type resolver struct {
	// edgePlans has, by edge, a span of edgeMoves. They are made in parallel.
	edgePlans []Span
	edgeMoves []plannedMove
	// storesBefore marks the instructions that follow the definition of a value that is stored there.
	storesBefore []bool

	parallel  []Move
	sequencer sequencer
}

// planEdges finds the moves that each edge needs between the end of one block and the start of the next.
func (a *Allocator) planEdges() {
	f := a.f
	a.edgePlans, a.edgeMoves = scratch.Zeroed(a.edgePlans, len(f.Edges)), a.edgeMoves[:0]
	for b := range BlockID(len(f.Blocks)) {
		if _, ok := a.onlyPred(b); ok {
			continue
		}
		a.markLiveIn(b)
		var carried RegSet
		for _, res := range a.residentsIn(a.entries[b]) {
			a.place(res.v, res.reg, res.dirty)
			if set := res.reg.Set(); a.isLiveIn(res.v, b) {
				carried |= set
			}
		}
		for e := range a.preds.All(b) {
			f.Meter.Poll()
			start := len(a.edgeMoves)
			a.planEdge(&f.Edges[e], carried)
			a.edgePlans[e] = Span{int32(start), int32(len(a.edgeMoves))}
		}
		a.releaseAll(a.occupied)
	}
}

// planEdge plans an edge to the block whose residents are in the registers. Those in carried are not its parameters.
func (a *Allocator) planEdge(e *Edge, carried RegSet) {
	f := a.f
	var inPlace RegSet
	for _, res := range a.leaving(e) {
		r := a.values[res.v].reg
		if set := r.Set(); r == res.reg {
			inPlace |= set
		}
		if res.dirty && !a.dirty.Has(r) && a.isLiveIn(res.v, e.To) {
			a.storeOnEdge(e, res)
		}
	}
	a.f.Blocks[e.From].LiveOut |= inPlace & carried
	if carried&^inPlace == 0 && e.Args.Len() == 0 {
		return
	}
	a.lookAtExit(e)
	for r := range (carried &^ inPlace).All {
		a.moveOnEdge(e, a.holds[r], a.holds[r])
	}
	params := f.ValuesIn(f.Blocks[e.To].Params)
	for i, arg := range f.ValuesIn(e.Args) {
		if p := params[i]; a.values[p].reg != NoReg || a.values[p].web != a.values[arg].web {
			a.moveOnEdge(e, arg, p)
		} else if res := a.whereAtExit[arg]; res.dirty {
			a.storeOnEdge(e, res)
		}
	}
	a.forgetExit(e)
}

func (a *Allocator) storeOnEdge(e *Edge, res resident) {
	a.addMove(&a.edgeMoves, lazyStore, res.v, res.reg.Loc(), a.slotOf(res.v))
	a.f.Blocks[e.From].LiveOut |= res.reg.Set()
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
	from, to := a.whereAtExit[source].reg.Loc(), a.locOf(dest)
	if from == NoReg.Loc() {
		from = a.slotOf(source)
	}
	a.f.Blocks[e.From].LiveOut |= from.Set()
	if from != to {
		a.addMove(&a.edgeMoves, inParallel, source, from, to).size = a.f.VRegs[dest].Size
	}
}

func (a *Allocator) storedAtDef(v VReg) bool {
	return a.values[v].lazyCost >= a.values[v].defCost
}

func (a *Allocator) isDropped(m *plannedMove) bool {
	return m.kind == lazyStore && a.storedAtDef(m.v)
}

// writeMoves turns all that was planned into the function's moves, with their real slots.
func (a *Allocator) writeMoves() {
	f, planned := a.f, a.planned
	a.sequencer.reset(f)
	a.findStoresAtDefs()
	for b := range BlockID(len(f.Blocks)) {
		f.Meter.Poll()
		block := &f.Blocks[b]
		plans := a.edgePlans[block.Succs.Start:block.Succs.End]
		hasPlans := slices.ContainsFunc(plans, func(s Span) bool { return s.Len() > 0 })
		for i := block.First; i < block.End; i++ {
			start := len(f.Moves)
			if a.storesBefore[i] {
				a.storeDefs(b, i)
			}
			if len(planned) > 0 && planned[0].before == i {
				planned = a.writePlanned(planned, i)
			}
			if hasPlans && i == block.End-1 {
				a.hoist(b)
			}
			f.Insts[i].Moves = Span{int32(start), int32(len(f.Moves))}
		}
		for e, plan := range plans {
			start := len(f.Moves)
			if plan.Len() > 0 {
				a.writeParallel(a.edgeMoves[plan.Start:plan.End])
			}
			f.SuccsOf(b)[e].Moves = Span{int32(start), int32(len(f.Moves))}
		}
	}
	a.countSlotUses()
}

func (a *Allocator) findStoresAtDefs() {
	a.storesBefore = scratch.Zeroed(a.storesBefore, len(a.f.Insts))
	for v := range VReg(len(a.values)) {
		if a.values[v].lazyCost > 0 && a.storedAtDef(v) {
			a.storesBefore[a.trails[v].readable] = true
		}
	}
}

// writeMove appends a planned move to a list.
func (a *Allocator) writeMove(list *[]Move, planned *plannedMove) {
	m := scratch.Add(list)
	m.From, m.To, m.V, m.Size = a.withSlot(planned.from), a.withSlot(planned.to), planned.v, planned.size
}

func (a *Allocator) writeParallel(planned []plannedMove) {
	if len(planned) == 1 && a.withSlot(planned[0].from) != a.withSlot(planned[0].to) && !a.isDropped(&planned[0]) {
		a.writeMove(&a.f.Moves, &planned[0])
		return
	}
	a.parallel = a.parallel[:0]
	for i := range planned {
		if !a.isDropped(&planned[i]) {
			a.writeMove(&a.parallel, &planned[i])
		}
	}
	a.sequencer.write(a.parallel)
}

// storeDefs stores those of the values defined just before instruction i that are stored at once.
func (a *Allocator) storeDefs(b BlockID, i InstID) {
	f := a.f
	store := func(v VReg, from Loc) {
		if a.storedAtDef(v) {
			m := scratch.Add(&f.Moves)
			m.From, m.To, m.V, m.Size = from, a.webOf(v).slot, v, f.VRegs[v].Size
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
		n := 1
		if planned[0].kind == inParallel {
			for n < len(planned) && planned[n].before == i && planned[n].kind == inParallel {
				n++
			}
			a.writeParallel(planned[:n])
		} else if !a.isDropped(&planned[0]) {
			a.writeMove(&a.f.Moves, &planned[0])
		}
		planned = planned[n:]
	}
	return planned
}

// hoist makes the moves of an edge before the branch, where they harm no other edge, to save the
// edge a jump. Edges that need the same move share it.
func (a *Allocator) hoist(b BlockID) {
	f, block := a.f, &a.f.Blocks[b]
	reserved := block.LiveOut | f.Insts[block.End-1].Clobbers
	for _, op := range f.OperandsOf(block.End - 1) {
		reserved |= op.Loc.Set()
	}
	first := len(f.Moves)
	for id := block.Succs.Start; id < block.Succs.End; id++ {
		moves := a.edgeMoves[a.edgePlans[id].Start:a.edgePlans[id].End]
		if len(moves) == 0 || !a.needsJump(&f.Edges[id]) || f.Edges[id].Unwinds || !worthHoisting(block, &f.Edges[id], len(moves)) {
			continue
		}
		start, taken := len(f.Moves), reserved
		for i := range moves {
			planned := &moves[i]
			m := Move{From: a.withSlot(planned.from), To: a.withSlot(planned.to), V: planned.v, Size: planned.size}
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
