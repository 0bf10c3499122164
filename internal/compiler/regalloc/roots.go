package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// rootLister is a sparse set of the references that are live.
type rootLister struct {
	liveRoots []VReg
	rootIndex []int32 // by VReg
}

// listRoots finds the slots of the references that live across each call. Until assignSlots, they are numbered by their webs.
// It reports whether it kept within the budget.
func (a *Allocator) listRoots() bool {
	f := a.f
	if !a.hasRoots {
		return true
	}
	a.rootIndex = scratch.Resized(a.rootIndex, len(f.VRegs))
	for b := BlockID(0); int(b) < len(f.Blocks) && a.budget >= 0; b++ {
		f.Meter.Poll()
		if a.callsIn(&f.Blocks[b]) > 0 {
			a.listRootsIn(b)
		}
	}
	return a.budget >= 0
}

func (a *Allocator) listRootsIn(b BlockID) {
	f := a.f
	a.liveRoots = a.liveRoots[:0]
	for _, v := range a.loadLiveOut(b) {
		a.distances[v] = never
		a.addRoot(v)
	}
	for i := f.Blocks[b].End - 1; i >= f.Blocks[b].First && a.budget >= 0; i-- {
		ops := f.OperandsOf(i)
		for _, op := range ops {
			if !op.Role.IsUse() {
				a.removeRoot(op.V)
			}
		}
		if f.Insts[i].Call {
			f.Insts[i].Roots = a.saveRoots()
		}
		for _, op := range ops {
			if op.Role.IsUse() {
				a.addRoot(op.V)
			}
		}
	}
}

func (l *rootLister) isLiveRoot(v VReg) bool {
	i := l.rootIndex[v]
	return int(i) < len(l.liveRoots) && l.liveRoots[i] == v
}

func (a *Allocator) addRoot(v VReg) {
	if a.f.VRegs[v].Root && !a.isLiveRoot(v) {
		a.rootIndex[v], a.liveRoots = int32(len(a.liveRoots)), append(a.liveRoots, v)
	}
}

func (l *rootLister) removeRoot(v VReg) {
	if l.isLiveRoot(v) {
		i, last := l.rootIndex[v], l.liveRoots[len(l.liveRoots)-1]
		l.liveRoots[i], l.rootIndex[last] = last, i
		l.liveRoots = l.liveRoots[:len(l.liveRoots)-1]
	}
}

func (a *Allocator) saveRoots() Span {
	f, start := a.f, len(a.f.Roots)
	f.Meter.Charge(rootBytes * len(a.liveRoots))
	a.budget -= len(a.liveRoots)
	for _, v := range a.liveRoots {
		f.Roots = append(f.Roots, slotLoc(int(a.values[v].web)))
	}
	return Span{int32(start), int32(len(f.Roots))}
}
