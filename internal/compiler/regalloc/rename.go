package regalloc

import (
	"cmp"
	"slices"
)

// rename exchanges registers throughout the function, so that those with the shortest encodings are named most often.
// Homes went by how often code runs. Only a register that no instruction asks for or clobbers can take part, and the set of
// those in use stays the same.
func (a *Allocator) rename() {
	f := a.f
	var mentions [maxRegs + 1]int32 // the last is for all places but registers
	var used, tied RegSet
	count := func(l Loc) { mentions[min(uint32(l), maxRegs)]++ }
	for i := range f.Insts {
		tied |= f.Insts[i].Clobbers
	}
	for i := range f.Operands {
		count(f.Operands[i].Loc)
	}
	for i := range f.Moves {
		count(f.Moves[i].From)
		count(f.Moves[i].To)
	}

	var names [maxRegs]Loc
	for r := range names {
		names[r] = Loc(r)
		if mentions[r] > 0 {
			used |= Reg(r).Set()
		}
	}
	changed := false
	for _, shortest := range a.machine.Shortest {
		var room [2][maxRegs]Reg
		free := slices.DeleteFunc(append(room[0][:0], shortest...), func(r Reg) bool { return !(used &^ tied).Has(r) })
		busiest := append(room[1][:0], free...)
		slices.SortStableFunc(busiest, func(x, y Reg) int { return cmp.Compare(mentions[y], mentions[x]) })
		for i, r := range busiest {
			names[r], changed = free[i].Loc(), changed || r != free[i]
		}
	}
	if !changed {
		return
	}
	change := func(l *Loc) {
		if l.IsReg() {
			*l = names[*l]
		}
	}
	for i := range f.Blocks {
		var live RegSet
		for r := range f.Blocks[i].LiveOut.All {
			live |= names[r].Set()
		}
		f.Blocks[i].LiveOut = live
	}
	for i := range f.Operands {
		change(&f.Operands[i].Loc)
	}
	for i := range f.Moves {
		change(&f.Moves[i].From)
		change(&f.Moves[i].To)
	}
}
