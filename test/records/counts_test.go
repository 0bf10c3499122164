package records

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pithwasm/pith"
)

const counted = `(module
	(import "env" "host" (func $host (param i32)))
	(tag $oops)
	(table funcref (elem $leaf))
	(func $leaf)
	(func $fib (param i32) (result i32)
		(if (i32.lt_u (local.get 0) (i32.const 2)) (then (call_indirect (i32.const 0)) (return (local.get 0))))
		(i32.add (call $fib (i32.sub (local.get 0) (i32.const 1))) (call $fib (i32.sub (local.get 0) (i32.const 2)))))
	(func $tail (return_call $leaf))
	(func $fails unreachable)
	(func $inner (export "inner") (call $fails))
	(func $throws (throw $oops))
	(func $passes (call $throws))
	(func $main (export "main") (param i32)
		(drop (call $fib (i32.const 15)))
		(call $tail)
		(block (try_table (catch_all 0) (call $passes)))
		(call $host (local.get 0))))`

const pause = 5 * time.Millisecond

// The host lets a nested call trap, sleeps, and then returns or panics. Nothing here has an upper
// bound in seconds: times are only compared with each other, and with the sleep.
func TestCallCounts(t *testing.T) {
	inBothModes(t, "names", func(t *testing.T, m mode) {
		m.counts = true
		inst := m.instantiate(t, counted, env{"host": pith.HostFunc(func(c *pith.Caller, panics int32) (struct{}, error) {
			trapOf(t, pith.TrapUnreachable, c.Instance(), "inner")
			if time.Sleep(pause); panics != 0 {
				panic("on purpose")
			}
			return struct{}{}, nil
		})})
		must(inst.Call(t.Context(), "main", pith.I32(0)))
		func() {
			defer func() { _ = recover() }()
			must(inst.Call(t.Context(), "main", pith.I32(1)))
		}()

		counts := must(inst.CallCounts())
		got, byName := map[string]uint64{}, map[string]pith.CallCount{}
		var selves time.Duration
		for _, c := range counts {
			got[c.Name], byName[c.Name], selves = c.Calls, c, selves+c.Total-c.Children
		}
		want := map[string]uint64{
			"main": 2, "fib": 2 * 1973, "leaf": 2 * (987 + 1), "tail": 2, "passes": 2, "throws": 2, "env.host": 2, "inner": 2, "fails": 2,
		}
		if !maps.Equal(got, want) {
			t.Fatalf("the counts are %v, want %v", got, want)
		}
		const rounding = 20 * time.Nanosecond
		for name, sum := range map[string][2]time.Duration{
			"all own times make the total": {selves, byName["main"].Total},
			"a leaf has no children":       {byName["leaf"].Children, 0},
			"the host's child is inner":    {byName["env.host"].Children, byName["inner"].Total},
			"an exception ends its calls":  {byName["passes"].Children, byName["throws"].Total},
			"a recursion counts once": {
				byName["fib"].Total - byName["fib"].Children + byName["leaf"].Total + byName["tail"].Total + byName["passes"].Total + byName["env.host"].Total,
				byName["main"].Children,
			},
		} {
			if (sum[0] - sum[1]).Abs() > rounding {
				t.Errorf("%s: %v is not %v", name, sum[0], sum[1])
			}
		}
		if host := byName["env.host"]; host.Total-host.Children < pause {
			t.Errorf("the host slept for twice %v, and has %+v", pause, host)
		}

		// No clock is left running.
		time.Sleep(4 * pause)
		for _, c := range must(inst.CallCounts()) {
			if before := byName[c.Name].Total; c.Total > before+before/2+rounding {
				t.Errorf("%s went from %v to %v while nothing ran", c.Name, before, c.Total)
			}
		}
		if !slices.IsSortedFunc(counts, func(a, b pith.CallCount) int { return int(a.Func) - int(b.Func) }) {
			t.Error("the counts are not in order of index")
		}
	})
}

func TestOtherImagesCountNothing(t *testing.T) {
	inst := mode{frames: "per-function"}.instantiate(t, `(module (func (export "main")))`, nil)
	must(inst.Call(t.Context(), "main"))
	if counts := must(inst.CallCounts()); counts != nil {
		t.Errorf("got %v", counts)
	}
}
