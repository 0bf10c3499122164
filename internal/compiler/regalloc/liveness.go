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
	// evicted marks, at a loop's header, a value that the loop has no room for.
	evicted bool
}

type liveness struct {
	liveSets  [][]liveValue // by block, in liveArena or an earlier one
	liveArena []liveValue
	// nextUses has, by operand, the distance from its block's start to the value's next use.
	nextUses []distance
	stale    scratch.Set[BlockID]
	set      liveSet
	hasRoots bool
	// budget is how many more steps liveness may take. What follows it takes as many, give or take.
	budget int
}

// liveSet is a sparse set of values with their distances.
type liveSet struct {
	index []int32
	items []liveValue
}

func (s *liveSet) find(v VReg) *liveValue {
	if i := s.index[v]; int(i) < len(s.items) && s.items[i].v == v {
		return &s.items[i]
	}
	return nil
}

func (s *liveSet) distance(v VReg) distance {
	if item := s.find(v); item != nil {
		return item.dist
	}
	return never
}

// lower adds v, or lowers its distance.
func (s *liveSet) lower(v VReg, d distance) {
	if item := s.find(v); item != nil {
		item.dist = min(item.dist, d)
		return
	}
	s.index[v] = int32(len(s.items))
	s.items = append(s.items, liveValue{v: v, dist: d})
}

// lowerAll does so for values that are all different, each at extra more than its distance.
func (s *liveSet) lowerAll(values []liveValue, extra distance) {
	if len(s.items) > 0 {
		for _, l := range values {
			s.lower(l.v, l.dist+extra)
		}
		return
	}
	index, items := s.index, scratch.Resized(s.items, len(values))
	for i, l := range values {
		index[l.v], items[i] = int32(i), liveValue{v: l.v, dist: l.dist + extra}
	}
	s.items = items
}

func (s *liveSet) remove(v VReg) {
	if item := s.find(v); item != nil {
		last := s.items[len(s.items)-1]
		s.index[last.v], *item = s.index[v], last
		s.items = s.items[:len(s.items)-1]
	}
}

func (a *Allocator) liveIn(b BlockID) []liveValue { return a.liveSets[b] }

// computeLiveness sweeps the blocks backwards until no live set grows, or the budget is spent.
func (a *Allocator) computeLiveness() bool {
	f := a.f
	a.liveSets, a.liveArena = scratch.Zeroed(a.liveSets, len(f.Blocks)), a.liveArena[:0]
	a.nextUses = scratch.Resized(a.nextUses, len(f.Operands))
	a.stale.Reset(len(f.Blocks))
	for b := range BlockID(len(f.Blocks)) {
		a.stale.Add(b)
	}
	a.set.index = scratch.Resized(a.set.index, len(f.VRegs))
	a.hasRoots = slices.ContainsFunc(f.VRegs, func(v VRegInfo) bool { return v.Root })
	last := BlockID(len(f.Blocks) - 1)
	for sweep := 0; a.stale.AtOrBefore(last) >= 0; sweep++ {
		for b := a.stale.AtOrBefore(last); b >= 0; b = a.stale.AtOrBefore(b - 1) {
			a.stale.Remove(b)
			if grew, nearer := a.updateLiveIn(b); grew || nearer && sweep < refinements {
				for e := range a.preds.All(b) {
					a.stale.Add(f.Edges[e].From)
					a.budget--
				}
			}
			if a.budget < 0 {
				return false
			}
		}
	}
	return true
}

// loadLiveOut fills the set with the values that are live out of b, as seen from length before its end.
func (a *Allocator) loadLiveOut(b BlockID, length distance) {
	f := a.f
	f.Meter.Poll()
	a.set.items = a.set.items[:0]
	succs := f.SuccsOf(b)
	for i := range succs {
		e, extra := &succs[i], length
		if e.Leaves {
			extra += outsideLoop
		} else if 4*e.Freq < f.Blocks[b].Freq {
			extra += unlikely
		}
		a.budget -= len(a.liveSets[e.To]) + e.Args.Len()
		a.set.lowerAll(a.liveIn(e.To), extra)
		params := f.ValuesIn(f.Blocks[e.To].Params)
		for j, arg := range f.ValuesIn(e.Args) {
			if !f.VRegs[arg].Constant {
				a.set.lower(arg, a.values[params[j]].entryDist+extra)
			}
		}
	}
}

func (in *Inst) length() distance {
	if in.Call {
		return afterCall
	}
	return 1
}

func (a *Allocator) updateLiveIn(b BlockID) (grew, nearer bool) {
	f, block := a.f, &a.f.Blocks[b]
	var now int64
	for i := block.First; i < block.End; i++ {
		now += int64(f.Insts[i].length())
	}
	a.loadLiveOut(b, clamp(now))
	a.budget -= int(block.End - block.First)
	for i := block.End - 1; i >= block.First; i-- {
		now -= int64(f.Insts[i].length())
		if a.hasRoots && f.Insts[i].Call {
			a.budget -= len(a.set.items) // for listRoots
		}
		ops, next := f.OperandsOf(i), a.nextUses[f.Insts[i].Operands.Start:]
		for j := range ops {
			next[j] = a.set.distance(ops[j].V)
		}
		for j := range ops {
			if ops[j].Role.IsUse() {
				a.set.lower(ops[j].V, clamp(now))
			} else {
				a.set.remove(ops[j].V)
			}
		}
	}
	for _, p := range f.ValuesIn(block.Params) {
		d := min(a.set.distance(p), far)
		nearer = nearer || d < a.values[p].entryDist
		a.values[p].entryDist = d
		a.set.remove(p)
	}
	for _, old := range a.liveIn(b) {
		if nearer {
			break
		}
		nearer = a.set.distance(old.v) < old.dist
	}
	return a.storeLiveIn(b), nearer
}

func clamp(d int64) distance { return distance(min(d, int64(far))) }

// maxArena is the length from which arenas stop doubling.
const maxArena = 1 << 18

// storeLiveIn makes the set, without its constants, the live-in set of b. It reports whether that grew.
func (a *Allocator) storeLiveIn(b BlockID) bool {
	// The sets can be most of the memory, so a full arena is left in place, and not copied.
	if n := len(a.set.items); n > cap(a.liveArena)-len(a.liveArena) {
		a.liveArena = make([]liveValue, 0, max(4*n, min(2*cap(a.liveArena), maxArena)))
	}
	start := len(a.liveArena)
	for _, l := range a.set.items {
		if !a.f.VRegs[l.v].Constant {
			a.liveArena = append(a.liveArena, liveValue{v: l.v, dist: min(l.dist, far)})
		}
	}
	live := a.liveArena[start:]
	if len(live) > len(a.liveSets[b]) {
		a.f.Meter.Charge(liveBytes * len(live))
		a.liveSets[b] = live
		return true
	}
	copy(a.liveSets[b], live)
	a.liveArena = a.liveArena[:start]
	return false
}
