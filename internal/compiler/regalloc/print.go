package regalloc

import (
	"fmt"
	"strings"
)

func (l Loc) String() string {
	switch {
	case l.IsReg():
		return fmt.Sprintf("r%d", l.Reg())
	case l.IsSlot():
		return fmt.Sprintf("s%d", l.Slot())
	}
	return "const"
}

// String lists an allocated function: each instruction's operands with their places, and the moves.
func (f *Func) String() string {
	var out strings.Builder
	moves := func(indent string, s Span) {
		for _, m := range f.MovesIn(s) {
			arrow := "<-"
			if m.Swap {
				arrow = "<->"
			}
			fmt.Fprintf(&out, "%s%s %s %s (v%d)\n", indent, m.To, arrow, m.From, m.V)
		}
	}
	for b, block := range f.Blocks {
		fmt.Fprintf(&out, "block %d %v, frequency %.3g\n", b, f.ValuesIn(block.Params), block.Freq)
		for i := block.First; i < block.End; i++ {
			moves("      ", f.Insts[i].Moves)
			fmt.Fprintf(&out, "  %d:", i)
			if f.Insts[i].Call {
				out.WriteString(" call")
			}
			for _, op := range f.OperandsOf(i) {
				fmt.Fprintf(&out, " %s v%d:%s", [...]string{"use", "late", "def", "temp"}[op.Role], op.V, op.Loc)
			}
			out.WriteByte('\n')
		}
		for _, e := range f.SuccsOf(BlockID(b)) {
			fmt.Fprintf(&out, "  to block %d %v\n", e.To, f.ValuesIn(e.Args))
			moves("        ", e.Moves)
		}
	}
	return out.String()
}
