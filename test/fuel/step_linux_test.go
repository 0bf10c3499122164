//go:build amd64 || arm64

package fuel

import (
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/test/runtime/singlestep"
)

// The growth fails, but costs more than a slice, so the code goes to the runtime for the next one.
func TestWalkAtEveryInstructionOfAPoll(t *testing.T) {
	module := assemble(`(module (table (export "table") 1 1 funcref) (elem (i32.const 0) $grow)
		(func $grow (param i32 f64) (result f64) (f64.add (f64.convert_i32_s (table.grow (ref.null func) (local.get 0))) (local.get 1)))
		(func $main (export "main") (result f64) (call_indirect (param i32 f64) (result f64) (i32.const 5_000_000) (f64.const 3) (i32.const 0))))`)
	inEachKind(t, func(t *testing.T, k kind) {
		if k.Checks != "guard" {
			return // No signal stops explicit code.
		}
		inst := k.instantiate(t, module, nil, pith.WithFuel(ample))
		var samples []*callstack.Segment
		(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
		var result float64
		if err := singlestep.Run(inst.Store(), func() { result = must(inst.Call(t.Context(), "main"))[0].F64() }); err != nil {
			t.Fatal(err)
		}
		var stacks []string
		for _, sample := range samples {
			var names []string
			for _, f := range sample.Describe().Frames {
				names = append(names, f.Name)
			}
			stacks = append(stacks, strings.Join(names, " "))
		}
		if stacks = slices.Compact(stacks); !slices.Equal(stacks, []string{"", "main", "grow main", "main", ""}) {
			t.Errorf("the stacks of %d steps are %q", len(samples), stacks)
		}
		if used := ample - must(inst.Store().Fuel()); result != 2 || used != 5_000_012 {
			t.Errorf("the result is %v, for %d fuel", result, used)
		}
	})
}
