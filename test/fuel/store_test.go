package fuel

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/test/setup"
)

// Its "count" costs countCost.
var counting = assemble(`(module (import "env" "host" (func $host))
	(func (export "count") (local i32) (loop (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 100)))))
	(func (export "host") (call $host) (drop (i32.const 1)))
	(func (export "spin") (loop (br 0)))
	(func $recurse (export "recurse") (call $recurse) (call $recurse)))`)

const countCost = 1 + 100*7

func TestAStoreKeepsAnyAmountFromCallToCall(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		inst := k.instantiate(t, counting, idleHost)
		if _, err := inst.Call(t.Context(), "count"); trapKind(err) != pith.TrapOutOfFuel {
			t.Fatalf("a new store gave %v", err)
		}
		for _, fuel := range []uint64{3 * countCost, math.MaxInt64, math.MaxUint64} {
			must(spend(t, inst, fuel, "count"))
			must(inst.Call(t.Context(), "count"))
			if left := must(inst.Store().Fuel()); left != fuel-2*countCost {
				t.Errorf("%d is left of %d", left, fuel)
			}
		}
		inst.Close()
		_, err := inst.Store().Fuel()
		if setErr := inst.Store().SetFuel(1); !errors.Is(err, pith.ErrClosed) || !errors.Is(setErr, pith.ErrClosed) {
			t.Errorf("a closed store gave %v and %v", err, setErr)
		}
	})
}

func TestAHostFunctionReadsSetsAndSpendsFuel(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		var host func(*pith.Caller) error
		inst := k.instantiate(t, counting, setup.Env{"host": action(func(c *pith.Caller) error { return host(c) })})
		store := inst.Store()
		host = func(*pith.Caller) error { return store.SetFuel(must(store.Fuel()) - 1000) }
		if used, err := spend(t, inst, ample, "host"); used != 1003 || err != nil {
			t.Errorf("with a charge: used %d, error %v", used, err)
		}
		host = func(*pith.Caller) error { return store.SetFuel(2) }
		if used, err := spend(t, inst, 2, "host"); used != 1 || err != nil {
			t.Errorf("with a refill: used %d, error %v", used, err)
		}
		host = func(*pith.Caller) error { return store.SetFuel(0) }
		if _, err := spend(t, inst, ample, "host"); trapKind(err) != pith.TrapOutOfFuel {
			t.Errorf("with all taken: %v", err)
		}
		host = func(c *pith.Caller) error {
			_, err := inst.Call(c.Context(), "count")
			return err
		}
		wantCost(t, inst, 3+countCost, "host")
		host = func(c *pith.Caller) error {
			if _, err := inst.Call(c.Context(), "spin"); trapKind(err) != pith.TrapOutOfFuel {
				t.Errorf("the inner call gave %v", err)
			}
			return store.SetFuel(10)
		}
		if used, err := spend(t, inst, 100, "host"); used != 91 || err != nil {
			t.Errorf("after an inner call ran out: used %d, error %v", used, err)
		}
	})
}

func TestAStartFunctionPays(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		img := k.compile(t, assemble(`(module (memory 1) (data (i32.const 0) "free") (start 0) (func (drop (i32.const 1))))`))
		if _, err := img.Instantiate(t.Context(), nil, pith.WithFuel(1)); trapKind(err) != pith.TrapOutOfFuel {
			t.Errorf("with too little: %v", err)
		}
		inst := must(img.Instantiate(t.Context(), nil, pith.WithFuel(10)))
		defer inst.Close()
		if left := must(inst.Store().Fuel()); left != 8 {
			t.Errorf("%d is left", left)
		}
	})
}

func TestATimeoutStopsAGuestThatHasFuel(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		inst := k.instantiate(t, counting, idleHost, pith.WithFuel(math.MaxUint64))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := inst.Call(ctx, "spin")
		if used := math.MaxUint64 - must(inst.Store().Fuel()); !errors.Is(err, context.DeadlineExceeded) || used > ample {
			t.Errorf("used %d with error %v", used, err)
		}
	})
}

func TestAStackOverflowPays(t *testing.T) {
	inEachKind(t, func(t *testing.T, k kind) {
		inst := k.instantiate(t, counting, idleHost)
		used, err := spend(t, inst, ample, "recurse")
		if trapKind(err) != pith.TrapStackOverflow || used < 10_000 || used > 1_000_000 {
			t.Errorf("used %d with error %v", used, err)
		}
		wantCost(t, inst, countCost, "count")
	})
}

func TestFuelIsNeverIgnoredInSilence(t *testing.T) {
	img := kind{}.compile(t, assemble(`(module)`))
	if _, err := img.Instantiate(t.Context(), nil, pith.WithFuel(1)); !errors.Is(err, pith.ErrUnmetered) {
		t.Errorf("with the instance: %v", err)
	}
	inst := must(img.Instantiate(t.Context(), nil))
	defer inst.Close()
	if err := inst.Store().SetFuel(1); !errors.Is(err, pith.ErrUnmetered) {
		t.Errorf("after the instance: %v", err)
	}
	store := pith.NewStore(pith.Limits{})
	defer store.Close()
	if err := store.SetFuel(1); err != nil {
		t.Fatal(err)
	}
	if _, err := img.Instantiate(t.Context(), nil, pith.WithStore(store)); !errors.Is(err, pith.ErrUnmetered) {
		t.Errorf("before the instance: %v", err)
	}
}

// Each export of the library does some work of its own, and calls its argument once.
var library = assemble(`(module (type $v (func)) (type $k (cont $v)) (tag $e (export "e")) (tag $yield (export "yield"))
	(func $work (local i32) (loop (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 200_000)))))
	(func (export "call") (param (ref $v)) (call $work) (call_ref $v (local.get 0)) (call $work))
	(func (export "tail") (param (ref $v)) (call $work) (return_call_ref $v (local.get 0)))
	(func (export "throw") (param (ref $v)) (call_ref $v (local.get 0)) (call $work) (throw $e))
	(func (export "suspend") (param (ref $v)) (call $work) (suspend $yield) (call_ref $v (local.get 0)))
	(func (export "resume") (param (ref $v)) (call $work) (resume $k (cont.new $k (local.get 0))) (call $work))
	(func (export "trap") (param (ref $v)) (call_ref $v (local.get 0)) (call $work) (unreachable)))`)

var application = assemble(`(module (type $v (func)) (type $k (cont $v)) (type $p (func (param (ref $v)))) (type $kp (cont $p))
	(import "env" "e" (tag $e)) (import "env" "yield" (tag $yield))
	(import "env" "call" (func $call (type $p))) (import "env" "tail" (func $tail (type $p))) (import "env" "throw" (func $throw (type $p)))
	(import "env" "suspend" (func $suspend (type $p))) (import "env" "resume" (func $resume (type $p))) (import "env" "trap" (func $trap (type $p)))
	(elem declare func $back $suspend)
	(func $back (drop (i32.const 1)))
	(func (export "call") (call $call (ref.func $back)) (call $back))
	(func (export "tail") (return_call $tail (ref.func $back)))
	(func (export "throw") (block (try_table (catch $e 0) (call $throw (ref.func $back)))) (call $back))
	(func (export "suspend")
		(resume $k (block (result (ref $k)) (resume $kp (on $yield 0) (ref.func $back) (cont.new $kp (ref.func $suspend))) (unreachable))))
	(func (export "resume") (call $resume (ref.func $back)) (call $back))
	(func (export "trap") (call $trap (ref.func $back))))`)

var libraryCalls = []string{"call", "tail", "throw", "suspend", "resume", "trap"}

func link(t *testing.T, libKind, appKind kind, libModule, appModule []byte) (lib, app *pith.Instance) {
	t.Helper()
	store := pith.NewStore(pith.Limits{})
	t.Cleanup(func() { store.Close() })
	lib, env := libKind.instantiate(t, libModule, nil, pith.WithStore(store), pith.AllowUnmetered()), setup.Env{}
	for _, name := range append([]string{"e", "yield"}, libraryCalls...) {
		env[name] = lib.Export(name)
	}
	return lib, appKind.instantiate(t, appModule, env, pith.WithStore(store))
}

func TestInstancesOfAnyKindsShareTheStoresFuel(t *testing.T) {
	libCosts, appCosts := map[string]uint64{}, map[string]uint64{}
	for _, name := range libraryCalls {
		lib, app := link(t, kind{}, kind{}, must(Counted(library)), must(Counted(application)))
		_, _ = app.Call(t.Context(), name) // One traps.
		libCosts[name], appCosts[name] = uint64(must(lib.Global(Spent).Get()).I64()), uint64(must(app.Global(Spent).Get()).I64())
	}
	inEachKind(t, func(t *testing.T, appKind kind) {
		for _, libKind := range kinds() {
			for _, libKind.Fuel = range []bool{false, true} {
				_, app := link(t, libKind, appKind, library, application)
				for _, name := range libraryCalls {
					want := appCosts[name]
					if libKind.Fuel {
						want += libCosts[name]
					}
					if name != "trap" {
						wantCost(t, app, want, name)
					} else if used, err := spend(t, app, ample, name); used != want || trapKind(err) != pith.TrapUnreachable {
						t.Errorf("a trap in %v with fuel %v used %d with error %v, want %d", libKind, libKind.Fuel, used, err, want)
					}
				}
				app.Store().Close()
			}
		}
	})
}
