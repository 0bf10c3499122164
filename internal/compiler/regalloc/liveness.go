package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// distance counts instructions to a value's next use, with penalties for what lies on the way.
type distance int32

const (
	// afterCall is added for a call, which a value may not survive in a register anyway.
	afterCall distance = 1 << 10
	// unlikely is added for an edge that is seldom taken.
	unlikely distance = 32
	// outsideLoop is added for an edge that leaves a loop.
	outsideLoop distance = 1 << 20
	far         distance = 1 << 28
	never       distance = 1<<31 - 1
)

// refinements is how many sweeps may be made for the sake of distances alone.
const refinements = 3

type liveValue struct {
	v    VReg
	dist distance
}

// liveness passes values back from block to block. It sees only what survey has noted of each, and no instructions.
type liveness struct {
	liveSets  [][]liveValue // by block, in liveArena or an earlier one
	liveArena []liveValue
	// nextUses has, by operand, the distance from its block's start to the value's next use.
	nextUses []distance
	stale    scratch.Set[BlockID]
	// liveOut lists what is live out of the block that is being updated, and distances has those values' distances. The others' are never.
	liveOut   []VReg
	distances []distance // by VReg
	hasRoots  bool
	// budget is how many more steps liveness may take. What follows it takes as many, give or take.
	budget int
}

// liveIn starts with the values that b itself uses, in the order of its imports.
func (a *Allocator) liveIn(b BlockID) []liveValue { return a.liveSets[b] }

// computeLiveness sweeps the blocks backwards until no live set grows, or the budget is spent. The first sweep surveys them.
func (a *Allocator) computeLiveness() bool {
	f := a.f
	a.liveSets, a.liveArena = scratch.Zeroed(a.liveSets, len(f.Blocks)), a.liveArena[:0]
	a.nextUses = scratch.Resized(a.nextUses, len(f.Operands))
	a.stale.Reset(len(f.Blocks))
	a.liveOut, a.distances = scratch.Resized(a.liveOut, len(f.VRegs)), scratch.Filled(a.distances, len(f.VRegs), never)
	last := BlockID(len(f.Blocks) - 1)
	for b := last; b >= 0 && a.budget >= 0; b-- {
		a.survey(b)
		a.updateLiveIn(b)
	}
	for sweep := 1; a.budget >= 0 && a.stale.AtOrBefore(last) >= 0; sweep++ {
		for b := a.stale.AtOrBefore(last); b >= 0 && a.budget >= 0; b = a.stale.AtOrBefore(b - 1) {
			a.stale.Remove(b)
			if grew, nearer := a.updateLiveIn(b); grew || nearer && sweep < refinements {
				for e := range a.preds.All(b) {
					a.stale.Add(f.Edges[e].From)
					a.budget--
				}
			}
		}
	}
	for _, r := range slices.Backward(a.repeats) {
		a.nextUses[r.operand] = a.nextUses[r.first]
	}
	return a.budget >= 0
}

// loadLiveOut returns the values that are live out of b, and sets their distances from its start.
func (a *Allocator) loadLiveOut(b BlockID) []VReg {
	f, out, distances, n := a.f, a.liveOut, a.distances, 0
	add := func(v VReg, d distance) {
		old := distances[v]
		distances[v], out[n] = min(old, d), v
		if old == never {
			n++
		}
	}
	succs := f.SuccsOf(b)
	for i := range succs {
		e, extra := &succs[i], a.surveys[b].length
		if e.Leaves {
			extra += outsideLoop
		} else if 4*e.Freq < f.Blocks[b].Freq {
			extra += unlikely
		}
		a.budget -= len(a.liveSets[e.To]) + e.Args.Len()
		for _, l := range a.liveIn(e.To) {
			add(l.v, l.dist+extra)
		}
		if e.Args.Len() == 0 {
			continue
		}
		params := f.ValuesIn(f.Blocks[e.To].Params)
		for j, arg := range f.ValuesIn(e.Args) {
			if !a.values[arg].constant {
				add(arg, a.values[params[j]].entryDist+extra)
			}
		}
	}
	return out[:n]
}

func (in *Inst) length() distance {
	if in.Call {
		return afterCall
	}
	return 1
}

func clamp(d int64) distance { return distance(min(d, int64(far))) }

// updateLiveIn works out what is live into b from what is live out of it.
func (a *Allocator) updateLiveIn(b BlockID) (grew, nearer bool) {
	f, survey, distances := a.f, &a.surveys[b], a.distances
	f.Meter.Poll()
	out, old := a.loadLiveOut(b), a.liveIn(b)
	a.budget -= survey.mentions.Len()
	params := f.ValuesIn(f.Blocks[b].Params)
	for _, p := range params {
		if v := &a.values[p]; distances[p] < v.entryDist {
			v.entryDist, nearer = distances[p], true
		}
	}
	// What the block mentions or defines does not merely pass through it.
	mentions, nextUses := a.mentions[survey.mentions.Start:survey.mentions.End], a.nextUses
	for i := range mentions {
		m := &mentions[i]
		nextUses[m.operand], distances[m.v] = distances[m.v], never
	}
	for _, p := range params {
		distances[p] = never
	}
	for _, l := range old {
		if distances[l.v] < l.dist {
			nearer = true
		}
	}

	imports := mentions[:survey.imports]
	live, n := a.roomForLiveSet(len(imports)+len(out)), len(imports)
	for i, m := range imports {
		live[i] = liveValue{m.v, m.firstUse}
	}
	for _, v := range out {
		d := distances[v]
		live[n], distances[v] = liveValue{v, min(d, far)}, never
		if d != never {
			n++
		}
	}
	if n == len(old) {
		copy(old, live)
		return false, nearer
	}
	f.Meter.Charge(liveBytes * n)
	a.liveSets[b], a.liveArena = live[:n], a.liveArena[:len(a.liveArena)+n]
	return true, nearer
}

// maxArena is the length from which arenas stop doubling.
const maxArena = 1 << 18

// roomForLiveSet returns the next n places in the arena, without taking them.
func (a *Allocator) roomForLiveSet(n int) []liveValue {
	// The sets can be most of the memory, so a full arena is left in place, and not copied.
	if n > cap(a.liveArena)-len(a.liveArena) {
		a.liveArena = make([]liveValue, 0, max(4*n, min(max(2*cap(a.liveArena), 8*len(a.f.Blocks)), maxArena)))
	}
	return a.liveArena[len(a.liveArena):][:n]
}
