//go:build amd64 || arm64

package records

import (
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/test/runtime/singlestep"
)

// The second call from main finds the record of the first where its own is to be.
const stepProgram = `(module
	(import "env" "host" (func $host (param i32) (result i32)))
	(table (export "table") funcref (elem $tabled))
	(func $first (param i32 i64) (result i32) (call $host (i32.const 3)))
	(func $second (param i32) (result i32) (call_indirect (param f64) (result i32) (f64.const 5) (i32.const 0)))
	(func $tabled (param f64) (result i32) (i32.const 6))
	(func $main (export "main") (param i32) (result i32)
		(i32.add (call $first (i32.const 1) (i64.const 2)) (call $second (i32.const 4)))))`

func TestNoInstructionShowsAHalfWrittenRecord(t *testing.T) {
	values := map[string]string{"main": "(9)", "first": "(1, 2)", "second": "(4)", "tabled": "(5)", "env.host": "(3)"}
	want := []string{"", "main", "first main", "env.host first main", "first main", "main", "second main", "tabled second main", "second main", "main", ""}
	for _, features := range []string{exact + ",names", exact + ",names,values,bounds-checks"} {
		inBothModes(t, features, func(t *testing.T, m mode) {
			var samples []*callstack.Segment
			inst := m.instantiate(t, stepProgram, env{"host": pith.HostFunc(func(c *pith.Caller, n int32) (int32, error) {
				thread := (*vm.Store)(c.Instance().Store()).Thread()
				thread.WithStack(func(bool) { samples = append(samples, thread.HostStack()) })
				return n, nil
			})})
			main := must(pith.Bind[int32, int32](inst.Func("main")))
			(*vm.Store)(inst.Store()).Thread().SetSampler(func(stack *callstack.Segment) { samples = append(samples, stack) })
			if err := singlestep.Run(inst.Store(), func() { must(main(t.Context(), 9)) }); err != nil {
				t.Fatal(err)
			}
			var stacks []string
			sites := map[[2]string]uint32{} // by caller and callee
			for _, sample := range samples {
				var names []string
				for i, f := range sample.Describe().Frames {
					if f.Values != values[f.Name] && (f.Values != "" || m.has("values") && !f.Exact) || f.Exact && f.Offset != 0 {
						t.Errorf("at one step, a frame is %+v", f)
					}
					if names = append(names, f.Name); i > 0 {
						call := [2]string{f.Name, names[i-1]}
						if known, ok := sites[call]; ok && known != f.Offset || f.Offset == 0 {
							t.Errorf("the call %s is at %#x and at %#x", call, known, f.Offset)
						}
						sites[call] = f.Offset
					}
				}
				stacks = append(stacks, strings.Join(names, " "))
			}
			if stacks = slices.Compact(stacks); !slices.Equal(stacks, want) {
				t.Errorf("the stacks of %d steps are %q", len(samples), stacks)
			}
		})
	}
}
