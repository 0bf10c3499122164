package opt

import (
	"testing"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
)

// diamond makes a function whose two paths meet at a block that returns. The first takes the given share of the calls.
func diamond(calls, share float32) (f *ir.Func, first, second ir.Block) {
	f, origin := new(ir.Func), frametable.Origin{Offset: 1}
	f.Reset(0, 1)
	f.Calls = calls
	x := f.AddParam(ir.Entry, ir.I32)
	first, second = f.NewBlock(), f.NewBlock()
	join := f.NewBlock()
	f.Layout = append(f.Layout, first, second, join)
	f.Append(ir.Entry, ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{x}, Origin: origin})
	for i, flow := range []float32{share, 1 - share} {
		b := f.Layout[1+i]
		f.Append(b, ir.Inst{Op: ir.OpJump, Origin: origin})
		in, out := f.Connect(ir.Entry, b), f.Connect(b, join)
		f.Edges[in].Flow, f.Edges[out].Flow = flow, flow
	}
	f.Results = append(f.Results, ir.I32)
	square := f.Append(join, ir.Inst{Op: ir.OpMul, Type: ir.I32, Args: [3]ir.Value{x, x}, Origin: origin})
	f.Append(join, ir.Inst{Op: ir.OpReturn, Args: f.List([]ir.Value{square}), Origin: origin})
	return f, first, second
}

func TestOnlyAHotPathGetsItsOwnTail(t *testing.T) {
	for _, test := range []struct {
		name         string
		calls, share float32
		parts        bool
	}{
		{"no profile", 0, 0.9, false},
		{"a function that is seldom called", 0.01, 0.9, false},
		{"a hot path", 1, 0.9, true},
	} {
		f, first, second := diamond(test.calls, test.share)
		o := Optimizer{f: f}
		o.duplicateTails()
		if err := ir.Verify(f); err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		if parts := f.Succ(first, 0) != f.Succ(second, 0); parts != test.parts {
			t.Errorf("%s: the paths stay apart: %t, want %t", test.name, parts, test.parts)
		}
	}
}
