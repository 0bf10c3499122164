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

	// entries and exits have, by block, a span of residents. The former is empty for one that has an onlyPred.
	entries, exits []Span
	residents      []resident
	// planned has the moves between instructions, in order. Until slots are assigned, a slot is
	// numbered by the root of its web.
	planned []plannedMove
	// shuffled has the parallel move before the current instruction, which follows all others.
	shuffled []plannedMove
	// inSlots has the indexes of the operands that are read from a slot.
	inSlots []int32
}

// resident is a value in a register, at the start or the end of a block.
type resident struct {
	v     VReg
	reg   Reg
	dirty bool
}

// plannedMove is a Move that has yet to get its slots.
type plannedMove struct {
	from, to Loc
	v        VReg
	before   InstID
	size     uint8
	kind     moveKind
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
	a.entries, a.exits = scratch.Zeroed(a.entries, len(f.Blocks)), scratch.Resized(a.exits, len(f.Blocks))
	a.residents, a.planned, a.inSlots = scratch.Emptied(a.residents, 8*len(f.Blocks)), a.planned[:0], a.inSlots[:0]
	for i := range a.values {
		v := &a.values[i]
		v.lazyCost, v.liveIn, v.home = 0, 0, a.table[v.web].home
		a.table[i].spilled, a.table[i].last = false, NoReg
	}
	for b := range BlockID(len(f.Blocks)) {
		a.block, a.inst, a.now, a.reading = b, f.Blocks[b].First, 0, 0
		a.enter()
		for end := f.Blocks[b].End; a.inst < end; a.inst++ {
			f.Meter.Poll()
			in := &f.Insts[a.inst]
			a.allocateInst(in)
			a.now += int64(in.length())
		}
		a.exits[b], f.Blocks[b].LiveOut = a.snapshot(), 0 // Its edges add to that.
	}
	a.releaseAll(a.occupied)
}

func (a *Allocator) snapshot() Span {
	start, residents := len(a.residents), a.residents
	for set := a.occupied; set != 0; set &= set - 1 {
		r := set.First()
		residents = append(residents, resident{a.holds[r], r, a.dirty.Has(r)})
	}
	a.residents = residents
	a.f.Meter.Charge(residentBytes * (len(residents) - start))
	return Span{int32(start), int32(len(residents))}
}

func (a *Allocator) residentsIn(s Span) []resident { return a.residents[s.Start:s.End] }

func (a *Allocator) place(v VReg, r Reg, dirty bool) {
	value, set := &a.values[v], r.Set()
	a.holds[r], value.reg, a.table[value.web].last = v, r, r
	a.occupied |= set
	a.paid |= set
	if !dirty {
		set = 0
	}
	a.dirty |= set
}

func (a *Allocator) release(r Reg) {
	a.values[a.holds[r]].reg = NoReg
	a.occupied &^= r.Set()
	a.dirty &^= r.Set()
}

func (a *Allocator) releaseAll(set RegSet) {
	a.occupied &^= set
	a.dirty &^= set
	for ; set != 0; set &= set - 1 {
		a.values[a.holds[set.First()]].reg = NoReg
	}
}

// slotOf returns the place of a value that is in no register.
func (a *Allocator) slotOf(v VReg) Loc {
	if a.values[v].constant {
		return Constant
	}
	root := a.values[v].web
	a.table[root].spilled = true
	return slotLoc(int(root))
}

func (a *Allocator) locOf(v VReg) Loc {
	if r := a.values[v].reg; r != NoReg {
		return r.Loc()
	}
	return a.slotOf(v)
}

// addMove appends to a list a move of v, which goes before the current instruction.
func (a *Allocator) addMove(list *[]plannedMove, kind moveKind, v VReg, from, to Loc) *plannedMove {
	a.f.Meter.Charge(moveBytes)
	m := scratch.Add(list)
	m.from, m.to, m.v, m.before, m.size, m.kind = from, to, v, a.inst, a.f.VRegs[v].Size, kind
	return m
}

func (a *Allocator) plan(kind moveKind, v VReg, from, to Loc) {
	a.addMove(&a.planned, kind, v, from, to)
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

// operandRegs sorts the registers of an instruction's uses.
type operandRegs struct{ late, tied, dying RegSet }

// with adds the register of a use, if it is in one.
func (s operandRegs) with(op *Operand, set RegSet, next distance) operandRegs {
	if op.Role == LateUse {
		s.late |= set
	}
	if op.Freedom&(Tied|Near) != 0 {
		s.tied |= set
	}
	if next == never {
		s.dying |= set
	}
	return s
}

func (a *Allocator) allocateInst(in *Inst) {
	ops, next := a.f.Operands[in.Operands.Start:in.Operands.End], a.nextUses[in.Operands.Start:in.Operands.End]
	if in.Clobbers != 0 {
		a.shuffle(in, ops, next)
	}
	// Most uses are in a register already, and this one walk is all that they need.
	var uses operandRegs
	reading, results, missing := in.Clobbers, 0, false
	values := a.values
	for j := range ops {
		op, v := &ops[j], &values[ops[j].V]
		v.nextUse = next[j]
		switch {
		case !op.Role.IsUse():
			results++
		case op.Fixed != NoReg:
		case v.reg == NoReg:
			op.Loc, missing = Constant, true
		default:
			op.Loc, reading = v.reg.Loc(), reading|v.reg.Set()
			uses = uses.with(op, v.reg.Set(), next[j])
		}
	}
	a.reading = reading
	if missing {
		uses = a.loadUses(in, uses)
	}
	a.releaseAll(uses.dying)

	taken, unused := in.Clobbers|uses.late, RegSet(0)
	for j := 0; results > 0; j++ {
		op := &ops[j]
		r := op.Fixed
		switch {
		case op.Role.IsUse():
			continue
		case op.Role == Temp:
			r = a.choose(op.V, taken|a.reading, 0)
		case r == NoReg:
			// This is the first of choose's rules, where that is easy to tell.
			r = values[op.V].home
			if home := r.Set(); home&^(taken|a.occupied) == 0 || uses.tied&^home != 0 {
				r = a.choose(op.V, taken, uses.tied)
			}
		}
		a.place(op.V, r, true)
		op.Loc, taken, results = r.Loc(), taken|r.Set(), results-1
		if next[j] == never {
			unused |= r.Set()
		}
	}
	if unused != 0 {
		a.releaseAll(unused)
	}
	if in.Clobbers != 0 {
		a.goHome(ops)
	}
}

// loadUses places the uses that were in no register, which allocateInst has marked as Constant, and adds their registers to uses.
func (a *Allocator) loadUses(in *Inst, uses operandRegs) operandRegs {
	for i := in.Operands.Start; i < in.Operands.End; i++ {
		op := &a.f.Operands[i]
		if op.Loc != Constant || !op.Role.IsUse() {
			continue
		}
		if a.values[op.V].reg == NoReg && !a.staysOut(op) {
			r := a.choose(op.V, a.reading, 0)
			a.plan(inOrder, op.V, a.slotOf(op.V), r.Loc())
			a.place(op.V, r, false)
			a.reading |= r.Set()
		}
		op.Loc = a.locOf(op.V)
		if op.Loc.IsSlot() {
			a.inSlots = append(a.inSlots, i)
		}
		uses = uses.with(op, op.Loc.Set(), a.nextUses[i])
	}
	return uses
}

// staysOut reports whether an operand that is in no register is used from where it is.
func (a *Allocator) staysOut(op *Operand) bool {
	if a.values[op.V].constant {
		return op.Freedom&AsConstant != 0
	}
	home := a.values[op.V].home
	return op.Freedom&InSlot != 0 && (home == NoReg || (a.occupied | a.reading).Has(home) || !a.usedSoon(op.V))
}

// usedSoon reports whether the next use of v comes before a call and within the current loop.
func (a *Allocator) usedSoon(v VReg) bool {
	return a.values[v].nextUse-clamp(a.now) < afterCall
}

// shuffle puts the fixed uses in their registers and takes all else out of the clobbered ones, in
// one parallel move.
func (a *Allocator) shuffle(in *Inst, ops []Operand, next []distance) {
	a.reading = in.Clobbers
	if in.Throws {
		a.storeForHandler()
	}
	a.shuffled = a.shuffled[:0]
	var needed RegSet
	for j := range ops {
		op := &ops[j]
		switch {
		case !op.Role.IsUse():
		case op.Fixed == NoReg:
			needed |= a.values[op.V].reg.Set()
		default:
			op.Loc, a.values[op.V].nextUse = op.Fixed.Loc(), next[j]
			if from := a.locOf(op.V); from != op.Loc {
				a.addMove(&a.shuffled, inParallel, op.V, from, op.Loc)
			}
		}
	}
	var dead RegSet
	for r := range (a.occupied &^ needed).All {
		if a.values[a.holds[r]].nextUse == never {
			dead |= r.Set()
		}
	}
	a.releaseAll(dead)
	threatened := a.occupied
	if !a.hasRoots {
		threatened &= in.Clobbers
	}
	for r := range threatened.All {
		if in.Call && a.f.VRegs[a.holds[r]].Root {
			a.evict(r)
		} else if in.Clobbers.Has(r) {
			a.rescue(r, in)
		}
	}
	a.planned = append(a.planned, a.shuffled...)
}

// rescue moves a value out of a register that is about to be clobbered.
func (a *Allocator) rescue(r Reg, in *Inst) {
	v := a.holds[r]
	free := a.machine.Allocatable[a.values[v].class] &^ (a.occupied | in.Clobbers) & a.paid
	if home := a.values[v].home; in.Call || free.Has(home) {
		free &= home.Set()
	}
	if free == 0 || a.values[v].constant {
		a.evict(r)
		return
	}
	to := a.leastClaimed(free, v)
	a.addMove(&a.shuffled, inParallel, v, r.Loc(), to.Loc())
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
			a.addMove(&a.planned, inOrder, v, r.Loc(), w.home.Loc()).before++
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
