package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

const maxTraceSize = 64 << 10

// allocated returns the bytes that f allocates, which show its cost without a clock.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// wandering recurses through two call sites in no fixed order, and then runs the given code.
func wandering(name, code string) string {
	return strings.ReplaceAll(`(module (tag $`+name+`)
		(func $f (param $x i32) (param $left i32)
			(if (i32.eqz (local.tee $left (i32.sub (local.get $left) (i32.const 1)))) (then `+code+`))
			(local.set $x (i32.add (i32.mul (local.get $x) (i32.const 1103515245)) (i32.const 12345)))
			(if (i32.lt_s (local.get $x) (i32.const 0)) (then (call $f (local.get $x) (local.get $left)) unreachable))
			(call $f (i32.add (local.get $x) (i32.const 2)) (local.get $left)))
		(func $top (export "run") (call $f (i32.const 1) (i32.const 15000))))`, "$f ", "$"+name+" ")
}

func TestTheTextOfAnyTrapIsBounded(t *testing.T) {
	for _, code := range []string{"unreachable", "(throw 0)"} {
		for _, length := range []int{1, 5000, 90_000} {
			name := strings.Repeat("n", length)
			err := invoke(t.Context(), instantiate(t, wandering(name, code), nil), "run")
			trap, _ := errors.AsType[*pith.Trap](err)
			errs := []error{trap}
			if trap.Err != nil {
				errs = append(errs, trap.Err)
			}
			for _, err := range errs {
				var text string
				if cost := allocated(func() { text = err.Error() }); cost > 16<<20 {
					t.Errorf("%s, with a name of %d bytes: the text allocates %d bytes", code, length, cost)
				}
				if len(text) > maxTraceSize || !strings.Contains(text, "\n  #0 n") || !strings.Contains(text, " omitted\n") || !strings.Contains(text, "\n  #15000 top ") {
					t.Errorf("%s: the text has %d bytes: %.2000s", code, len(text), text)
				}
				encoded := must(json.Marshal(err))
				var back pith.Trace
				if err := json.Unmarshal(encoded, &back); err != nil || len(encoded) > maxTraceSize || len(back.Frames)+back.Omitted != 15001 {
					t.Errorf("%s: the JSON has %d bytes and %d frames, and omits %d: %v", code, len(encoded), len(back.Frames), back.Omitted, err)
				}
			}
			if frames := trap.Frames(); len(frames) != 15001 || frames[7000].Name != name {
				t.Errorf("%s: Frames has %d", code, len(frames))
			}
		}
	}
}

func TestAnOverflowTakesNoMoreMemoryThanItsStack(t *testing.T) {
	const stackBytes = 8 << 20
	inst := instantiate(t, `(module (func $down (export "run") (call $down)))`, nil, pith.WithLimits(pith.Limits{StackBytes: stackBytes}))
	var trap *pith.Trap
	var text string
	cost := allocated(func() {
		trap, _ = errors.AsType[*pith.Trap](invoke(t.Context(), inst, "run"))
		text = trap.Error() + string(must(json.Marshal(trap)))
	})
	if cost > stackBytes+1<<20 || len(text) > 2000 {
		t.Errorf("it allocates %d bytes, for a text of %d", cost, len(text))
	}
	if short, whole := trap.ShortTrace(), trap.Trace(); short.String() != whole.String() || len(short.Frames)+short.Omitted != len(whole.Frames) {
		t.Errorf("the short trace is\n%s\nand the whole one\n%s", short, whole)
	}
}

// wrapping returns a guest that recurses depth calls deep and then calls the host, which does the same
// again and wraps the error, until the guest at level 0 traps.
func wrapping(t testing.TB, depth int32) (run func(levels int32) error) {
	const text = `(module (import "env" "up" (func $up (param i32))) (memory 1)
		(func $down (export "down") (param $n i32) (param $level i32) (result i32)
			(if (local.get $n) (then (return (i32.xor (i32.load (i32.const 0))
				(call $down (i32.sub (local.get $n) (i32.const 1)) (local.get $level))))))
			(call $up (local.get $level)) (i32.const 0))
		(func $boom (export "boom") unreachable))`
	var inst *pith.Instance
	run = func(level int32) error { return invoke(t.Context(), inst, "down", pith.I32(depth), pith.I32(level)) }
	inst = instantiate(t, text, env{"up": pith.HostFunc(func(c *pith.Caller, level int32) (none, error) {
		if level == 0 {
			return none{}, fmt.Errorf("at the bottom: %w", invoke(c.Context(), inst, "boom"))
		}
		return none{}, fmt.Errorf("level %d: %w", level, run(level-1))
	})}, pith.WithLimits(pith.Limits{StackBytes: 8 << 20}))
	return run
}

func TestWrappingATrapAtEveryLevelIsCheap(t *testing.T) {
	for _, c := range []struct{ depth, levels int32 }{{300, 250}, {1, 2000}} {
		var err error
		var text string
		run := wrapping(t, c.depth)
		cost := allocated(func() {
			err = run(c.levels)
			text = err.Error()
		})
		if cost > 32<<20+uint64(c.levels)*64<<10 {
			t.Errorf("%v: it allocates %d bytes", c, cost)
		}
		trap := wantTrap(t, err, pith.TrapUnreachable)
		if got, want := len(trap.Frames()), int(1+(c.levels+1)*(c.depth+2)); got != want {
			t.Errorf("%v: there are %d frames, want %d", c, got, want)
		}
		message := trap.Message()
		if len(message) > 4096 || !strings.HasPrefix(message, fmt.Sprintf("level %d: level %d: ", c.levels, c.levels-1)) ||
			!strings.HasSuffix(message, "level 1: at the bottom: unreachable") || strings.Contains(message, "[pith") {
			t.Errorf("%v: the message is %.5000s", c, message)
		}
		if len(text) > maxTraceSize || strings.Count(text, "wasm trap") != 1 || !strings.Contains(text, "\n  #0 boom ") {
			t.Errorf("%v: the text has %d bytes: %.5000s", c, len(text), text)
		}
	}
}

func BenchmarkWrappedTrap(b *testing.B) {
	for _, c := range []struct{ depth, levels int32 }{{300, 250}, {1, 9990}} {
		b.Run(fmt.Sprint(c.levels, " levels"), func(b *testing.B) {
			run := wrapping(b, c.depth)
			for b.Loop() {
				_ = run(c.levels).Error()
			}
		})
	}
}
