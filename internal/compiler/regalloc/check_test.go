package regalloc

import (
	"strings"
	"testing"
)

// loop is a function with a sound allocation, in which r2 and r3 survive calls:
//
//	0: a:r0, b:r2 = entry
//	1: jump with a
//	2: p:r0; s0 <- r0; call
//	3: r1 <- s0; q:r0 = op p:r1, late b:r2
//	4: branch on q:r0, with a temporary in r1, back with q or on
//	5: return b:r2
type loop struct {
	Func
	machine       Machine
	a, b, p, q, t VReg
}

// Indexes of the loop's parts.
const (
	defA, defQ, useP, temp, returnB = 0, 2, 3, 6, 7
	spill, reload                   = 0, 1
	call, op, backEdge, exit        = 2, 3, 1, 2
)

func newLoop() *loop {
	l := &loop{machine: Machine{Allocatable: [...]RegSet{Int: 0b1111, Float: 0b10000}, CalleeSaved: 0b1100}}
	l.Reset()
	for _, v := range []*VReg{&l.a, &l.b, &l.p, &l.q, &l.t} {
		*v = l.NewVReg(VRegInfo{Class: Int, Size: 8})
	}
	in := func(v VReg, role Role, r Reg) Operand { return Operand{V: v, Role: role, Fixed: NoReg, Loc: r.Loc()} }
	l.Operands = []Operand{
		in(l.a, Def, 0), in(l.b, Def, 2),
		in(l.q, Def, 0), in(l.p, Use, 1), in(l.b, LateUse, 2),
		in(l.q, Use, 0), in(l.t, Temp, 1),
		in(l.b, Use, 2),
	}
	slot := l.newSlot(8)
	l.Moves = []Move{{From: 0, To: slot, V: l.p, Size: 8}, {From: slot, To: 1, V: l.p, Size: 8}}
	l.Insts = []Inst{
		{Operands: Span{0, 2}},
		{},
		{Call: true, Clobbers: 0b10011, Moves: Span{0, 1}},
		{Operands: Span{2, 5}, Moves: Span{1, 2}},
		{Operands: Span{5, 7}},
		{Operands: Span{7, 8}},
	}
	l.Values = []VReg{l.p, l.a, l.q}
	l.Blocks = []Block{
		{First: 0, End: 2, Succs: Span{0, 1}, Freq: 1},
		{First: 2, End: 5, Params: Span{0, 1}, Succs: Span{1, 3}, Freq: 8, LoopEnd: 2},
		{First: 5, End: 6, Freq: 1},
	}
	l.Edges = []Edge{
		{From: 0, To: 1, Args: Span{1, 2}, Freq: 1, Falls: true},
		{From: 1, To: 1, Args: Span{2, 3}, Freq: 7},
		{From: 1, To: 2, Freq: 1, Leaves: true, Falls: true},
	}
	return l
}

func (l *loop) moveOnBackEdge(m Move) {
	l.Moves = append(l.Moves, m)
	l.Edges[backEdge].Moves = Span{int32(len(l.Moves) - 1), int32(len(l.Moves))}
}

func TestCheckAcceptsASoundAllocation(t *testing.T) {
	l := newLoop()
	if err := Check(&l.machine, &l.Func); err != nil {
		t.Error(err)
	}
}

func TestCheckRejects(t *testing.T) {
	const absent = "is not there"
	for _, test := range []struct {
		name, want string
		damage     func(*loop)
	}{
		{"a missing spill", absent, func(l *loop) { l.Insts[call].Moves = Span{} }},
		{"a missing reload", absent, func(l *loop) { l.Insts[op].Moves = Span{} }},
		{"a spill of half the value", absent, func(l *loop) { l.Moves[spill].Size = 4 }},
		{"a use of the wrong register", absent, func(l *loop) { l.Operands[returnB].Loc = 3 }},
		{"a value in a clobbered register", absent, func(l *loop) { l.Insts[call].Clobbers |= 0b100 }},
		{"a reference in a register during a call", absent, func(l *loop) { l.VRegs[l.b].Root = true }},
		{"a reference in a slot that is not listed", absent, func(l *loop) { l.VRegs[l.p].Root = true }},
		{"a number listed as a reference", "holds no reference", func(l *loop) { l.Roots, l.Insts[call].Roots = []Loc{slotLoc(0)}, Span{0, 1} }},
		{"a register kept by an exception", absent, func(l *loop) { l.Insts[call].Throws, l.Edges[exit].Unwinds = true, true }},
		{"an argument in the wrong place", absent, func(l *loop) { l.Operands[defA].Loc = 3 }},
		{"a wrong argument on the way back", absent, func(l *loop) { l.Values[2] = l.b }},
		{"the parameter of the turn before", absent, func(l *loop) { l.moveOnBackEdge(Move{From: slotLoc(0), To: 0, V: l.p, Size: 8}) }},
		{"a value lost on the way back", absent, func(l *loop) { l.moveOnBackEdge(Move{From: 0, To: 2, V: l.q, Size: 8}) }},
		{"a constant made of a variable", absent, func(l *loop) { l.Moves[reload].From = Constant }},
		{"a slot that is too small", "cannot move", func(l *loop) { l.Slots[0].Size = 4 }},
		{"an exchange with a slot", "cannot move", func(l *loop) { l.Moves[spill].Swap = true }},
		{"a move to another class", "cannot move", func(l *loop) { l.moveOnBackEdge(Move{From: 0, To: 4, V: l.q, Size: 8}) }},
		{"a reserved register", "does not fit", func(l *loop) { l.Operands[temp].Loc = 9 }},
		{"an ignored fixed register", "fixed register", func(l *loop) { l.Operands[useP].Fixed = 3 }},
		{"a slot that is not allowed", "must be in a register", func(l *loop) { l.Operands[useP].Loc = slotLoc(0) }},
		{"a variable as a constant", "must be in a register", func(l *loop) { l.Operands[useP].Loc, l.Operands[useP].Freedom = Constant, AsConstant }},
		{"an operand that is clobbered", "is clobbered", func(l *loop) { l.Insts[op].Clobbers = 0b10 }},
		{"a result over a late use", "shares its register", func(l *loop) { l.Operands[defQ].Loc, l.Operands[useP].Role = 1, LateUse }},
		{"a temporary over a use", "shares its register", func(l *loop) { l.Operands[temp].Loc, l.Blocks[1].Succs.Start = 0, exit }},
		{"a block without a way in", "cannot be reached", func(l *loop) { l.Blocks[1].Succs.End-- }},
	} {
		t.Run(test.name, func(t *testing.T) {
			l := newLoop()
			test.damage(l)
			if err := Check(&l.machine, &l.Func); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
