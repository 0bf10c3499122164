package runtime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/pithwasm/pith"
)

const (
	numbers = "i32 i64 f32 f64"
	allText = numbers + " v128 funcref externref"
)

// relay is a module whose export passes its arguments to an import, and returns its results.
func relay(types string) string {
	var gets string
	for i := range strings.Fields(types) {
		gets += fmt.Sprintf("(local.get %d)", i)
	}
	return fmt.Sprintf(`(module
		(import "env" "f" (func $f (param %[1]s) (result %[1]s)))
		(export "host" (func $f))
		(func (export "relay") (param %[1]s) (result %[1]s) (call $f %[2]s)))`, types, gets)
}

func TestEveryTypeOfValueCrossesUnchanged(t *testing.T) {
	types := []pith.ValueType{
		pith.TypeI32, pith.TypeI64, pith.TypeF32, pith.TypeF64, pith.TypeV128, pith.TypeFuncRef, pith.TypeExternRef,
	}
	var seen []pith.Value
	inst := instantiate(t, relay(allText), env{"f": pith.DynamicHostFunc(pith.FuncType{Params: types, Results: types},
		func(_ *pith.Caller, args []pith.Value) ([]pith.Value, error) {
			seen = args
			return args, nil
		})})
	args := []pith.Value{
		pith.I32(-2), pith.I64(math.MinInt64),
		pith.F32(math.Float32frombits(0xffa00001)), pith.F64(math.Float64frombits(0x7ff0000000000001)), // signalling NaNs
		pith.V128([16]byte{0: 1, 7: 2, 8: 3, 15: 4}), pith.FuncRef(inst.Func("relay")), pith.ExternRef(t),
	}
	for range 2 {
		for _, export := range []string{"relay", "host"} {
			results := must(inst.Call(t.Context(), export, args...))
			for i := range args {
				if results[i] != args[i] || seen[i] != args[i] {
					t.Errorf("%s: %#v reached the host as %#v and came back as %#v", export, args[i], seen[i], results[i])
				}
			}
		}
		args[5], args[6] = pith.FuncRef(nil), pith.ExternRef(nil)
	}
}

type (
	handle uint32
	mixed  struct {
		A handle
		B int64
		C float32
		D float64
	}
)

func TestTypedCallsDoNotAllocate(t *testing.T) {
	inst := instantiate(t, relay(numbers), env{"f": pith.HostFunc(func(_ *pith.Caller, m mixed) (mixed, error) {
		return mixed{m.A + 1, m.B + 1, m.C + 1, m.D + 1}, nil
	})})
	f := must(pith.Bind[mixed, mixed](inst.Func("relay")))
	allocs := testing.AllocsPerRun(100, func() {
		if got, want := must(f(t.Context(), mixed{1 << 31, -1 << 40, 0.5, -3})), (mixed{1<<31 + 1, -1<<40 + 1, 1.5, -2}); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations for each call", allocs)
	}
}

func TestMisuseIsExplained(t *testing.T) {
	ctx := t.Context()
	i32 := []pith.ValueType{pith.TypeI32}
	inst := instantiate(t, relay("i32"), env{"f": pith.DynamicHostFunc(pith.FuncType{Params: i32, Results: i32},
		func(*pith.Caller, []pith.Value) ([]pith.Value, error) { return []pith.Value{pith.F32(1)}, nil })})
	other := instantiate(t, `(module (func (export "f") (param funcref)))`, nil)
	_, wrongType := pith.Bind[int64, int32](inst.Func("relay"))
	_, noNumber := pith.Bind[struct{ S string }, int32](inst.Func("relay"))
	_, missing := pith.Bind[none, none](inst.Func("absent"))
	for want, err := range map[string]error{
		`no function named "absent"`:         invoke(ctx, inst, "absent"),
		"got 0 arguments, need 1: (i32)":     invoke(ctx, inst, "relay"),
		"argument 1: got i64, need i32":      invoke(ctx, inst, "relay", pith.I64(1)),
		"argument 1: got no value, need i32": invoke(ctx, inst, "relay", pith.Value{}),
		"result 1: got f32, need i32":        invoke(ctx, inst, "relay", pith.I32(1)),
		"belongs to another store":           invoke(ctx, other, "f", pith.FuncRef(inst.Func("relay"))),
		"as a func(i64) -> (i32)":            wrongType,
		"string is no WebAssembly number":    noNumber,
		"no such function":                   missing,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHostFunctionOutsideAnyInstance(t *testing.T) {
	newStore(t, pith.Limits{})
	f := pith.HostFunc(func(c *pith.Caller, n int32) (int32, error) {
		if c.Instance() != nil || c.Memory().Size() != 0 {
			return 0, errors.New("a caller from nowhere")
		}
		return -n, nil
	})
	if got := must(f.Call(t.Context(), pith.I32(4))); got[0].I32() != -4 {
		t.Errorf("got %v", got)
	}
}

func TestCallerIsTheInstanceThatCalled(t *testing.T) {
	type key struct{}
	var log []string
	e := env{"f": action(func(c *pith.Caller) error {
		name, _ := pith.State[string](c.Instance())
		log = append(log, fmt.Sprint(name, " ", c.Memory().Size()/pith.PageSize, " ", c.Context().Value(key{})))
		return nil
	})}
	const text = `(module (import "env" "f" (func $f)) (export "f" (func $f)) (memory %d) (func (export "call") (call $f)))`
	store := pith.WithStore(newStore(t, pith.Limits{}))
	a := instantiate(t, fmt.Sprintf(text, 1), e, store, pith.WithState("a"), pith.WithState(1))
	b := instantiate(t, fmt.Sprintf(text, 2), env{"f": a.Func("f")}, store, pith.WithState("old"), pith.WithState("b"))
	ctx := context.WithValue(t.Context(), key{}, "value")
	must(a.Call(ctx, "call"))
	must(b.Call(ctx, "call"))
	must(b.Call(ctx, "f"))
	if want := []string{"a 1 value", "b 2 value", "a 1 value"}; !reflect.DeepEqual(log, want) {
		t.Errorf("got %q, want %q", log, want)
	}
	if _, ok := pith.State[fmt.Stringer](a); ok {
		t.Error("found state of a type that was not attached")
	}
}

// pingPong calls the host, which is to call it back, until n is zero. Then it divides by d.
const pingPong = `(module
	(import "env" "pong" (func $pong (param i32 i32) (result i32)))
	(func $ping (export "ping") (param $n i32) (param $d i32) (result i32)
		(if (result i32) (local.get $n)
			(then (i32.add (local.get $n) (call $pong (i32.sub (local.get $n) (i32.const 1)) (local.get $d))))
			(else (i32.div_u (i32.const 0) (local.get $d))))))`

type (
	rally  struct{ N, D int32 }
	player = func(context.Context, rally) (int32, error)
)

// newRally instantiates pingPong with a host function that calls back through around.
func newRally(t testing.TB, around func(rally, func() (int32, error)) (int32, error), options ...pith.InstanceOption) player {
	var ping player
	inst := instantiate(t, pingPong, env{"pong": pith.HostFunc(func(c *pith.Caller, r rally) (int32, error) {
		return around(r, func() (int32, error) { return ping(c.Context(), r) })
	})}, options...)
	ping = must(pith.Bind[rally, int32](inst.Func("ping")))
	return ping
}

func plainly(_ rally, call func() (int32, error)) (int32, error) { return call() }

func TestGoStackMovesUnderTheGuest(t *testing.T) {
	ping := newRally(t, func(r rally, call func() (int32, error)) (int32, error) {
		if r.N%250 == 0 {
			defer runtime.GC() // shrinks the stack on the way out
		}
		return call()
	})
	if got := must(ping(t.Context(), rally{1000, 1})); got != 500500 {
		t.Errorf("got %d", got)
	}
}

func TestPanicAndGoexitLeaveTheStoreSound(t *testing.T) {
	var atBottom func()
	ping := newRally(t, func(r rally, call func() (int32, error)) (n int32, err error) {
		switch r.N {
		case 0:
			atBottom()
		case 5:
			defer func() {
				if recover() != nil {
					n = 1000
				}
			}()
		}
		return call()
	})

	atBottom = func() { panic("boom") }
	func() {
		defer func() {
			if r := recover(); r != "boom" {
				t.Errorf("recovered %v", r)
			}
		}()
		must(ping(t.Context(), rally{3, 1}))
	}()
	if got := must(ping(t.Context(), rally{7, 1})); got != 7+6+1000 {
		t.Errorf("a panic that a host function recovered gave %d", got)
	}

	atBottom = runtime.Goexit
	done := make(chan none)
	go func() {
		defer close(done)
		must(ping(t.Context(), rally{7, 1}))
		t.Error("the call returned")
	}()
	<-done

	atBottom = func() {}
	if got := must(ping(t.Context(), rally{7, 1})); got != 28 {
		t.Errorf("afterwards got %d", got)
	}
}

func TestExternRefsAreReleasedOnlyWhenUnreachable(t *testing.T) {
	inst := instantiate(t, `(module
		(global $g (export "g") (mut externref) (ref.null extern))
		(table $t (export "t") 1 externref)
		(func (export "keep") (param externref externref)
			(global.set $g (local.get 0))
			(table.set $t (i32.const 0) (local.get 1)))
		(func (export "drop") (param externref)))`, nil)
	must(inst.Call(t.Context(), "keep", pith.ExternRef("global"), pith.ExternRef("table")))
	var first weak.Pointer[[64]byte]
	for i := range 1000 {
		garbage := new([64]byte)
		if i == 0 {
			first = weak.Make(garbage)
		}
		must(inst.Call(t.Context(), "drop", pith.ExternRef(garbage)))
	}
	if runtime.GC(); first.Value() != nil {
		t.Error("a value that no guest holds is still alive")
	}
	if g, e := must(inst.Global("g").Get()).ExternRef(), must(inst.Table("t").Get(0)).ExternRef(); g != "global" || e != "table" {
		t.Errorf("the kept values are now %v and %v", g, e)
	}
}
