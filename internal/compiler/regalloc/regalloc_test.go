package regalloc

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// sample is a random function, for a machine so small that the allocator is always short of room.
type sample struct {
	*rand.Rand
	machine Machine
	f       Func
	// available has, by block, the values that are defined on every path to its end.
	available [][]VReg
	constants []VReg
}

// firstFloat is the first register of class Float. Each class has at least minRegs: room for two
// fixed registers and three other operands.
const firstFloat, minRegs = 16, 5

func newSample(seed uint64) *sample {
	s := &sample{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.machine.Allocatable = [...]RegSet{Int: 1<<(minRegs+s.IntN(4)) - 1, Float: (1<<(minRegs+s.IntN(2)) - 1) << firstFloat}
	s.machine.CalleeSaved = RegSet(s.Uint64()) &^ (3 | 3<<firstFloat)
	s.f.Reset()
	for class := range Float + 1 {
		s.constants = append(s.constants, s.f.NewVReg(VRegInfo{Class: class, Size: 8, Constant: true}))
	}
	s.graph(1 + s.IntN(12))
	for b := range BlockID(len(s.f.Blocks)) {
		s.fill(b)
	}
	for i := range s.f.Edges {
		e := &s.f.Edges[i]
		e.Args.Start = int32(len(s.f.Values))
		for _, p := range s.f.ValuesIn(s.f.Blocks[e.To].Params) {
			s.f.Values = append(s.f.Values, s.value(s.available[e.From], func(v VRegInfo) bool { return v == s.f.VRegs[p] }, s.f.VRegs[p].Class))
		}
		e.Args.End = int32(len(s.f.Values))
	}
	return s
}

// graph joins each block to an earlier one, and adds edges at random, so that loops may be irreducible.
func (s *sample) graph(blocks int) {
	targets := make([][]BlockID, blocks)
	for b := 1; b < blocks; b++ {
		from := b - 1 - s.IntN(min(b, 3))
		targets[from] = append(targets[from], BlockID(b))
		from = s.IntN(blocks)
		if s.IntN(3) > 0 {
			targets[from] = append(targets[from], BlockID(b))
		}
	}
	s.f.Blocks = make([]Block, blocks)
	for from := range BlockID(blocks) {
		b, start := &s.f.Blocks[from], int32(len(s.f.Edges))
		b.Freq = []float32{0.001, 0.5, 1, 8, 64}[s.IntN(5)]
		for i, to := range targets[from] {
			s.f.Edges = append(s.f.Edges, Edge{From: from, To: to, Freq: b.Freq * s.Float32(), Leaves: s.IntN(5) == 0, Falls: i == 0 && to == from+1})
			if to <= from {
				s.f.Blocks[to].LoopEnd = from + 1
			}
		}
		b.Succs = (Span{start, int32(len(s.f.Edges))})
		if b.Succs.Len() == 2 && s.IntN(3) == 0 {
			s.f.Edges[start+1].Unwinds = true
		}
	}
}

// dominates reports whether b cannot be reached without passing a.
func (s *sample) dominates(a, b BlockID) bool {
	reached := []BlockID{0}
	for i := 0; i < len(reached); i++ {
		for _, e := range s.f.SuccsOf(reached[i]) {
			if e.From != a && !slices.Contains(reached, e.To) {
				reached = append(reached, e.To)
			}
		}
	}
	return !slices.Contains(reached, b)
}

func (s *sample) newValue(class Class) VReg {
	info := VRegInfo{Class: class, Size: 4 << s.IntN(2+int(class))}
	info.Root = class == Int && info.Size == 4 && s.IntN(4) == 0
	return s.f.NewVReg(info)
}

// value returns one of from that fits, or at times a constant.
func (s *sample) value(from []VReg, fits func(VRegInfo) bool, class Class) VReg {
	from = slices.DeleteFunc(slices.Clone(from), func(v VReg) bool { return !fits(s.f.VRegs[v]) })
	if len(from) == 0 || s.IntN(8) == 0 {
		return s.constants[class]
	}
	return from[max(s.IntN(len(from)), s.IntN(len(from)))]
}

func (s *sample) fill(b BlockID) {
	var values []VReg
	for a := range b {
		if s.dominates(a, b) {
			values = slices.Clone(s.available[a])
		}
	}
	block := &s.f.Blocks[b]
	block.Params.Start = int32(len(s.f.Values))
	for range min(int(b), 1) * s.IntN(3) * s.IntN(5) {
		p := s.newValue(Class(s.IntN(2)))
		values, s.f.Values = append(values, p), append(s.f.Values, p)
	}
	block.Params.End, block.First = int32(len(s.f.Values)), InstID(len(s.f.Insts))
	for range s.IntN(16) {
		s.inst(values, s.IntN(8))
		for _, op := range s.f.OperandsOf(InstID(len(s.f.Insts) - 1)) {
			if op.Role == Def {
				values = append(values, op.V)
			}
		}
	}
	if succs := s.f.SuccsOf(b); len(succs) == 2 && succs[1].Unwinds {
		// The handler cannot have the call's results, so nothing uses them.
		s.inst(values, asCall)
		s.f.Insts[len(s.f.Insts)-1].Throws = true
		s.inst(values, asJump)
	} else {
		s.inst(values, asJump+s.IntN(3))
	}
	block.End, s.available = InstID(len(s.f.Insts)), append(s.available, values)
}

// The kinds of instruction that a target needs. The numbers between are plain arithmetic.
const (
	asCall, asDivision, asRotation, asStore = 0, 1, 2, 3
	asJump, asBranch, asSwitch              = 8, 9, 10
)

func (s *sample) inst(values []VReg, kind int) {
	in := Inst{Operands: Span{Start: int32(len(s.f.Operands))}}
	class := Class(s.IntN(3) / 2)
	first := Reg(class) * firstFloat
	add := func(role Role, freedom Freedom, fixed Reg) {
		v := s.value(values, func(v VRegInfo) bool { return v.Class == class }, class)
		if !role.IsUse() {
			v = s.newValue(class)
		}
		s.f.Operands = append(s.f.Operands, Operand{V: v, Role: role, Freedom: freedom, Fixed: fixed})
		in.Clobbers |= fixed.Set()
	}
	anywhere := Freedom(s.IntN(4))
	switch kind {
	case asJump:
	case asBranch:
		add(Use, 0, NoReg)
	case asSwitch:
		add(Use, 0, NoReg)
		add(Temp, 0, NoReg)
	case asCall:
		in.Call, in.Clobbers = true, (s.machine.Allocatable[Int]|s.machine.Allocatable[Float])&^s.machine.CalleeSaved
		for _, role := range []Role{Use, Def} {
			for r := range Reg(s.IntN(3)) {
				add(role, 0, first+r)
			}
		}
	case asDivision:
		add(Def, 0, first+Reg(s.IntN(2)))
		add(Use, 0, first)
		add(LateUse, anywhere, NoReg)
		in.Clobbers |= (first + 1).Set()
	case asRotation:
		add(Def, 0, NoReg)
		add(Use, Tied|InSlot|AsConstant, NoReg)
		add(Use, 0, first+1)
	case asStore:
		for range 1 + s.IntN(3) {
			add(Use, 0, NoReg)
		}
	default:
		add(Def, 0, NoReg)
		add(Use, []Freedom{0, Tied | InSlot | AsConstant, Near}[s.IntN(3)], NoReg)
		add(Role(s.IntN(2)), anywhere, NoReg)
	}
	in.Operands.End = int32(len(s.f.Operands))
	s.f.Insts = append(s.f.Insts, in)
}

func TestAllocationsPassTheCheck(t *testing.T) {
	var m Machine
	a := New(&m)
	for seed := range uint64(2000) {
		s := newSample(seed)
		m = s.machine
		a.Allocate(&s.f, math.MaxInt)
		if err := Check(&m, &s.f); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, &s.f)
		}
	}
}

func TestALoopWithRoomNeedsNoMoves(t *testing.T) {
	l := newLoop()
	for i := range l.Insts {
		l.Insts[i] = Inst{Operands: l.Insts[i].Operands}
	}
	for i := range l.Operands {
		l.Operands[i].Fixed = NoReg
	}
	l.Moves, l.Slots = nil, nil
	New(&l.machine).Allocate(&l.Func, math.MaxInt)
	if err := Check(&l.machine, &l.Func); err != nil || len(l.Moves) > 0 || len(l.Slots) > 0 {
		t.Errorf("error %v, in\n%s", err, &l.Func)
	}
}
