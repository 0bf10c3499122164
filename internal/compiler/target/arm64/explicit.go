package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file has the instructions that only explicit code and fuel use.

// checkBounds selects an ir.OpCheckBounds. The result is regalloc.NoVReg if that has no type.
func (s *selector) checkBounds(in *ir.Inst) (d vreg) {
	address, bound := s.whole(in.Args[0]), s.whole(in.Args[1])
	more, _ := s.Source.IntConst(in.Args[2])
	high, low, _ := inTwoParts(more)
	for _, part := range [...]int64{high, low} {
		if part != 0 {
			bound = s.op((opSub | wide).withSmallNumber(part), ir.I64, bound)
		}
	}
	s.start(formCheckBounds, 0).Imm = in.Imm
	if in.Type != ir.Void {
		d = s.def(in.Type)
	}
	s.operand(fieldN, address, regalloc.Use, 0)
	s.operand(fieldM, bound, regalloc.Use, 0)
	return d
}

// checkBounds compares with sign, since the bound may have become negative, and no address is.
func (e *emitter) checkBounds(d, address, bound reg) {
	e.op3(opSubs|wide, zr, address, bound)
	e.Jump(ccGE, e.FaultLabel(address))
	if e.in.has(fieldD) {
		e.op3((opCsel | wide).when(ccGE), d, zr, address)
	}
}

// Subtract implements emit.Machine.
func (e *emitter) Subtract(amount int64, r reg) condition {
	if r != noReg {
		e.op3(opSubs|wide, meterReg, meterReg, r)
	}
	if op, fits := (opSubs | wide).withNumber(amount); !fits {
		e.loadNumber(x16, uint64(amount))
		e.op3(opSubs|wide, meterReg, meterReg, x16)
	} else if r == noReg || amount != 0 {
		e.op2(op, meterReg, meterReg)
	}
	return ccLT
}
