package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

type scanner struct {
	holds [maxRegs]VReg
	// occupied has the registers that hold a value, and dirty those whose value is not in its slot.
	occupied, dirty RegSet

	block BlockID
	inst  InstID
	now   int64 // the distance from the block's start
	// reading has the registers that the current instruction reads or clobbers.
	reading RegSet

	// entries and exits have, by block, a span of residents.
	entries, exits []Span
	residents      []resident
	// planned has the moves between instructions, in order. Until slots are assigned, a slot is
	// numbered by the root of its web.
	planned []plannedMove
}

// resident is a value in a register, at the start or the end of a block.
type resident struct {
	v     VReg
	reg   Reg
	dirty bool
}

type plannedMove struct {
	Move
	before InstID
	kind   moveKind
}

type moveKind uint8

const (
	inOrder moveKind = iota
	// lazyStore is dropped if its value turns out to be stored where it is defined.
	lazyStore
	// inParallel is made at once with its neighbours of that kind.
	inParallel
)

func (a *Allocator) scan() {
	f := a.f
	a.entries, a.exits = scratch.Resized(a.entries, len(f.Blocks)), scratch.Resized(a.exits, len(f.Blocks))
	a.residents, a.planned = a.residents[:0], a.planned[:0]
	for v := range a.values {
		a.values[v].lazyCost, a.values[v].liveIn = 0, 0
		a.table[v].spilled, a.table[v].last = false, NoReg
	}
	for b := range BlockID(len(f.Blocks)) {
		a.block, a.inst, a.now, a.reading = b, f.Blocks[b].First, 0, 0
		a.enter()
		a.entries[b] = a.snapshot()
		for ; a.inst < f.Blocks[b].End; a.inst++ {
			f.Meter.Poll()
			a.allocateInst()
			a.now += int64(f.Insts[a.inst].length())
		}
		a.exits[b] = a.snapshot()
		for r := range a.occupied.All {
			a.release(r)
		}
	}
}

func (a *Allocator) snapshot() Span {
	start := len(a.residents)
	for r := range a.occupied.All {
		a.residents = append(a.residents, resident{a.holds[r], r, a.dirty.Has(r)})
	}
	a.f.Meter.Charge(residentBytes * (len(a.residents) - start))
	return Span{int32(start), int32(len(a.residents))}
}

func (a *Allocator) residentsIn(s Span) []resident { return a.residents[s.Start:s.End] }

func (a *Allocator) place(v VReg, r Reg, dirty bool) {
	a.holds[r], a.values[v].reg, a.webOf(v).last = v, r, r
	a.occupied |= r.Set()
	a.paid |= r.Set()
	if dirty {
		a.dirty |= r.Set()
	}
}

func (a *Allocator) release(r Reg) {
	a.values[a.holds[r]].reg = NoReg
	a.occupied &^= r.Set()
	a.dirty &^= r.Set()
}

// slotOf returns the place of a value that is in no register.
func (a *Allocator) slotOf(v VReg) Loc {
	if a.f.VRegs[v].Constant {
		return Constant
	}
	root := a.root(v)
	a.table[root].spilled = true
	return slotLoc(int(root))
}

func (a *Allocator) locOf(v VReg) Loc {
	if r := a.values[v].reg; r != NoReg {
		return r.Loc()
	}
	return a.slotOf(v)
}

func (a *Allocator) move(v VReg, from, to Loc) Move {
	return Move{From: from, To: to, V: v, Size: a.f.VRegs[v].Size}
}

func (a *Allocator) plan(kind moveKind, v VReg, from, to Loc) {
	a.addPlanned(plannedMove{a.move(v, from, to), a.inst, kind})
}

func (a *Allocator) addPlanned(m plannedMove) {
	a.f.Meter.Charge(moveBytes)
	a.planned = append(a.planned, m)
}

// clean makes sure that the value in a register is in its slot too.
func (a *Allocator) clean(r Reg) {
	if a.dirty.Has(r) {
		v := a.holds[r]
		a.plan(lazyStore, v, r.Loc(), a.slotOf(v))
		a.values[v].lazyCost += a.f.Blocks[a.block].Freq + a.sizeCost
		a.dirty &^= r.Set()
	}
}

// evict frees a register whose value is still needed.
func (a *Allocator) evict(r Reg) {
	a.clean(r)
	a.release(r)
}

// storeForHandler puts in slots what the block's unwinding edge needs.
func (a *Allocator) storeForHandler() {
	e := &a.f.Edges[a.f.Blocks[a.block].Succs.End-1]
	for _, l := range a.liveIn(e.To) {
		a.clean(a.values[l.v].reg)
	}
	for _, arg := range a.f.ValuesIn(e.Args) {
		a.clean(a.values[arg].reg)
	}
}

// leaving returns the values that are in registers when an edge is taken.
func (a *Allocator) leaving(e *Edge) []resident {
	if e.Unwinds {
		return nil
	}
	return a.residentsIn(a.exits[e.From])
}

// shift notes that a value has gone from one register to another.
func (a *Allocator) shift(from, to Reg) {
	v, dirty := a.holds[from], a.dirty.Has(from)
	a.release(from)
	a.place(v, to, dirty)
}

func (a *Allocator) allocateInst() {
	in := &a.f.Insts[a.inst]
	ops, next := a.f.OperandsOf(a.inst), a.nextUses[in.Operands.Start:in.Operands.End]
	a.reading = in.Clobbers
	if in.Clobbers != 0 {
		a.shuffle(in, ops, next)
	}
	late := a.allocateUses(ops, next)
	for j := range ops {
		if ops[j].Role.IsUse() {
			v := &a.values[ops[j].V]
			v.nextUse = next[j]
			if v.nextUse == never && v.reg != NoReg {
				a.release(v.reg)
			}
		}
	}
	taken := in.Clobbers | late
	for j := range ops {
		op := &ops[j]
		if op.Role.IsUse() {
			continue
		}
		r := op.Fixed
		a.values[op.V].nextUse = next[j]
		if op.Role == Temp {
			r = a.choose(op.V, taken|a.reading, 0)
		} else if r == NoReg {
			r = a.choose(op.V, taken, a.tiedRegs(ops))
		}
		a.place(op.V, r, true)
		op.Loc, taken = r.Loc(), taken|r.Set()
	}
	for j := range ops {
		if !ops[j].Role.IsUse() && next[j] == never {
			a.release(ops[j].Loc.Reg())
		}
	}
	if in.Clobbers != 0 {
		a.goHome(ops)
	}
}

// allocateUses places the uses that are not fixed, and returns the registers of the late ones.
func (a *Allocator) allocateUses(ops []Operand, next []distance) (late RegSet) {
	for j := range ops {
		if ops[j].Role.IsUse() && ops[j].Fixed == NoReg {
			a.reading |= a.values[ops[j].V].reg.Set()
		}
	}
	for j := range ops {
		op := &ops[j]
		if !op.Role.IsUse() || op.Fixed != NoReg {
			continue
		}
		if v := &a.values[op.V]; v.reg == NoReg {
			v.nextUse = next[j]
			if !a.staysOut(op) {
				r := a.choose(op.V, a.reading, 0)
				a.plan(inOrder, op.V, a.slotOf(op.V), r.Loc())
				a.place(op.V, r, false)
				a.reading |= r.Set()
			}
		}
		op.Loc = a.locOf(op.V)
		if op.Role == LateUse {
			late |= op.Loc.Set()
		}
	}
	return late
}

// staysOut reports whether an operand that is in no register is used from where it is.
func (a *Allocator) staysOut(op *Operand) bool {
	if a.f.VRegs[op.V].Constant {
		return op.Freedom&AsConstant != 0
	}
	home := a.webOf(op.V).home
	return op.Freedom&InSlot != 0 && (home == NoReg || (a.occupied | a.reading).Has(home) || !a.usedSoon(op.V))
}

// usedSoon reports whether the next use of v comes before a call and within the current loop.
func (a *Allocator) usedSoon(v VReg) bool {
	return a.values[v].nextUse-clamp(a.now) < afterCall
}

func (a *Allocator) tiedRegs(ops []Operand) (set RegSet) {
	for j := range ops {
		if ops[j].Freedom&(Tied|Near) != 0 {
			set |= ops[j].Loc.Set()
		}
	}
	return set
}

// shuffle puts the fixed uses in their registers and takes all else out of the clobbered ones, in
// one parallel move.
func (a *Allocator) shuffle(in *Inst, ops []Operand, next []distance) {
	if in.Throws {
		a.storeForHandler()
	}
	a.parallel = a.parallel[:0]
	var needed RegSet
	for j := range ops {
		op := &ops[j]
		switch {
		case !op.Role.IsUse():
		case op.Fixed == NoReg:
			needed |= a.values[op.V].reg.Set()
		default:
			op.Loc, a.values[op.V].nextUse = op.Fixed.Loc(), next[j]
			a.parallel = append(a.parallel, a.move(op.V, a.locOf(op.V), op.Loc))
		}
	}
	for r := range (a.occupied &^ needed).All {
		if a.values[a.holds[r]].nextUse == never {
			a.release(r)
		}
	}
	for r := range a.occupied.All {
		v := a.holds[r]
		if in.Call && a.f.VRegs[v].Root {
			a.evict(r)
		} else if in.Clobbers.Has(r) {
			a.rescue(r, in)
		}
	}
	for _, m := range a.parallel {
		a.addPlanned(plannedMove{m, a.inst, inParallel})
	}
}

// rescue moves a value out of a register that is about to be clobbered.
func (a *Allocator) rescue(r Reg, in *Inst) {
	v := a.holds[r]
	free := a.machine.Allocatable[a.f.VRegs[v].Class] &^ (a.occupied | in.Clobbers) & a.paid
	if home := a.webOf(v).home; in.Call || free.Has(home) {
		free &= home.Set()
	}
	if free == 0 || a.f.VRegs[v].Constant {
		a.evict(r)
		return
	}
	to := a.leastClaimed(free, v)
	a.parallel = append(a.parallel, a.move(v, r.Loc(), to.Loc()))
	a.shift(r, to)
}

// goHome moves the results that arrived in fixed registers to their homes. A result that is used up
// nearby stays, unless something else needs its register.
func (a *Allocator) goHome(ops []Operand) {
	for moved := true; moved; {
		moved = false
		for j := range ops {
			v := ops[j].V
			if ops[j].Role != Def || a.values[v].reg == NoReg {
				continue
			}
			w, r := a.webOf(v), a.values[v].reg
			if w.home == NoReg || a.occupied.Has(w.home) || a.isLocal(w) {
				continue
			}
			a.addPlanned(plannedMove{a.move(v, r.Loc(), w.home.Loc()), a.inst + 1, inOrder})
			a.shift(r, w.home)
			moved = true
		}
	}
}

// isLocal reports whether a web ends in the current block without meeting a call or a parameter, so
// that it makes no difference elsewhere which register it has.
func (a *Allocator) isLocal(w *web) bool {
	return !w.joined && !w.crosses && w.ranges[len(w.ranges)-1].end < readAt(a.f.Blocks[a.block].End)
}
