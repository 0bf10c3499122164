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

// contents has the values that each place holds. The sets are never changed, so copies share them.
type contents [][]VReg

type checker struct {
	m       *Machine
	f       *Func
	entries []contents
	stale   []bool
}

func (c *checker) flow(b BlockID) {
	state, thrown := slices.Clone(c.entries[b]), contents(nil)
	for i := c.f.Blocks[b].First; i < c.f.Blocks[b].End; i++ {
		c.runMoves(state, c.f.Insts[i].Moves)
		if c.runInst(state, i); c.f.Insts[i].Throws {
			thrown = slices.Clone(state)
			clear(thrown[:maxRegs])
		}
	}
	for _, e := range c.f.SuccsOf(b) {
		after := slices.Clone(state)
		if e.Unwinds {
			after = thrown
		}
		c.runMoves(after, e.Moves)
		c.bind(after, c.f.ValuesIn(c.f.Blocks[e.To].Params), c.f.ValuesIn(e.Args))
		if c.entries[e.To] == nil {
			c.entries[e.To], c.stale[e.To] = after, true
			continue
		}
		for loc, held := range c.entries[e.To] {
			if common := keep(held, func(v VReg) bool { return slices.Contains(after[loc], v) }); len(common) < len(held) {
				c.entries[e.To][loc], c.stale[e.To] = common, true
			}
		}
	}
}

func keep(set []VReg, wanted func(VReg) bool) []VReg {
	unwanted := func(v VReg) bool { return !wanted(v) }
	if !slices.ContainsFunc(set, unwanted) {
		return set
	}
	return slices.DeleteFunc(slices.Clone(set), unwanted)
}

func (c *checker) runMoves(state contents, moves Span) {
	for _, m := range c.f.MovesIn(moves) {
		fits := func(v VReg) bool { return c.f.VRegs[v].Size <= m.Size || c.f.VRegs[v].Constant }
		switch {
		case m.From == Constant:
			state[m.To] = keep([]VReg{m.V}, func(v VReg) bool { return c.f.VRegs[v].Constant })
		case m.Swap:
			state[m.To], state[m.From] = keep(state[m.From], fits), keep(state[m.To], fits)
		default:
			state[m.To] = keep(state[m.From], fits)
		}
	}
}

func (c *checker) runInst(state contents, i InstID) {
	in := &c.f.Insts[i]
	for r := range in.Clobbers.All {
		state[r] = nil
	}
	// The collector updates only the references that it is told of.
	for loc := 0; in.Call && loc < len(state); loc++ {
		if Loc(loc).IsReg() || !slices.Contains(c.f.Roots[in.Roots.Start:in.Roots.End], Loc(loc)) {
			state[loc] = keep(state[loc], func(v VReg) bool { return !c.isRoot(v) })
		}
	}
	for _, op := range c.f.OperandsOf(i) {
		if !op.Role.IsUse() && op.Loc.IsReg() {
			state[op.Loc] = []VReg{op.V}
		}
	}
}

func (c *checker) isRoot(v VReg) bool { return c.f.VRegs[v].Root }

// bind gives the parameters their new values, wherever the arguments are.
func (c *checker) bind(state contents, params, args []VReg) {
	if len(params) == 0 {
		return
	}
	for loc, held := range state {
		bound := slices.Clip(keep(held, func(v VReg) bool { return !slices.Contains(params, v) }))
		for i, arg := range args {
			if slices.Contains(held, arg) {
				bound = append(bound, params[i])
			}
		}
		state[loc] = bound
	}
}

func (c *checker) verify(b BlockID) error {
	if c.entries[b] == nil {
		return fmt.Errorf("cannot be reached")
	}
	state := slices.Clone(c.entries[b])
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
			if !slices.ContainsFunc(state[loc], c.isRoot) {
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
	case op.Role.IsUse() && op.Loc != Constant && !slices.Contains(state[op.Loc], op.V):
		return "is not there"
	}
	for k, other := range ops {
		if k != j && !op.Role.IsUse() && other.Loc == op.Loc && (op.Role == Temp || other.Role != Use) {
			return "shares its register"
		}
	}
	return ""
}
