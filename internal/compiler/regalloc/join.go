package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

type joiner struct {
	candidates, unsorted []candidate
	// candidateOf has, by VReg, the index of its candidate if it has one.
	candidateOf []int32
	// whereAtExit has, by VReg, the register that holds it at the end of the block being looked at.
	whereAtExit []resident
	// evicted has, by a loop's header, the values that the loop has no room for.
	evicted scratch.Lists[BlockID, VReg]
}

// candidate is a value that could be in a register at the start of a block.
type candidate struct {
	v    VReg
	home Reg
	// reg is where the likeliest edge that has it in a register has it.
	reg     Reg
	regCost cost
	// inReg sums the costs of the edges that have it in a register, atHome of those where that is
	// its home, and agreeing of those where it is reg.
	inReg, atHome, agreeing cost
	dirty, param, placed    bool
}

// onlyPred returns the edge to b if there is just one, and b can so take over its source's registers.
func (a *Allocator) onlyPred(b BlockID) (only EdgeID, ok bool) {
	only, ok = a.preds.Only(b)
	return only, ok && a.f.Blocks[b].Params.Len() == 0
}

func (a *Allocator) markLiveIn(b BlockID) {
	values := a.values
	for _, l := range a.liveIn(b) {
		v := &values[l.v]
		v.liveIn, v.nextUse = b+1, l.dist
	}
}

func (a *Allocator) isLiveIn(v VReg, b BlockID) bool { return a.values[v].liveIn == b+1 }

// enter fills the registers for the start of the current block. They are as the one before has left them.
func (a *Allocator) enter() {
	b := a.block
	a.markLiveIn(b)
	if e, ok := a.onlyPred(b); ok {
		a.takeOver(&a.f.Edges[e])
		return
	}
	a.releaseAll(a.occupied)
	total := a.gatherCandidates()
	if a.f.Blocks[b].LoopEnd != 0 {
		a.enterLoop()
	} else {
		a.enterJoin(total)
	}
	a.entries[b] = a.snapshot()
}

// takeOver leaves the live values where the only edge to the current block has them, so that it needs no moves.
func (a *Allocator) takeOver(e *Edge) {
	if e.From == e.To-1 && !e.Unwinds {
		var dead RegSet
		for _, res := range a.leaving(e) {
			if set := res.reg.Set(); !a.isLiveIn(res.v, e.To) {
				dead |= set
			}
		}
		a.releaseAll(dead)
	} else {
		a.releaseAll(a.occupied)
		for _, res := range a.leaving(e) {
			if a.isLiveIn(res.v, e.To) {
				a.place(res.v, res.reg, res.dirty)
			}
		}
	}
	a.f.Blocks[e.From].LiveOut |= a.occupied
}

func (a *Allocator) resetJoins() {
	n := len(a.f.VRegs)
	a.candidateOf = scratch.Resized(a.candidateOf, n)
	a.whereAtExit = scratch.Filled(a.whereAtExit, n, resident{reg: NoReg})
	a.evicted.Reset(len(a.f.Blocks))
}

// lookAtExit makes whereAtExit describe the start of e, until forgetExit.
func (a *Allocator) lookAtExit(e *Edge) {
	for _, res := range a.leaving(e) {
		a.whereAtExit[res.v] = res
	}
}

func (a *Allocator) forgetExit(e *Edge) {
	for _, res := range a.leaving(e) {
		a.whereAtExit[res.v] = resident{reg: NoReg}
	}
}

func (a *Allocator) candidate(v VReg) *candidate {
	if i := int(a.candidateOf[v]); uint(i) < uint(len(a.candidates)) && a.candidates[i].v == v {
		return &a.candidates[i]
	}
	a.candidateOf[v] = int32(len(a.candidates))
	c := scratch.Add(&a.candidates)
	c.v, c.reg, c.home = v, NoReg, a.values[v].home
	return c
}

// gatherCandidates tallies where the edges scanned so far have each value, and returns their cost.
func (a *Allocator) gatherCandidates() (total cost) {
	f, b := a.f, a.block
	params := f.ValuesIn(f.Blocks[b].Params)
	a.candidates = a.candidates[:0]
	for _, p := range params {
		c := a.candidate(p)
		c.param, c.dirty, a.values[p].nextUse = true, true, a.values[p].entryDist
	}
	for id := range a.preds.All(b) {
		e := &f.Edges[id]
		if e.From >= b {
			continue
		}
		each := e.Freq + a.sizeCost
		total += each
		for _, res := range a.leaving(e) {
			if a.isLiveIn(res.v, b) {
				c := a.candidate(res.v)
				c.dirty = c.dirty || res.dirty
				c.tally(res.reg, each)
			}
		}
		if len(params) == 0 {
			continue
		}
		a.lookAtExit(e)
		for i, arg := range f.ValuesIn(e.Args) {
			c := &a.candidates[i]
			if a.whereAtExit[arg].reg != NoReg {
				c.tally(a.whereAtExit[arg].reg, each)
			} else if a.values[arg].constant || a.values[arg].web != a.values[c.v].web {
				// The edge needs a move in any case.
				c.inReg, c.agreeing = c.inReg+each, c.agreeing+each
			}
		}
		a.forgetExit(e)
	}
	return total
}

func (c *candidate) tally(r Reg, each cost) {
	c.inReg += each
	if r == c.home {
		c.atHome += each
	}
	switch {
	case r == c.reg:
		c.agreeing += each
		c.regCost += each
	case each > c.regCost:
		c.agreeing += each - c.regCost
		c.reg, c.regCost = r, each
	}
}

func (a *Allocator) settle(c *candidate, r Reg) {
	a.place(c.v, r, c.dirty)
	c.placed = true
}

func (a *Allocator) freeFor(v VReg) RegSet {
	return a.machine.Allocatable[a.values[v].class] &^ a.occupied
}

// enterJoin keeps in registers what most of the flow into the block has there.
func (a *Allocator) enterJoin(total cost) {
	const all = 0.999
	for i := range a.candidates {
		c := &a.candidates[i]
		home := c.home
		kept := a.usedSoon(c.v) || a.machine.CalleeSaved.Has(home)
		switch {
		case home == NoReg, c.atHome == 0 && c.agreeing >= all*total && !c.param:
		case c.inReg >= all*total, kept && 2*c.inReg >= total, c.param && a.usedSoon(c.v):
			a.settle(c, home)
		}
	}
	for i := range a.candidates {
		c := &a.candidates[i]
		soon := a.usedSoon(c.v)
		worth := c.agreeing >= all*total || soon && 3*c.inReg >= 2*total || c.param && c.inReg >= all*total
		switch free := a.freeFor(c.v); {
		case c.placed || !worth:
		case free.Has(c.reg):
			a.settle(c, c.reg)
		case free&a.paid != 0 && (soon || c.param && c.reg == NoReg):
			a.settle(c, a.leastClaimed(free&a.paid, c.v))
		}
	}
}

// enterLoop loads what the loop uses into registers that it can keep, nearest use first. What only
// passes through stays where it is if that leaves room.
func (a *Allocator) enterLoop() {
	f, header := a.f, &a.f.Blocks[a.block]
	body := interval{readAt(header.First), readAt(f.Blocks[header.LoopEnd-1].End)}
	hasCalls := a.callCosts[body.end/2]-a.callCosts[body.start/2] > float64(header.Freq)/2
	for _, l := range a.liveIn(a.block) {
		if l.dist < outsideLoop {
			a.candidate(l.v)
		}
	}
	for v := range a.evicted.All(a.block) {
		a.candidate(v).placed = true
	}
	a.sortCandidates()
	usable := func(c *candidate, r Reg) bool {
		return a.usedSoon(c.v) || !hasCalls || a.machine.CalleeSaved.Has(r)
	}
	for i := range a.candidates {
		c := &a.candidates[i]
		if home := c.home; !c.placed && home != NoReg && a.values[c.v].nextUse < outsideLoop && usable(c, home) {
			a.settle(c, home)
		}
	}
	unclaimed := a.claims.free(^RegSet(0), body)
	var passing RegSet
	for i := range a.candidates {
		passing |= a.candidates[i].home.Set()
	}
	for i := range a.candidates {
		c := &a.candidates[i]
		free := a.freeFor(c.v) & unclaimed
		if hasCalls {
			free = narrow(free, a.machine.CalleeSaved)
		}
		switch home := c.home; {
		case c.placed || free == 0:
		case a.values[c.v].nextUse < outsideLoop:
			if r := narrow(narrow(narrow(free, ^passing), c.reg.Set()), a.paid).First(); usable(c, r) {
				a.settle(c, r)
			}
		case free.Has(home) && usable(c, home):
			a.settle(c, home)
		case free.Has(c.reg) && usable(c, c.reg):
			a.settle(c, c.reg)
		}
	}
}

// sortCandidates puts the nearest use first, and otherwise keeps their order.
func (a *Allocator) sortCandidates() {
	a.keys = a.keys[:0]
	for i := range a.candidates {
		a.keys = append(a.keys, uint64(a.values[a.candidates[i].v].nextUse)<<32|uint64(i))
	}
	a.sortKeys()
	a.candidates, a.unsorted = a.unsorted[:0], a.candidates
	for _, key := range a.keys {
		a.candidates = append(a.candidates, a.unsorted[uint32(key)])
	}
}

// evictFromLoops marks the values that were resident at a loop's header but had to be loaded again
// on the way back to it, more often than they can have been used. It reports whether there are any.
func (a *Allocator) evictFromLoops() (found bool) {
	f := a.f
	for b := range BlockID(len(f.Blocks)) {
		if f.Blocks[b].LoopEnd == 0 {
			continue
		}
		var missing [maxRegs]float32
		total := a.tallyMissing(b, &missing)
		a.markLiveIn(b)
		for _, res := range a.residentsIn(a.entries[b]) {
			v := &a.values[res.v]
			if !a.isLiveIn(res.v, b) {
				v.nextUse = v.entryDist
			}
			if lost := missing[res.reg]; lost > total/2 || lost > total/16 && v.nextUse >= outsideLoop {
				found = true
				a.evicted.Push(b, res.v)
			}
		}
	}
	return found
}

// tallyMissing sums, for each register at a loop's header, the frequencies of the back edges on which
// its value is in no register. It returns the sum for all back edges.
func (a *Allocator) tallyMissing(b BlockID, missing *[maxRegs]float32) (total float32) {
	f := a.f
	params := f.ValuesIn(f.Blocks[b].Params)
	for id := range a.preds.All(b) {
		e := &f.Edges[id]
		if e.From < b {
			continue
		}
		total += e.Freq
		a.lookAtExit(e)
		for _, res := range a.residentsIn(a.entries[b]) {
			v := res.v
			if i := slices.Index(params, v); i >= 0 {
				v = f.ValuesIn(e.Args)[i]
			}
			if a.whereAtExit[v].reg == NoReg && a.values[v].web == a.values[res.v].web {
				missing[res.reg] += e.Freq
			}
		}
		a.forgetExit(e)
	}
	return total
}
