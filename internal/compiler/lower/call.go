package lower

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

type fixedOperand struct {
	v   regalloc.VReg
	reg regalloc.Reg
}

// pass stores the values that go in the context, and leaves the others for fixedOperands.
func (s *Selector) pass(values []ir.Value) {
	p := s.convention.Passing()
	s.args = s.args[:0]
	for _, v := range values {
		if r, place := p.Next(s.TypeOf(v)); r == regalloc.NoReg {
			s.machine.StoreContext(place, v)
		} else {
			s.args = append(s.args, fixedOperand{s.Reg(v), r})
		}
	}
}

func (s *Selector) fixedOperands() {
	for _, arg := range s.args {
		s.Fixed(arg.v, regalloc.Use, arg.reg)
	}
}

// receive makes the last instruction define those of values that are wanted, and loads the ones that
// came in the context.
func (s *Selector) receive(values []ir.Value) {
	p := s.convention.Passing()
	for _, v := range values {
		if r, _ := p.Next(s.TypeOf(v)); r != regalloc.NoReg && s.values[v].vreg != regalloc.NoVReg {
			s.Fixed(s.values[v].vreg, regalloc.Def, r)
		}
	}
	p = s.convention.Passing()
	for _, v := range values {
		t := s.TypeOf(v)
		if r, place := p.Next(t); r == regalloc.NoReg && s.values[v].vreg != regalloc.NoVReg {
			s.machine.LoadContext(s.values[v].vreg, t, place)
		}
	}
}

func (s *Selector) entry() {
	start := len(s.Out.Code)
	s.Start(Entry, NoDetail)
	s.receive(s.Source.Blocks[ir.Entry].Params)
	for i := range s.Out.Code[start:] {
		s.Out.Code[start+i].Origin = frametable.Origin{Offset: s.Source.Body}
	}
}

func (s *Selector) startCall(kind Kind, in *ir.Inst) {
	args := s.Source.Args(s.Root)
	last := len(args) - 1
	if in.Callee().IsDynamic() {
		s.pass(args[:last])
		s.args = append(s.args, fixedOperand{s.Reg(args[last]), s.convention.Reference})
	} else {
		s.pass(args)
	}
	s.Start(kind, NoDetail).Imm = in.Imm
	s.fixedOperands()
}

// throwsToHandler reports whether a call with these instructions after it is the one that the
// block's OpCatch follows.
func (s *Selector) throwsToHandler(following []ir.Value) bool {
	return s.Inst(following[len(following)-1]).Op == ir.OpCatch &&
		!slices.ContainsFunc(following, func(v ir.Value) bool { return s.Inst(v).Op == ir.OpCall })
}

func (s *Selector) call(in *ir.Inst, following []ir.Value) {
	all := s.convention.Allocatable[regalloc.Int] | s.convention.Allocatable[regalloc.Float]
	kind, clobbers := Call, all&^s.convention.CalleeSaved
	if in.Callee().SwitchesStacks() {
		kind, clobbers = SwitchStacks, all
	}
	s.startCall(kind, in)
	constraints := s.Constraints()
	constraints.Call, constraints.Clobbers, constraints.Throws = true, clobbers, s.throwsToHandler(following)
	results := 0
	for s.Inst(following[results]).Op == ir.OpResult {
		results++
	}
	s.receive(following[:results])
}
