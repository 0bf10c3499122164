package lower

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

func (s *Selector) charge(in *ir.Inst) {
	s.Start(Charge, NoDetail).Imm = in.Imm
	if in.Args[0] != ir.None {
		s.Operand(s.Reg(in.Args[0]), regalloc.Use, 0)
	}
}

func pollKind(in *ir.Inst) Kind {
	switch {
	case in.Flags&ir.ChargesFrame != 0:
		return EntryPoll
	case in.CanTrap():
		return FuelPoll
	}
	return Poll
}
