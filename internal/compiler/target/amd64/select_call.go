package amd64

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

type fixedOperand struct {
	v   vreg
	reg reg
}

// pass stores the values that go in the context, and leaves the others for fixedOperands.
func (s *selector) pass(values []ir.Value) {
	var p passing
	s.args = s.args[:0]
	for _, v := range values {
		if r, place := p.next(s.typeOf(v)); r == noReg {
			s.storeTo(source{address: place}, v, s.typeOf(v).Size())
		} else {
			s.args = append(s.args, fixedOperand{s.reg(v), r})
		}
	}
}

func (s *selector) fixedOperands(role regalloc.Role) {
	for _, arg := range s.args {
		s.fixed(arg.v, role, arg.reg)
	}
}

// receive makes the last instruction define those of values that are wanted, and loads the ones that
// came in the context.
func (s *selector) receive(values []ir.Value) {
	var p passing
	for _, v := range values {
		if r, _ := p.next(s.typeOf(v)); r != noReg && s.values[v].vreg != regalloc.NoVReg {
			s.fixed(s.values[v].vreg, regalloc.Def, r)
		}
	}
	p = passing{}
	for _, v := range values {
		t := s.typeOf(v)
		if r, place := p.next(t); r == noReg && s.values[v].vreg != regalloc.NoVReg {
			s.start(formUnary, loadOpcode(t, t.Size(), false))
			s.operand(fieldDst, s.values[v].vreg, regalloc.Def, 0)
			s.source(source{address: place}, regalloc.Use)
		}
	}
}

func (s *selector) entry() {
	start := len(s.out.insts)
	s.start(formEntry, 0)
	s.receive(s.f.Blocks[ir.Entry].Params)
	for i := range s.out.insts[start:] {
		s.out.insts[start+i].origin = frametable.Origin{Offset: s.f.Body}
	}
}

func (s *selector) startCall(f form, in *ir.Inst) {
	args := s.f.Args(s.root)
	if last := len(args) - 1; in.Callee().IsDynamic() {
		s.pass(args[:last])
		s.args = append(s.args, fixedOperand{s.reg(args[last]), referenceReg})
	} else {
		s.pass(args)
	}
	s.start(f, 0).imm = in.Imm
	s.fixedOperands(regalloc.Use)
}

// throwsToHandler reports whether a call with these instructions after it is the one that the
// block's OpCatch follows.
func (s *selector) throwsToHandler(following []ir.Value) bool {
	return s.inst(following[len(following)-1]).Op == ir.OpCatch &&
		!slices.ContainsFunc(following, func(v ir.Value) bool { return s.inst(v).Op == ir.OpCall })
}

func (s *selector) call(in *ir.Inst, following []ir.Value) {
	f, clobbers := formCall, callerSaved
	if in.Callee().SwitchesStacks() {
		f, clobbers = formSwitchStacks, callerSaved|calleeSaved
	}
	s.startCall(f, in)
	constraints := s.lastConstraints()
	constraints.Call, constraints.Clobbers, constraints.Throws = true, clobbers, s.throwsToHandler(following)
	results := 0
	for s.inst(following[results]).Op == ir.OpResult {
		results++
	}
	s.receive(following[:results])
}
