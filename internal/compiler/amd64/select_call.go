package amd64

import (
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

func (s *selector) call(in *ir.Inst, following []ir.Value) {
	args := s.f.Args(s.root)
	if last := len(args) - 1; in.Callee().Kind() == ir.CallIndirect {
		s.pass(args[:last])
		s.args = append(s.args, fixedOperand{s.reg(args[last]), referenceReg})
	} else {
		s.pass(args)
	}
	s.start(formCall, 0).imm = in.Imm
	constraints := s.lastConstraints()
	constraints.Call, constraints.Clobbers = true, callerSaved
	s.fixedOperands(regalloc.Use)
	results := 0
	for s.inst(following[results]).Op == ir.OpResult {
		results++
	}
	s.receive(following[:results])
}
