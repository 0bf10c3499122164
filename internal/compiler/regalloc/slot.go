package regalloc

import "slices"

// sharingRounds bounds the work of sharing slots. Each round offers 64 slots of each size; webs
// that find no place in any are left to shareInTurn.
const sharingRounds = 4

// assignSlots gives a slot to each web that needs one, busiest first, and rewrites the roots and operands.
func (a *Allocator) assignSlots() {
	f := a.f
	a.spilled = a.spilled[:0]
	for v := range a.table {
		if a.table[v].spilled {
			a.spilled = append(a.spilled, VReg(v))
		}
	}
	for _, size := range [...]uint8{4, 8, 16} {
		a.keys = a.keys[:0]
		for _, v := range a.spilled {
			if w := &a.table[v]; w.size == size {
				a.keys = append(a.keys, descending(w.defs+w.uses, int32(v)))
			}
		}
		a.sortKeys()
		for round := 0; round < sharingRounds && len(a.keys) > 0; round++ {
			a.shareSlots(size)
		}
		a.shareInTurn(size)
	}
	for i, root := range f.Roots {
		f.Roots[i] = a.withSlot(root)
	}
	for _, i := range a.inSlots {
		f.Operands[i].Loc = a.withSlot(f.Operands[i].Loc)
	}
}

func (f *Func) newSlot(size uint8) Loc {
	f.Slots = append(f.Slots, Slot{Size: size})
	return slotLoc(len(f.Slots) - 1)
}

// shareSlots puts each web of keys in the first of 64 new slots that is free, and leaves the rest.
func (a *Allocator) shareSlots(size uint8) {
	f := a.f
	a.busy.reset(len(f.Insts))
	base := len(f.Slots)
	a.keys = slices.DeleteFunc(a.keys, func(key uint64) bool {
		f.Meter.Poll()
		w := &a.table[int32(key)]
		free := a.busy.free(^RegSet(0), w.ranges...)
		if free == 0 {
			return false
		}
		w.slot = slotLoc(base + int(free.First()))
		if w.slot.Slot() == len(f.Slots) {
			f.newSlot(size)
		}
		a.busy.add(w.ranges, free.First().Set())
		return true
	})
}

// shareInTurn gives each web of keys a slot from the start of its first range to the end of its last.
func (a *Allocator) shareInTurn(size uint8) {
	// An event is a position, whether a web starts there, and the web. Ends sort first.
	const starts = 1 << 32
	webs := len(a.keys)
	for i, key := range a.keys {
		v := uint64(uint32(key))
		ranges := a.table[v].ranges
		a.keys[i] = uint64(ranges[0].start)<<33 | starts | v
		a.keys = append(a.keys, uint64(ranges[len(ranges)-1].end)<<33|v)
	}
	slices.Sort(a.keys)
	free := make([]Loc, 0, webs)
	for _, event := range a.keys {
		switch w := &a.table[uint32(event)]; {
		case event&starts == 0:
			free = append(free, w.slot)
		case len(free) == 0:
			w.slot = a.f.newSlot(size)
		default:
			w.slot, free = free[len(free)-1], free[:len(free)-1]
		}
	}
}

// withSlot replaces a slot that is numbered by its web with the real one.
func (a *Allocator) withSlot(l Loc) Loc {
	if l.IsSlot() {
		return a.table[l.Slot()].slot
	}
	return l
}

func (a *Allocator) countSlotUses() {
	f := a.f
	count := func(l Loc) {
		if l.IsSlot() {
			f.Slots[l.Slot()].Uses++
		}
	}
	for i := range f.Moves {
		count(f.Moves[i].From)
		count(f.Moves[i].To)
	}
	for _, i := range a.inSlots {
		count(f.Operands[i].Loc)
	}
}
