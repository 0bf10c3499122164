package regalloc

import "slices"

// web is a set of values that are never live at once, and share a home and a slot.
type web struct {
	// ranges is where its values are live: sorted, and with gaps between them.
	ranges []interval
	// defs and uses sum the costs of the instructions that write and read it.
	defs, uses cost
	// hints has the registers that it is fixed to somewhere, and hint the one that matters most.
	hints    RegSet
	hintCost cost
	hint     Reg
	// partner is a value that it would like to share a register with, but is not joined to.
	partner VReg
	size    uint8
	// joined is set if it has a block parameter, and crosses if it is live across a call.
	joined, crosses bool

	home Reg
	// last is the register that one of its values was last given.
	last    Reg
	spilled bool
	slot    Loc
}

type webs struct {
	table           []web  // by VReg, for those that are their web's root
	spilled         []VReg // the webs that need a slot
	keys, spareKeys []uint64
	joinBudget      int
}

func (a *Allocator) root(v VReg) VReg {
	for a.values[v].web != v {
		a.values[v].web = a.values[a.values[v].web].web
		v = a.values[v].web
	}
	return v
}

// webOf is for when all webs are joined, and webSoFar for before.
func (a *Allocator) webOf(v VReg) *web    { return &a.table[a.values[v].web] }
func (a *Allocator) webSoFar(v VReg) *web { return &a.table[a.root(v)] }

func (a *Allocator) buildWebs() {
	f := a.f
	a.joinBudget = joinStepsPerInst * (len(f.Insts) + len(f.Values))
	a.joinParams()
	a.joinTied()
	for v := range a.values {
		a.values[v].web = a.root(a.values[v].web)
	}
}

func (w *web) addHint(r Reg, c cost) {
	w.hints |= r.Set()
	if r == w.hint {
		w.hintCost += c
	} else if c >= w.hintCost {
		w.hint, w.hintCost = r, c
	}
}

// joinParams joins arguments to their parameters, on the busiest edges first.
func (a *Allocator) joinParams() {
	f := a.f
	a.keys = a.keys[:0]
	for i := range f.Edges {
		if f.Edges[i].Args.Len() > 0 {
			a.keys = append(a.keys, descending(f.Edges[i].Freq, int32(i)))
		}
	}
	a.sortKeys()
	for _, key := range a.keys {
		e := &f.Edges[int32(key)]
		params := f.ValuesIn(f.Blocks[e.To].Params)
		for i, arg := range f.ValuesIn(e.Args) {
			switch {
			case f.VRegs[arg].Constant:
				a.webSoFar(params[i]).defs += e.Freq + a.sizeCost
			case !a.join(params[i], arg):
				a.webSoFar(params[i]).defs += e.Freq + a.sizeCost
				a.webSoFar(arg).uses += e.Freq + a.sizeCost
				a.pair(params[i], arg)
			}
		}
	}
}

// joinTied joins the result of each two-address instruction to an operand that dies there.
func (a *Allocator) joinTied() {
	for _, i := range slices.Backward(a.tied) {
		ops := a.f.OperandsOf(i)
		if slices.ContainsFunc(ops, func(op Operand) bool {
			return op.Freedom&(Tied|Near) != 0 && a.root(op.V) == a.root(ops[0].V)
		}) {
			continue
		}
		for j, op := range ops {
			switch {
			case op.Freedom&(Tied|Near) == 0 || a.f.VRegs[op.V].Constant:
				continue
			case op.Freedom&Tied != 0 && a.join(ops[0].V, op.V):
			case a.nextUses[int(a.f.Insts[i].Operands.Start)+j] == never:
				a.pair(ops[0].V, op.V)
			default:
				continue
			}
			break
		}
	}
}

func (a *Allocator) pair(x, y VReg) {
	if w := a.webSoFar(x); w.partner == NoVReg {
		w.partner = y
	}
	if w := a.webSoFar(y); w.partner == NoVReg {
		w.partner = x
	}
}

// Adding a range to a web moves all the later ones, and a step of the budget pays for a few. Once it
// is spent, webs with more than a few take no more values, which costs only moves.
const fewRanges, joinStepsPerInst = 256, 32

// join puts two values in one web, unless their webs are live at once.
func (a *Allocator) join(x, y VReg) bool {
	a.f.Meter.Poll()
	x, y = a.root(x), a.root(y)
	if x == y {
		return true
	}
	if len(a.table[x].ranges) < len(a.table[y].ranges) {
		x, y = y, x
	}
	big, small := &a.table[x], &a.table[y]
	if len(big.ranges) > fewRanges && a.joinBudget < 0 {
		return false
	}
	for _, r := range small.ranges {
		i := firstAfter(big.ranges, r.start)
		a.joinBudget -= 1 + (len(big.ranges)-i)/fewRanges
		if i < len(big.ranges) && big.ranges[i].start < r.end {
			return false
		}
	}
	big.ranges = a.withRoom(big.ranges, len(small.ranges))
	for _, r := range small.ranges {
		big.ranges = insert(big.ranges, r)
	}
	big.defs, big.uses, big.size = big.defs+small.defs, big.uses+small.uses, max(big.size, small.size)
	big.joined, big.hints = big.joined || small.joined, big.hints|small.hints
	if small.hint != NoReg {
		big.addHint(small.hint, small.hintCost)
	}
	if big.partner == NoVReg {
		big.partner = small.partner
	}
	a.values[y].web, small.ranges = x, nil
	return true
}
