package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// trapping has inner run the given code, with 0, -1 and the least i32 in its locals.
func trapping(code string) string {
	return `(module
		(memory 1) (data $d "abc")
		(table 2 funcref) (elem (i32.const 0) $outer)
		(func $inner (param $zero i32) (param $ones i32) (param $least i32) (result i32) ` + code + ` (i32.const 0) return)
		(func $outer (export "run") (param i32 i32 i32) (result i32)
			(i32.add (call $inner (local.get 0) (local.get 1) (local.get 2)) (i32.const 1))))`
}

// trappingCode has code for trapping, and what comes of it.
var trappingCode = map[string]pith.TrapKind{
	`unreachable`:                                                      pith.TrapUnreachable,
	`(i32.load (local.get $ones))`:                                     pith.TrapMemoryBounds,
	`(i32.load offset=65533 (local.get $zero))`:                        pith.TrapMemoryBounds,
	`(i64.load offset=0xffffffff (local.get $ones))`:                   pith.TrapMemoryBounds,
	`(memory.fill (i32.const 1) (i32.const 0) (local.get $ones))`:      pith.TrapMemoryBounds,
	`(memory.copy (local.get $least) (i32.const 0) (local.get $ones))`: pith.TrapMemoryBounds,
	`(memory.init $d (i32.const 0) (i32.const 1) (i32.const 3))`:       pith.TrapMemoryBounds,
	`(table.get (local.get $ones))`:                                    pith.TrapTableBounds,
	`(table.fill (i32.const 1) (ref.null func) (i32.const 2))`:         pith.TrapTableBounds,
	`(call_indirect (local.get $ones))`:                                pith.TrapUndefinedElement,
	`(call_indirect (i32.const 1))`:                                    pith.TrapNullElement,
	`(call_indirect (local.get $zero))`:                                pith.TrapSignature,
	`(i32.rem_u (local.get $ones) (local.get $zero))`:                  pith.TrapDivideByZero,
	`(i32.div_s (local.get $least) (local.get $ones))`:                 pith.TrapIntegerOverflow,
	`(i32.trunc_f32_u (f32.convert_i32_s (local.get $least)))`:         pith.TrapIntegerOverflow,
	`(i32.trunc_f32_s (f32.reinterpret_i32 (local.get $ones)))`:        pith.TrapInvalidConversion,
}

func runTrapping(t *testing.T, inst *pith.Instance) error {
	return invoke(t.Context(), inst, "run", pith.I32(0), pith.I32(-1), pith.I32(math.MinInt32))
}

func TestKindsOfTrap(t *testing.T) {
	for code, kind := range trappingCode {
		t.Run(code, func(t *testing.T) {
			wantTrap(t, runTrapping(t, instantiate(t, trapping(code), nil)), kind, "inner", "outer")
		})
	}
}

func TestStackOverflowKeepsEveryFrame(t *testing.T) {
	const text = `(module
		(global $depth (export "depth") (mut i32) (i32.const 0))
		(func $down (global.set $depth (i32.add (global.get $depth) (i32.const 1))) (call $down))
		(func $top (export "run") (global.set $depth (i32.const 0)) (call $down)))`
	previous := 0
	for _, size := range []uint64{1, 64 << 10, 0, 2 << 20} {
		inst := instantiate(t, text, nil, pith.WithLimits(pith.Limits{StackBytes: size}))
		err := invoke(t.Context(), inst, "run")
		trap := wantTrap(t, err, pith.TrapStackOverflow)
		frames, depth := names(trap.Frames()), int(must(inst.Global("depth").Get()).I32())
		// The innermost call may not have counted itself yet.
		if downs := slices.Index(frames, "top"); downs != len(frames)-1 || downs != depth && downs != depth+1 {
			t.Errorf("%d frames, with top at %d, for a depth of %d", len(frames), downs, depth)
		}
		if depth <= previous {
			t.Errorf("a stack of %d bytes holds %d calls, and a smaller one %d", size, depth, previous)
		}
		if previous = depth; strings.Count(err.Error(), "\n") > 20 {
			t.Errorf("the text is not folded: %d bytes", len(err.Error()))
		}
	}
}

func TestEndlessRecursionThroughTheHostIsATrap(t *testing.T) {
	for _, size := range []uint64{4096, 8192, 0, 1 << 30} {
		ping := newRally(t, plainly, pith.WithLimits(pith.Limits{StackBytes: size}))
		_, err := ping(t.Context(), rally{math.MaxInt32, 1})
		wantTrap(t, err, pith.TrapStackOverflow)
		must(ping(t.Context(), rally{2, 1}))
	}
}

func TestASavedStackOutlivesItsInstance(t *testing.T) {
	var saved *pith.SavedStack
	inst := instantiate(t, `(module (import "env" "f" (func $f)) (func $inner (call $f)) (func $outer (export "run") (call $inner)))`,
		env{"f": action(func(c *pith.Caller) error {
			saved = c.SaveStack()
			return nil
		})})
	if err := errors.Join(invoke(t.Context(), inst, "run"), inst.Close()); err != nil {
		t.Fatal(err)
	}
	if got, want := names(saved.Trace().Frames), []string{"env.f", "inner", "outer"}; !slices.Equal(got, want) {
		t.Errorf("the frames are %q, want %q", got, want)
	}
}

func TestHostErrorUnwindsTheGuest(t *testing.T) {
	var stack []pith.Frame
	inst := instantiate(t, `(module (import "env" "f" (func $f))
		(func $inner (call $f) unreachable) (func $outer (export "run") (call $inner)))`,
		env{"f": action(func(c *pith.Caller) error {
			stack = c.Stack()
			return &fs.PathError{Op: "open", Path: "x", Err: fs.ErrNotExist}
		})})
	for range 2 {
		err := invoke(t.Context(), inst, "run")
		wantIs(t, err, fs.ErrNotExist)
		trap := wantTrap(t, err, pith.TrapHostError, "env.f", "inner", "outer")
		if frames := trap.Frames(); !frames[0].Host || frames[1].Host || !slices.Equal(frames, stack) {
			t.Errorf("the trap has %+v, and the host function saw %+v", frames, stack)
		}
		if want := "open x: file does not exist"; trap.Message() != want || !strings.Contains(err.Error(), want) {
			t.Errorf("the message is %q, and the text\n%v", trap.Message(), err)
		}
	}
}

func TestTrapPassesThroughHostFunctions(t *testing.T) {
	all := []string{"ping", "env.pong", "ping", "env.pong", "ping"}
	for message, wrap := range map[string]func(error) error{
		"integer divide by zero":             func(err error) error { return err },
		"pong: pong: integer divide by zero": func(err error) error { return fmt.Errorf("pong: %w", err) },
	} {
		ping := newRally(t, func(_ rally, call func() (int32, error)) (int32, error) {
			_, err := call()
			wantTrap(t, err, pith.TrapDivideByZero, all...)
			return 0, wrap(err)
		})
		_, err := ping(t.Context(), rally{2, 0})
		if got := wantTrap(t, err, pith.TrapDivideByZero, all...).Message(); got != message {
			t.Errorf("the message is %q, want %q", got, message)
		}
	}
}

func TestTrapPassesThroughAnotherStore(t *testing.T) {
	var a, b *pith.Instance
	const text = `(module (import "env" "f" (func $f)) (func $%s (export "run") (call $f)) (func $crash (export "crash") unreachable))`
	a = instantiate(t, fmt.Sprintf(text, "a"), env{"f": action(func(c *pith.Caller) error { return invoke(c.Context(), b, "run") })})
	b = instantiate(t, fmt.Sprintf(text, "b"), env{"f": action(func(c *pith.Caller) error { return invoke(c.Context(), a, "crash") })})
	wantTrap(t, invoke(t.Context(), a, "run"), pith.TrapUnreachable, "crash", "env.f", "b", "env.f", "a")
}

// Every walk allocates its frames, so the bytes allocated show a quadratic cost without a clock.
func TestTrapCostIsLinearInDepth(t *testing.T) {
	for name, around := range map[string]func(rally, func() (int32, error)) (int32, error){
		"passed on": plainly,
		"replaced": func(_ rally, call func() (int32, error)) (int32, error) {
			_, _ = call()
			return 0, fs.ErrInvalid
		},
	} {
		ping := newRally(t, around)
		cost := func(depth int32) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := ping(t.Context(), rally{depth, 0}); err == nil {
				t.Fatal("no trap")
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		cost(2000)
		if small, large := cost(200), cost(2000); large > 20*small {
			t.Errorf("%s: %d bytes at a depth of 200, and %d at 2000", name, small, large)
		}
	}
}

func TestTrapOutlivesItsImage(t *testing.T) {
	img := compile(t, `(module (func $start unreachable) (start $start))`)
	_, err := img.Instantiate(t.Context(), nil)
	img.Close()
	wantTrap(t, err, pith.TrapUnreachable, "start")
}

func TestHostsOwnFaultsStillPanic(t *testing.T) {
	var null *int
	zero := 0
	for want, fault := range map[string]func(){
		"nil pointer":    func() { zero = *null },
		"divide by zero": func() { zero = 1 / zero },
	} {
		inst := instantiate(t, endless, endlessEnv(func(*pith.Caller) error { fault(); return nil }))
		func() {
			defer func() {
				if err, ok := recover().(runtime.Error); !ok || !strings.Contains(err.Error(), want) {
					t.Errorf("recovered %v, want %q", err, want)
				}
			}()
			must(inst.Call(t.Context(), "once"))
		}()
	}
}

func TestEqualTailsKeepTheirOwnTraps(t *testing.T) {
	const store = `(i32.store (local.get $p) (i32.const 1000))`
	inst := instantiate(t, `(module (memory 1) (global (export "g") (mut i32) (i32.const 0))
		(func (export "run") (param $p i32) (param $which i32)
			(if (local.get $which) (then `+store+`) (else `+store+`))
			(global.set 0 (local.get $p))))`, nil)
	var offsets [2]uint32
	for which := range offsets {
		trap, ok := errors.AsType[*pith.Trap](invoke(t.Context(), inst, "run", pith.I32(-1), pith.I32(int32(which))))
		if !ok {
			t.Fatal("no trap")
		}
		offsets[which] = trap.Frames()[0].Offset
	}
	if offsets[1] == 0 || offsets[1] >= offsets[0] {
		t.Errorf("the first store trapped at %#x, and the second at %#x", offsets[1], offsets[0])
	}
}
