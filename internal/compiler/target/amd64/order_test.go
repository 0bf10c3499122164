package amd64

import (
	"slices"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// A user absorbs a load that cannot trap even from behind other loads, unless one of them is ordered.
func TestALoadIsNotAbsorbedPastAnOrderedOne(t *testing.T) {
	const first, second, result = 8, 16, 24
	for _, test := range []struct {
		first, second ir.Flags
		want          []int64
	}{
		{0, 0, []int64{second, first, result}},
		{0, ir.Ordered, []int64{first, second, result}},
		{ir.Ordered, 0, []int64{first, second, result}},
	} {
		b := newBuilder()
		load := func(offset uint32, flags ir.Flags) ir.Value {
			at := ir.MemoryRegion(0).At(offset)
			return b.add(ir.Entry, ir.Inst{Op: ir.OpLoad, Type: ir.I32, Aux: 4, Flags: flags | ir.Safe, Imm: at, Args: [3]ir.Value{b.x}})
		}
		x, y := load(first, test.first), load(second, test.second)
		b.store(ir.Entry, result, b.add(ir.Entry, ir.Inst{Op: ir.OpSub, Type: ir.I32, Args: [3]ir.Value{y, x}}))
		b.add(ir.Entry, ir.Inst{Op: ir.OpReturn})

		var got []int64
		for code := b.compile(t).Bytes; len(code) > 0; {
			in, err := x86asm.Decode(code, 64)
			if err != nil {
				t.Fatal(err)
			}
			for _, arg := range in.Args {
				if m, ok := arg.(x86asm.Mem); ok {
					got = append(got, m.Disp)
				}
			}
			code = code[in.Len:]
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%+v: the code accesses %v", test, got)
		}
	}
}
