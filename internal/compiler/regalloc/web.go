package regalloc

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// position is a point in the list of instructions. Instruction i reads at 2i and writes at 2i+1.
type position int32

func readAt(i InstID) position  { return position(2 * i) }
func writeAt(i InstID) position { return position(2*i + 1) }

// interval is the positions from start up to end.
type interval struct{ start, end position }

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
	table []web // by VReg, for those that are their web's root
	// pieces collects the ranges, last first, and ends has the end of the one that is open.
	pieces     []piece
	ends       []position
	newest     []int32 // by VReg: one more than the index of its latest piece
	rangeArena []interval
	spilled    []VReg // the webs that need a slot
	// tied has the instructions with an operand that is Tied or Near, last first.
	tied            []InstID
	keys, spareKeys []uint64
	joinBudget      int
}

type piece struct {
	interval
	later int32 // one more than the index of the value's next piece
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
	a.table = scratch.Zeroed(a.table, len(f.VRegs))
	for v := range a.table {
		w := &a.table[v]
		w.size, w.hint, w.home = f.VRegs[v].Size, NoReg, NoReg
	}
	a.pieces, a.tied = a.pieces[:0], a.tied[:0]
	a.ends, a.newest = scratch.Zeroed(a.ends, len(f.VRegs)), scratch.Zeroed(a.newest, len(f.VRegs))
	for b := BlockID(len(f.Blocks) - 1); b >= 0; b-- {
		a.measure(b)
	}
	a.rangeArena = slices.Grow(a.rangeArena[:0], len(a.pieces))
	for v := range a.table {
		start := len(a.rangeArena)
		for i := a.newest[v]; i != 0; i = a.pieces[i-1].later {
			a.rangeArena = append(a.rangeArena, a.pieces[i-1].interval)
		}
		a.table[v].ranges = slices.Clip(a.rangeArena[start:])
	}
	a.joinBudget = joinStepsPerInst * (len(f.Insts) + len(f.Values))
	a.joinParams()
	a.joinTied()
	for v := range a.values {
		a.values[v].web = a.root(a.values[v].web)
	}
}

// measure adds a block's part of each value's ranges and costs.
func (a *Allocator) measure(b BlockID) {
	f, block := a.f, &a.f.Blocks[b]
	each := block.Freq + a.sizeCost
	a.loadLiveOut(b, 0)
	for _, l := range a.set.items {
		a.ends[l.v] = readAt(block.End)
	}
	for i := block.End - 1; i >= block.First; i-- {
		var freedoms Freedom
		ops := f.OperandsOf(i)
		for j := range ops {
			op := &ops[j]
			if a.values[op.V].constant {
				continue
			}
			freedoms |= op.Freedom
			w := &a.table[op.V]
			if op.Fixed != NoReg {
				w.addHint(op.Fixed, each)
			}
			switch op.Role {
			case Use, LateUse:
				w.uses += each
				a.ends[op.V] = max(a.ends[op.V], writeAt(i)+position(op.Role-Use))
			case Def, Temp:
				w.defs, a.values[op.V].defCost, a.values[op.V].def = each, each, i+1
				a.close(op.V, writeAt(i)-position(op.Role-Def), writeAt(i)+1)
			}
		}
		if freedoms&(Tied|Near) != 0 {
			a.tied = append(a.tied, i)
		}
	}
	start := readAt(block.First)
	for _, p := range f.ValuesIn(block.Params) {
		a.table[p].joined, a.values[p].defCost, a.values[p].def = true, each, block.First
		a.close(p, start, start+1)
	}
	for _, l := range a.liveIn(b) {
		a.close(l.v, start, start+1)
	}
}

// close ends the backward walk of a range of v, which reaches at least to leastEnd.
func (a *Allocator) close(v VReg, start, leastEnd position) {
	end := max(a.ends[v], leastEnd)
	a.ends[v] = 0
	if i := a.newest[v]; i != 0 && a.pieces[i-1].start == end {
		a.pieces[i-1].start = start
		return
	}
	a.f.Meter.Charge(pieceBytes)
	a.pieces = append(a.pieces, piece{interval{start, end}, a.newest[v]})
	a.newest[v] = int32(len(a.pieces))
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

// firstAfter returns the index of the first range that ends after p.
func firstAfter(ranges []interval, p position) int {
	low, high := 0, len(ranges)
	for low < high {
		if mid := (low + high) / 2; ranges[mid].end > p {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low
}

// insert adds a range that overlaps none of the others.
func insert(ranges []interval, r interval) []interval {
	i := firstAfter(ranges, r.start)
	before, after := i > 0 && ranges[i-1].end == r.start, i < len(ranges) && ranges[i].start == r.end
	switch {
	case before && after:
		ranges[i-1].end = ranges[i].end
		return slices.Delete(ranges, i, i+1)
	case before:
		ranges[i-1].end = r.end
	case after:
		ranges[i].start = r.start
	default:
		return slices.Insert(ranges, i, r)
	}
	return ranges
}
