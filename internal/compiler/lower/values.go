package lower

import (
	"encoding/binary"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

func classOf(t ir.Type) regalloc.Class {
	if t.InVectorRegister() {
		return regalloc.Float
	}
	return regalloc.Int
}

func (s *Selector) newVReg(t ir.Type) regalloc.VReg {
	s.Out.Constants = append(s.Out.Constants, ir.Vector{})
	return s.Out.NewVReg(regalloc.VRegInfo{Class: classOf(t), Size: t.Size(), Root: t == ir.Ref})
}

// Reg asks for a value in a register.
func (s *Selector) Reg(v ir.Value) regalloc.VReg {
	state := &s.values[v]
	if state.vreg != regalloc.NoVReg {
		return state.vreg
	}
	switch in := s.Inst(v); {
	case in.Op == ir.OpBitcast && s.TypeOf(in.Args[0]) == ir.Ref:
		return s.Reg(in.Args[0])
	case in.Op != ir.OpConst:
		state.vreg = s.newVReg(in.Type)
	case in.Type == ir.V128:
		state.vreg = s.Constant(in.Type, s.Source.Vector(v))
	default:
		state.vreg = s.Scalar(in.Type, in.Type.Unsigned(in.Imm))
	}
	return state.vreg
}

// Low is like Reg for an instruction that ignores the upper half of a 32-bit operand.
func (s *Selector) Low(v ir.Value) regalloc.VReg {
	if s.IsFreeWrap(v) {
		v = s.Inst(v).Args[0]
	}
	return s.Reg(v)
}

// IsFreeWrap reports whether v is the lower half of a value that needs a register anyway. That is all but a load that can be narrowed.
func (s *Selector) IsFreeWrap(v ir.Value) bool {
	in := s.Inst(v)
	if in.Op != ir.OpWrap {
		return false
	}
	whole := s.Inst(in.Args[0])
	return whole.Op != ir.OpLoad || s.values[in.Args[0]].uses > 1 || whole.CanTrap() && whole.Aux > 4
}

// Constant returns a virtual register for the constant of type t that starts with the given bytes.
func (s *Selector) Constant(t ir.Type, bytes ir.Vector) regalloc.VReg {
	zero := &s.zeros[classOf(t)]
	if bytes == (ir.Vector{}) {
		// All types share one zero, so that a register that holds it can serve them all.
		if *zero != regalloc.NoVReg {
			return *zero
		}
		t = [...]ir.Type{regalloc.Int: ir.I64, regalloc.Float: ir.V128}[classOf(t)]
		*zero = regalloc.VReg(len(s.Out.VRegs))
	}
	v := s.newVReg(t)
	s.Out.VRegs[v].Constant, s.Out.VRegs[v].Root, s.Out.Constants[v] = true, false, bytes
	return v
}

// Scalar is like Constant, for a number.
func (s *Selector) Scalar(t ir.Type, bits uint64) regalloc.VReg {
	var bytes ir.Vector
	binary.LittleEndian.PutUint64(bytes[:], bits)
	return s.Constant(t, bytes)
}

// Bind makes result, which the root's instructions compute, its value.
func (s *Selector) Bind(result regalloc.VReg) {
	wanted := s.values[s.Root].vreg
	if wanted == regalloc.NoVReg {
		return
	}
	if !slices.Contains(s.temps, result) {
		result = s.machine.Copy(s.TypeOf(s.Root), result)
	}
	s.rename(result, wanted)
}

// rename puts wanted in place of one of the root's temporaries.
func (s *Selector) rename(result, wanted regalloc.VReg) {
	firstOperand := s.before.operands
	for i := range s.Out.Operands[firstOperand:] {
		if op := &s.Out.Operands[firstOperand+i]; op.V == result {
			op.V = wanted
		}
	}
	if last := len(s.Out.VRegs) - 1; int(result) == last {
		s.Out.VRegs, s.Out.Constants = s.Out.VRegs[:last], s.Out.Constants[:last]
	}
}

// Temp returns a new virtual register for the root's instructions.
func (s *Selector) Temp(t ir.Type) regalloc.VReg {
	s.temps = append(s.temps, s.newVReg(t))
	return s.temps[len(s.temps)-1]
}
