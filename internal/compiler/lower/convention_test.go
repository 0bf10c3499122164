package lower

import (
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

func TestValuesTakeTheirClassesRegistersAndThenTheContext(t *testing.T) {
	c := Convention{Args: [...][]regalloc.Reg{regalloc.Int: {7, 3}, regalloc.Float: {40}}}
	for range 2 { // One list leaves no trace in the next.
		p := c.Passing()
		for i, want := range []struct {
			t     ir.Type
			reg   regalloc.Reg
			place abi.ContextOffset
		}{
			{ir.F32, 40, 0}, {ir.I64, 7, 0}, {ir.V128, regalloc.NoReg, -16}, {ir.Ref, 3, 0}, {ir.I32, regalloc.NoReg, -20},
		} {
			if reg, place := p.Next(want.t); reg != want.reg || place != want.place {
				t.Errorf("value %d goes in register %d or at %d, want %+v", i, reg, place, want)
			}
		}
	}
}
