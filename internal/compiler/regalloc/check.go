package regalloc

import (
	"fmt"
	"slices"
)

// Check verifies the allocation in f, knowing nothing of how it was made. It runs the function on
// symbols: each place holds the set of values that it is known to equal, and where paths meet, only
// what holds on all of them is kept. Once nothing changes, every use must find its value in its
// place, and every operand must obey its constraints.
func Check(m *Machine, f *Func) error {
	c := checker{m: m, f: f, entries: make([]contents, len(f.Blocks)), stale: make([]bool, len(f.Blocks))}
	c.isParam, c.firstParam = make([]bool, len(f.VRegs)), make([]int32, len(f.VRegs))
	c.hasRoots = slices.ContainsFunc(f.VRegs, func(v VRegInfo) bool { return v.Root })
	for v := range f.VRegs {
		c.members = append(c.members, VReg(v))
	}
	c.entries[0], c.stale[0] = make(contents, maxRegs+len(f.Slots)), true
	for slices.Contains(c.stale, true) {
		for b := range BlockID(len(f.Blocks)) {
			if c.stale[b] {
				c.stale[b] = false
				c.flow(b)
			}
		}
	}
	for b := range BlockID(len(f.Blocks)) {
		if err := c.verify(b); err != nil {
			return fmt.Errorf("block %d: %w", b, err)
		}
	}
	return nil
}

// valueSet is a span of checker.members. A set is never changed, so copies share it.
type valueSet Span

// only returns the set of v alone.
func only(v VReg) valueSet { return valueSet{int32(v), int32(v) + 1} }

// contents has the values that each place holds.
type contents []valueSet

type checker struct {
	m        *Machine
	f        *Func
	hasRoots bool
	entries  []contents
	stale    []bool
	// members starts with every value in order.
	members              []VReg
	state, thrown, after contents

	// These describe the edge that is being taken. The parameters that get one argument form a
	// list, whose links are one more than an index into the parameters.
	isParam    []bool  // by VReg
	firstParam []int32 // by VReg
	nextParam  []int32
}

func (c *checker) in(set valueSet) []VReg { return c.members[set.Start:set.End] }

func (c *checker) flow(b BlockID) {
	c.state = append(c.state[:0], c.entries[b]...)
	for i := c.f.Blocks[b].First; i < c.f.Blocks[b].End; i++ {
		c.runMoves(c.state, c.f.Insts[i].Moves)
		c.runInst(c.state, i)
		if c.f.Insts[i].Throws {
			c.thrown = append(c.thrown[:0], c.state...)
			clear(c.thrown[:maxRegs])
		}
	}
	for _, e := range c.f.SuccsOf(b) {
		c.after = append(c.after[:0], c.state...)
		if e.Unwinds {
			copy(c.after, c.thrown)
		}
		c.runMoves(c.after, e.Moves)
		c.bind(c.after, c.f.ValuesIn(c.f.Blocks[e.To].Params), c.f.ValuesIn(e.Args))
		c.meet(e.To, c.after)
	}
}

// meet keeps, of what is known at the start of b, what also holds in state.
func (c *checker) meet(b BlockID, state contents) {
	if c.entries[b] == nil {
		c.entries[b], c.stale[b] = slices.Clone(state), true
		return
	}
	for loc, held := range c.entries[b] {
		if held == state[loc] || held.Start == held.End {
			continue
		}
		if common := c.keep(held, func(v VReg) bool { return slices.Contains(c.in(state[loc]), v) }); common != held {
			c.entries[b][loc], c.stale[b] = common, true
		}
	}
}

// keep returns the wanted members of a set, which is the set itself if they are all of it.
func (c *checker) keep(set valueSet, wanted func(VReg) bool) valueSet {
	start := len(c.members)
	for _, v := range c.in(set) {
		if wanted(v) {
			c.members = append(c.members, v)
		}
	}
	return c.gathered(start, set)
}

// gathered returns the set of the members from start on, or old if that has the same ones.
func (c *checker) gathered(start int, old valueSet) valueSet {
	if slices.Equal(c.members[start:], c.in(old)) {
		c.members = c.members[:start]
		return old
	}
	return valueSet{int32(start), int32(len(c.members))}
}

func (c *checker) runMoves(state contents, moves Span) {
	for _, m := range c.f.MovesIn(moves) {
		fits := func(v VReg) bool { return c.f.VRegs[v].Size <= m.Size || c.f.VRegs[v].Constant }
		switch {
		case m.From == Constant:
			state[m.To] = c.keep(only(m.V), func(v VReg) bool { return c.f.VRegs[v].Constant })
		case m.Swap:
			state[m.To], state[m.From] = c.keep(state[m.From], fits), c.keep(state[m.To], fits)
		default:
			state[m.To] = c.keep(state[m.From], fits)
		}
	}
}

func (c *checker) runInst(state contents, i InstID) {
	in := &c.f.Insts[i]
	for r := range in.Clobbers.All {
		state[r] = valueSet{}
	}
	// The collector updates only the references that it is told of.
	for loc := 0; in.Call && c.hasRoots && loc < len(state); loc++ {
		if slices.ContainsFunc(c.in(state[loc]), c.isRoot) &&
			(Loc(loc).IsReg() || !slices.Contains(c.f.Roots[in.Roots.Start:in.Roots.End], Loc(loc))) {
			state[loc] = c.keep(state[loc], func(v VReg) bool { return !c.isRoot(v) })
		}
	}
	for _, op := range c.f.OperandsOf(i) {
		if !op.Role.IsUse() && op.Loc.IsReg() {
			state[op.Loc] = only(op.V)
		}
	}
}

func (c *checker) isRoot(v VReg) bool { return c.f.VRegs[v].Root }

// bind gives the parameters their new values, wherever the arguments are.
func (c *checker) bind(state contents, params, args []VReg) {
	if len(params) == 0 {
		return
	}
	c.nextParam = c.nextParam[:0]
	for i, arg := range args {
		c.nextParam = append(c.nextParam, c.firstParam[arg])
		c.isParam[params[i]], c.firstParam[arg] = true, int32(i+1)
	}
	for loc, held := range state {
		if held.Start == held.End {
			continue
		}
		start := len(c.members)
		for _, v := range c.in(held) {
			if !c.isParam[v] {
				c.members = append(c.members, v)
			}
			for i := c.firstParam[v]; i != 0; i = c.nextParam[i-1] {
				c.members = append(c.members, params[i-1])
			}
		}
		state[loc] = c.gathered(start, held)
	}
	for i, arg := range args {
		c.isParam[params[i]], c.firstParam[arg] = false, 0
	}
}

func (c *checker) verify(b BlockID) error {
	if c.entries[b] == nil {
		return fmt.Errorf("cannot be reached")
	}
	state := c.entries[b]
	for i := c.f.Blocks[b].First; i < c.f.Blocks[b].End; i++ {
		if err := c.verifyMoves(c.f.Insts[i].Moves); err != nil {
			return fmt.Errorf("before instruction %d: %w", i, err)
		}
		c.runMoves(state, c.f.Insts[i].Moves)
		for j, op := range c.f.OperandsOf(i) {
			if problem := c.operandProblem(state, i, j); problem != "" {
				return fmt.Errorf("instruction %d: value %d in place %d %s", i, op.V, op.Loc, problem)
			}
		}
		for _, loc := range c.f.Roots[c.f.Insts[i].Roots.Start:c.f.Insts[i].Roots.End] {
			if !slices.ContainsFunc(c.in(state[loc]), c.isRoot) {
				return fmt.Errorf("instruction %d: place %d is listed as a root but holds no reference", i, loc)
			}
		}
		c.runInst(state, i)
	}
	for _, e := range c.f.SuccsOf(b) {
		if err := c.verifyMoves(e.Moves); err != nil {
			return fmt.Errorf("on the edge to block %d: %w", e.To, err)
		}
	}
	return nil
}

func (c *checker) verifyMoves(moves Span) error {
	for _, m := range c.f.MovesIn(moves) {
		class := c.f.VRegs[m.V].Class
		if m.To == Constant || !c.canHold(m.To, class, m.Size) || !c.canHold(m.From, class, m.Size) ||
			m.Swap && (class != Int || !m.To.IsReg() || !m.From.IsReg()) {
			return fmt.Errorf("value %d cannot move from place %d to place %d", m.V, m.From, m.To)
		}
	}
	return nil
}

func (c *checker) canHold(l Loc, class Class, size uint8) bool {
	if l.IsSlot() {
		return c.f.Slots[l.Slot()].Size >= size
	}
	return l == Constant || c.m.Allocatable[class].Has(l.Reg())
}

func (c *checker) operandProblem(state contents, i InstID, j int) string {
	ops := c.f.OperandsOf(i)
	op, info := ops[j], c.f.VRegs[ops[j].V]
	switch {
	case !c.canHold(op.Loc, info.Class, info.Size):
		return "does not fit there"
	case op.Fixed != NoReg && op.Loc != op.Fixed.Loc():
		return "is not in its fixed register"
	case op.Loc.IsSlot() && (op.Freedom&InSlot == 0 || !op.Role.IsUse()),
		op.Loc == Constant && (op.Freedom&AsConstant == 0 || !info.Constant):
		return "must be in a register"
	case op.Fixed == NoReg && c.f.Insts[i].Clobbers&op.Loc.Set() != 0:
		return "is clobbered"
	case op.Role.IsUse() && op.Loc != Constant && !slices.Contains(c.in(state[op.Loc]), op.V):
		return "is not there"
	}
	for k, other := range ops {
		if k != j && !op.Role.IsUse() && other.Loc == op.Loc && (op.Role == Temp || other.Role != Use) {
			return "shares its register"
		}
	}
	return ""
}
