package regalloc

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// saveCost is what a web must gain for a callee-saved register to be worth its push and pop.
const saveCost cost = 1

// maxHintLength bounds the range over which other webs make way for a hint.
const maxHintLength = 256

type homes struct {
	// busy has the homes that are live at each position, and wanted the registers that are fixed,
	// clobbered or hinted at there.
	busy, wanted occupancy
	// claims has the registers that an instruction will need: its operands' homes and its clobbers.
	claims occupancy
	// paid has the registers that cost nothing more to use.
	paid RegSet
	// callCosts sums the costs of the calls before each instruction.
	callCosts []float64
}

func (a *Allocator) assignHomes() {
	f := a.f
	a.busy.reset(len(f.Insts))
	a.wanted.reset(len(f.Insts))
	a.paid = ^a.machine.CalleeSaved
	a.callCosts = append(scratch.Resized(a.callCosts, len(f.Insts)+1)[:0], 0)
	for b := range f.Blocks {
		for i := f.Blocks[b].First; i < f.Blocks[b].End; i++ {
			sum := a.callCosts[i]
			if in := &f.Insts[i]; in.Call {
				sum += float64(f.Blocks[b].Freq + a.sizeCost)
			} else if in.Operands.Len() > 0 && i > 0 && i < f.Blocks[b].End-1 {
				a.wanted.addAt(writeAt(i), in.Clobbers)
			}
			a.callCosts = append(a.callCosts, sum)
		}
	}
	a.houseAcrossCalls()
	a.houseOthers()
	a.recordClaims()
}

// callCost sums the costs of the calls that w lives across.
func (a *Allocator) callCost(w *web) cost {
	var sum float64
	for _, r := range w.ranges {
		if first, end := (r.start+1)/2, r.end/2; first < end {
			sum += a.callCosts[end] - a.callCosts[first]
		}
	}
	return cost(sum)
}

func (w *web) length() (n position) {
	for _, r := range w.ranges {
		n += r.end - r.start
	}
	return n
}

// priority discounts a web's gain by its length, but gently: one value that is used all through a
// loop matters more than the many short ones that could take turns in its register.
func (w *web) priority(gain cost) float32 {
	return gain / float32(math.Sqrt(float64(w.length())))
}

// gainAcrossCalls is the stores and loads that a callee-saved register would spare w.
func (a *Allocator) gainAcrossCalls(w *web) cost {
	calls := a.callCost(w)
	return min(w.defs, calls) + min(w.uses, 2*calls)
}

func (a *Allocator) houseAcrossCalls() {
	a.keys = a.keys[:0]
	for v := range a.table {
		w := &a.table[v]
		w.crosses = a.callCost(w) > 0
		if info := a.f.VRegs[v]; w.crosses && !info.Root && a.machine.Allocatable[info.Class]&a.machine.CalleeSaved != 0 {
			a.keys = append(a.keys, descending(w.priority(a.gainAcrossCalls(w)), int32(v)))
		}
	}
	a.sortKeys()
	for _, key := range a.keys {
		w := &a.table[int32(key)]
		allowed := a.machine.Allocatable[a.f.VRegs[int32(key)].Class] & a.machine.CalleeSaved
		if a.gainAcrossCalls(w) < saveCost {
			allowed &= a.paid
		}
		a.house(w, allowed)
	}
}

func (a *Allocator) houseOthers() {
	a.keys = a.keys[:0]
	for v := range a.table {
		w := &a.table[v]
		// Keeping a register between calls pays only if the calls are few.
		if len(w.ranges) == 0 || w.home != NoReg || w.crosses && 2*a.callCost(w) > w.uses+w.defs {
			continue
		}
		a.keys = append(a.keys, descending(w.priority(w.defs+w.uses), int32(v)))
		if w.hint != NoReg && w.length() < maxHintLength {
			a.wanted.add(w.ranges, w.hint.Set())
		}
	}
	a.sortKeys()
	for _, key := range a.keys {
		w := &a.table[int32(key)]
		allowed := a.machine.Allocatable[a.f.VRegs[int32(key)].Class]
		if w.defs+w.uses < saveCost {
			allowed &= a.paid
		}
		a.house(w, allowed)
	}
}

// house gives w the best of the allowed registers that is free wherever it is live, if there is one.
func (a *Allocator) house(w *web, allowed RegSet) {
	a.f.Meter.Poll()
	free := a.busy.free(allowed, w.ranges...)
	if free == 0 {
		return
	}
	free = narrow(narrow(free, w.hint.Set()), w.hints)
	partner := a.webOf(w.partner)
	free = narrow(narrow(free, partner.home.Set()), a.paid)
	if free&(free-1) != 0 {
		free = narrow(narrow(free, a.wanted.free(free, w.ranges...)), partner.hint.Set())
	}
	w.home = free.First()
	a.paid |= w.home.Set()
	a.busy.add(w.ranges, w.home.Set())
}

// narrow returns the members of set that are preferred, or all of them if none is.
func narrow(set, preferred RegSet) RegSet {
	if set&preferred != 0 {
		return set & preferred
	}
	return set
}

func (a *Allocator) recordClaims() {
	f := a.f
	a.claims.reset(len(f.Insts))
	for b := range f.Blocks {
		block := &f.Blocks[b]
		for _, p := range f.ValuesIn(block.Params) {
			a.claims.addAt(readAt(block.First), a.webOf(p).home.Set())
		}
		for i := block.First; i < block.End; i++ {
			var claimed RegSet
			if !f.Insts[i].Call {
				claimed = f.Insts[i].Clobbers
			}
			for _, op := range f.OperandsOf(i) {
				claimed |= a.webOf(op.V).home.Set()
			}
			a.claims.addAt(readAt(i), claimed)
		}
	}
}
