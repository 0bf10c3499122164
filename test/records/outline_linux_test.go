//go:build amd64 || arm64

package records

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/runtime/singlestep"
)

const copies = 4

// repetitive has functions that are all alike: a long run around a store, another around a division,
// and a third that ends in a call.
func repetitive() string {
	mix := func(n int) (text string) {
		for i := range 6 {
			text += fmt.Sprintf("(local.set $x (i64.rotl (i64.xor (local.get $x) (i64.const %d)) (i64.const 7)))", 1<<20+10*n+i)
		}
		return text
	}
	text := `(module (memory 1)
		(func $leaf (export "leaf") (param i64 i32) (result i64)
			(i64.add (local.get 0) (i64.add (i64.load (local.get 1)) (i64.load offset=99 (local.get 1)))))`
	for i := range copies {
		text += fmt.Sprintf(`(func $f%[1]d (export "f%[1]d") (param $x i64) (param $p i32) (param $d i64) (param $q i32) (result i64)
			%s (i64.store (local.get $p) (local.get $x)) %s (local.set $x (i64.div_u (local.get $x) (local.get $d))) %s
			(call $leaf (local.get $x) (local.get $q)))`, i, mix(1), mix(2), mix(3))
	}
	return text + ")"
}

// atBothLevels gives a test an instance of each, having checked that code was outlined.
func atBothLevels(t *testing.T, test func(t *testing.T, fast, small *pith.Instance)) {
	for _, m := range []mode{native, {frames: "native", features: "trap-ip"}, {frames: "per-function", features: exact + ",values"}, {frames: "per-call", features: "func-idx,ip"}} {
		t.Run(m.String(), func(t *testing.T) {
			small, binary := m, must(wat.Assemble(repetitive()))
			small.optimize = "size"
			if saved := must(m.compile(t, binary).WriteTo(io.Discard)) - must(small.compile(t, binary).WriteTo(io.Discard)); saved < 300 {
				t.Fatalf("outlining saves %d bytes", saved)
			}
			test(t, m.instantiate(t, repetitive(), nil), small.instantiate(t, repetitive(), nil))
		})
	}
}

func places(frames []pith.Frame) (text string) {
	for _, f := range frames {
		text += fmt.Sprintf("%d%s@%#x ", f.Func, f.Values, f.Offset)
	}
	return text
}

func TestATrapInOutlinedCodeBelongsToTheFunctionThatRanIt(t *testing.T) {
	atBothLevels(t, func(t *testing.T, fast, small *pith.Instance) {
		for i := range copies {
			for _, c := range []struct {
				kind    pith.TrapKind
				p, d, q int32
			}{{pith.TrapMemoryBounds, -1, 1, 0}, {pith.TrapDivideByZero, 0, 0, 0}, {pith.TrapMemoryBounds, 0, 1, -1}} {
				name, args := fmt.Sprint("f", i), []pith.Value{pith.I64(5), pith.I32(c.p), pith.I64(int64(c.d)), pith.I32(c.q)}
				if got, want := places(trapOf(t, c.kind, small, name, args...)), places(trapOf(t, c.kind, fast, name, args...)); got != want {
					t.Errorf("%s%v traps at %s, want %s", name, args, got, want)
				}
			}
		}
	})
}

func TestEveryInstructionOfOutlinedCodeHasItsWholeStack(t *testing.T) {
	stacks := func(t *testing.T, inst *pith.Instance) (list []string) {
		var samples []*callstack.Segment
		(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
		if err := singlestep.Run(inst.Store(), func() { must(inst.Call(t.Context(), "f2", pith.I64(5), pith.I32(0), pith.I64(1), pith.I32(0))) }); err != nil {
			t.Fatal(err)
		}
		for _, sample := range samples {
			var funcs []string
			for _, f := range sample.Describe().Frames {
				funcs = append(funcs, fmt.Sprint(f.Func))
			}
			list = append(list, strings.Join(funcs, " "))
		}
		return slices.Compact(list)
	}
	atBothLevels(t, func(t *testing.T, fast, small *pith.Instance) {
		if got, want := stacks(t, small), stacks(t, fast); !slices.Equal(got, want) || len(want) < 3 {
			t.Errorf("the stacks are %q, want %q", got, want)
		}
	})
}
