package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// throwing has run call the host inside a try, and give back the value that it catches.
const throwing = `(module
	(import "env" "host" (func $host))
	(tag $oops (export "oops") (param i32))
	(tag $other)
	(global $saved (export "saved") (mut exnref) (ref.null exn))
	(func $raise (export "raise") (param i32) (throw $oops (local.get 0)))
	(func $bare (export "bare") (call $host))
	(func $run (export "run") (result i32)
		(block $caught (result i32)
			(try_table (catch $oops $caught) (call $host))
			(i32.const -1)))
	(func $picky (export "picky") (block $caught (try_table (catch $other $caught) (call $raise (i32.const 3)))))
	(func $legacy (export "legacy") try (call $raise (i32.const 4)) catch_all rethrow 0 end)
	(func $save (export "save")
		(global.set $saved (block $caught (result exnref)
			(try_table (catch_all_ref $caught) (call $raise (i32.const 5)))
			unreachable)))
	(func $again (export "again") (throw_ref (global.get $saved)))
	(func (export "forever") (loop $next (try_table (catch_all $next) (throw $other)))))`

func wantException(t *testing.T, err error, tag *pith.Tag, value int32, frames ...string) *pith.Exception {
	t.Helper()
	wantTrap(t, err, pith.TrapException, frames...)
	e, ok := errors.AsType[*pith.Exception](err)
	if !ok || e.Tag() != tag || e.Values()[0].I32() != value || !slices.Equal(names(e.Trace().Frames), frames) {
		t.Fatalf("got %v, want an exception with %d from %q", err, value, frames)
	}
	return e
}

// raiseSeven returns a host function that has its caller throw 7, and passes that on.
func raiseSeven() *pith.Func {
	return action(func(c *pith.Caller) error {
		return fmt.Errorf("calling back: %w", invoke(c.Context(), c.Instance(), "raise", pith.I32(7)))
	})
}

func TestAnExceptionKeepsTheStackOfItsFirstThrow(t *testing.T) {
	inst := instantiate(t, throwing, env{"host": raiseSeven()})
	ctx, tag := t.Context(), inst.Tag("oops")
	_ = wantException(t, invoke(ctx, inst, "picky"), tag, 3, "raise", "picky")
	_ = wantException(t, invoke(ctx, inst, "legacy"), tag, 4, "raise", "legacy")
	_ = wantException(t, invoke(ctx, inst, "bare"), tag, 7, "raise", "env.host", "bare")

	must(inst.Call(ctx, "save"))
	saved := must(must(inst.Global("saved").Get()).ExnRef())
	err := invoke(ctx, inst, "again")
	_ = wantException(t, err, tag, 5, "raise", "save")
	wantIs(t, err, saved)
	if errors.Is(invoke(ctx, inst, "raise", pith.I32(5)), saved) {
		t.Error("another exception with the same value counts as the saved one")
	}
}

func TestAnExceptionKeepsRecordedFrames(t *testing.T) {
	testenv.NeedRuntime(t)
	img := must(pith.Compile(t.Context(), must(wat.Assemble(throwing)), &pith.CompileOptions{CallStackFeatures: []string{"func-idx,values"}}))
	defer img.Close()
	inst := must(img.Instantiate(t.Context(), env{"host": raiseSeven()}.Imports()))
	defer inst.Close()
	_ = wantException(t, invoke(t.Context(), inst, "picky"), inst.Tag("oops"), 3, "raise", "picky")
	if err := invoke(t.Context(), inst, "raise", pith.I32(3)); !strings.Contains(err.Error(), "raise(3)") {
		t.Errorf("the argument of raise is missing from:\n%v", err)
	}
}

func TestTheStacksOfExceptionsCountAgainstTheHeapLimit(t *testing.T) {
	testenv.NeedRuntime(t)
	module := must(wat.Assemble(`(module
		(tag $oops)
		(table $kept 1000 exnref)
		(func $keep (export "keep") (param $depth i32) (param $n i32) (param $step i32) (local $i i32)
			(if (local.get $depth) (then
				(return (call $keep (i32.sub (local.get $depth) (i32.const 1)) (local.get $n) (local.get $step)))))
			(loop $more
				(table.set $kept (local.tee $i (i32.add (local.get $i) (local.get $step)))
					(block $caught (result exnref) (try_table (catch_all_ref $caught) (throw $oops)) (unreachable)))
				(br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))`))
	for _, frames := range []string{"native", "per-function"} {
		t.Run(frames, func(t *testing.T) {
			img := must(pith.Compile(t.Context(), module, &pith.CompileOptions{Frames: frames}))
			defer img.Close()
			inst := must(img.Instantiate(t.Context(), nil, pith.WithLimits(pith.Limits{HeapBytes: 1 << 20})))
			defer inst.Close()
			keep := func(step int32) error {
				return invoke(t.Context(), inst, "keep", pith.I32(500), pith.I32(900), pith.I32(step))
			}
			if err := keep(0); err != nil {
				t.Fatalf("keeping only the last: %v", err)
			}
			wantTrap(t, keep(1), pith.TrapOutOfMemory)
		})
	}
}

func TestTheStacksOfTheHostsExceptionsCountOnlyWhileAGuestKeepsThem(t *testing.T) {
	const module = `(module
		(import "env" "make" (func $make (result exnref)))
		(tag (export "oops"))
		(table $kept 1000 exnref)
		(func $keep (export "keep") (param $depth i32) (param $n i32) (param $step i32) (local $i i32)
			(if (local.get $depth) (then
				(return (call $keep (i32.sub (local.get $depth) (i32.const 1)) (local.get $n) (local.get $step)))))
			(if (i32.eqz (local.get $n)) (then (throw_ref (call $make))))
			(loop $more
				(table.set $kept (local.tee $i (i32.add (local.get $i) (local.get $step)))
					(block $caught (result exnref) (try_table (result exnref) (catch_all_ref $caught) (call $make))))
				(br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))`
	for _, how := range []string{"thrown", "returned"} {
		t.Run(how, func(t *testing.T) {
			var held []error // as if Go's collector never ran
			maker := pith.DynamicHostFunc(pith.FuncType{Results: []pith.ValueType{pith.TypeExnRef}}, func(c *pith.Caller, _ []pith.Value) ([]pith.Value, error) {
				e, err := pith.NewException(c.Instance().Tag("oops"))
				if held = append(held, e); err != nil {
					return nil, err
				} else if how == "thrown" {
					return nil, e
				}
				return []pith.Value{pith.ExnRef(e)}, nil
			})
			inst := instantiate(t, module, env{"make": maker}, pith.WithLimits(pith.Limits{HeapBytes: 1 << 20}))
			keep := func(n, step int32) error {
				return invoke(t.Context(), inst, "keep", pith.I32(500), pith.I32(n), pith.I32(step))
			}
			if err := keep(900, 0); err != nil {
				t.Fatalf("keeping only the last: %.200v", err)
			}
			for range 200 {
				held = append(held, keep(0, 0))
				if e, ok := errors.AsType[*pith.Exception](held[len(held)-1]); !ok || !e.Is(held[len(held)-2]) || len(e.Trace().Frames) != 502 {
					t.Fatalf("catching none: %.200v", held[len(held)-1])
				}
			}
			wantTrap(t, keep(900, 1), pith.TrapOutOfMemory)
		})
	}
}

func TestAGuestCatchesThroughAHostFunction(t *testing.T) {
	inst := instantiate(t, throwing, env{"host": raiseSeven()})
	if got := must(inst.Call(t.Context(), "run"))[0].I32(); got != 7 {
		t.Errorf("caught %d, want 7", got)
	}
}

func TestAHostFunctionThrows(t *testing.T) {
	var thrown *pith.Exception
	inst := instantiate(t, throwing, env{"host": action(func(c *pith.Caller) error {
		thrown = must(pith.NewException(c.Instance().Tag("oops"), pith.I32(9)))
		return thrown
	})})
	if got := must(inst.Call(t.Context(), "run"))[0].I32(); got != 9 {
		t.Errorf("caught %d, want 9", got)
	}
	err := invoke(t.Context(), inst, "bare")
	_ = wantException(t, err, inst.Tag("oops"), 9, "env.host", "bare")
	wantIs(t, err, thrown)
	if _, err := pith.NewException(inst.Tag("oops"), pith.I64(9)); err == nil {
		t.Error("an exception took a value of the wrong type")
	}
}

func TestOnlyExceptionsOfTheStoreAreCaught(t *testing.T) {
	failure := errors.New("not an exception")
	inst := instantiate(t, throwing, env{"host": action(func(*pith.Caller) error { return failure })})
	wantIs(t, invoke(t.Context(), inst, "run"), failure)

	foreign := instantiate(t, throwing, env{"host": raiseSeven()})
	inst = instantiate(t, throwing, env{"host": action(func(c *pith.Caller) error { return invoke(c.Context(), foreign, "bare") })})
	wantTrap(t, invoke(t.Context(), inst, "run"), pith.TrapException, "raise", "env.host", "bare", "env.host", "run")
}

func TestAnExceptionPrintsAndMarshalsLikeATrap(t *testing.T) {
	inst := instantiate(t, throwing, env{"host": raiseSeven()})
	err := invoke(t.Context(), inst, "picky")
	inst.Close()
	e := wantException(t, err, inst.Tag("oops"), 3, "raise", "picky")
	if text := err.Error(); !strings.HasPrefix(text, "wasm trap: uncaught exception: oops(3)\n") || text != e.Error() {
		t.Errorf("the trap prints as\n%s\nand its exception as\n%v", text, e)
	}
	for _, v := range []error{err, e} {
		var back pith.Trap
		if err := json.Unmarshal(must(json.Marshal(v)), &back); err != nil || back.Kind != pith.TrapException || back.Error() != e.Error() {
			t.Errorf("%T came back from JSON as %v, with error %v", v, &back, err)
		}
	}
}

func TestALoopOfThrowsCanBeStopped(t *testing.T) {
	inst := instantiate(t, throwing, env{"host": raiseSeven()}, pith.WithLimits(pith.Limits{HeapBytes: 1 << 20}))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantTrap(t, invoke(ctx, inst, "forever"), pith.TrapInterrupted)
}

func TestAnExceptionCarriesEveryKindOfValue(t *testing.T) {
	const types = "i32 v128 externref f64 funcref i64 anyref f32"
	store := newStore(t, pith.Limits{})
	values := []pith.Value{
		pith.I32(-1), pith.V128([16]byte{1, 15: 2}), pith.ExternRef("text"), pith.F64(0.5),
		pith.FuncRef(nil), pith.I64(-1 << 40), pith.AnyRef(pith.I31(-3)), pith.F32(1.5),
	}
	var params []pith.ValueType
	for _, v := range values {
		params = append(params, v.Type())
	}
	tag := must(store.NewTag(pith.TagType{Params: params}))
	inst := instantiate(t, `(module
		(import "env" "tag" (tag $tag (param `+types+`)))
		(func (export "anew") (param exnref)
			(throw $tag (block $caught (result `+types+`)
				(try_table (catch $tag $caught) (throw_ref (local.get 0)))
				unreachable))))`, env{"tag": tag}, pith.WithStore(store))
	err := invoke(t.Context(), inst, "anew", pith.ExnRef(must(pith.NewException(tag, values...))))
	if e, ok := errors.AsType[*pith.Exception](err); !ok || !slices.Equal(e.Values(), values) {
		t.Errorf("got %v, want an exception with %v", err, values)
	}
}

func BenchmarkThrow(b *testing.B) {
	inst := instantiate(b, `(module
		(tag $oops (param i32))
		(func $raise (param i32) (throw $oops (local.get 0)))
		(func (export "run") (param $n i32)
			(loop $next
				(block $caught (result i32) (try_table (catch $oops $caught) (call $raise (local.get $n))) unreachable)
				(br_if $next (local.tee $n (i32.sub (i32.const 1)))))))`, nil)
	b.ResetTimer()
	must(inst.Call(b.Context(), "run", pith.I32(int32(b.N))))
}

// The error of a call is put together after the store has been unlocked, and perhaps freed.
func TestAnExceptionOutlivesTheStoreThatItEnds(t *testing.T) {
	const module = `(module
		(import "env" "note" (func $note (result externref)))
		(type $pair (struct (field i32) (field i32)))
		(tag $oops (param i32 externref anyref anyref funcref))
		(func $raise (export "raise")
			(throw $oops (i32.const 7) (call $note) (struct.new_default $pair) (ref.i31 (i32.const -2)) (ref.func $raise)))
		%s)`
	imports := env{"note": pith.DynamicHostFunc(pith.FuncType{Results: []pith.ValueType{pith.TypeExternRef}},
		func(*pith.Caller, []pith.Value) ([]pith.Value, error) {
			return []pith.Value{pith.ExternRef("note")}, nil
		})}
	check := func(t *testing.T, err error) {
		t.Helper()
		e, ok := errors.AsType[*pith.Exception](err)
		if !ok {
			t.Fatalf("got %v, want an exception", err)
		}
		v := e.Values()
		pair, _ := v[2].AnyRef().(*pith.Object)
		if v[0].I32() != 7 || v[1].ExternRef() != "note" || pair == nil || pair.Len() != 2 || v[3].AnyRef() != pith.I31(-2) || v[4].FuncRef() == nil {
			t.Errorf("got the values %v", v)
		}
	}
	t.Run("start function", func(t *testing.T) {
		_, err := compile(t, fmt.Sprintf(module, "(start $raise)")).Instantiate(t.Context(), imports.Imports())
		check(t, err)
	})
	t.Run("bound function", func(t *testing.T) {
		img := compile(t, fmt.Sprintf(module, ""))
		for range 100 {
			inst := must(img.Instantiate(t.Context(), imports.Imports()))
			raise := must(pith.Bind[none, none](inst.Func("raise")))
			_, err := raise(t.Context(), none{})
			go inst.Close()
			for !errors.Is(err, pith.ErrClosed) {
				check(t, err)
				_, err = raise(t.Context(), none{})
			}
		}
	})
}
