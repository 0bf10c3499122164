package scenario

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

func TestValuesOfEveryType(t *testing.T) {
	type count uint32
	h := newHost(t, nil)
	h.define(func(_ context.Context, a count, b int64, c float32, d float64, e uintptr) (uintptr, float64, float32, int64, int32) {
		return e + 1, d + 1, c + 1, b + 1, -int32(a)
	})
	m := h.guest("", `(import "env" "f" (func $f (param i32 i64 f32 f64 externref) (result externref f64 f32 i64 i32)))
		(func (export "f") (param i32 i64 f32 f64 externref) (result externref f64 f32 i64 i32)
			(call $f (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4)))
		(func (export "null") (param externref) (result i32) (ref.is_null (local.get 0)))
		(func (export "vector") (param i32 v128) (result v128) (i64x2.add (local.get 1) (v128.const i64x2 1 2)))
		(elem declare func $seven) (table 1 funcref) (func $seven (result i32) (i32.const 7))
		(func (export "ref") (result funcref) (ref.func $seven))
		(func (export "use") (param funcref) (result i32) (table.set (i32.const 0) (local.get 0)) (call_indirect (result i32) (i32.const 0)))`)
	r := h.call(m, "f", 1, api.EncodeI64(-5), api.EncodeF32(1.5), api.EncodeF64(2.5), 99)
	equal(t, all(r[0], api.DecodeF64(r[1]), api.DecodeF32(r[2]), int64(r[3]), api.DecodeI32(r[4])), "[100 3.5 2.5 -4 -1]")
	equal(t, all(h.call(m, "null", 0), h.call(m, "null", 8), h.call(m, "vector", 0, 10, 20)), "[[1] [0] [11 22]]")
	equal(t, api.DecodeI32(h.call(m, "use", h.call(m, "ref")...)[0]), 7)
	startsWith(t, h.fail(m, "null"), "expected 1 params, but passed 0")
	startsWith(t, m.ExportedFunction("f").CallWithStack(h.ctx, nil), "need 5 params, but stack size is 0")
}

func TestTraps(t *testing.T) {
	h := newHost(t, nil)
	for body, want := range map[string]string{
		"unreachable":                                              "wasm error: unreachable\nwasm stack trace:\n",
		"(drop (i32.load (i32.const -1)))":                         "wasm error: out of bounds memory access\n",
		"(drop (i32.div_u (i32.const 1) (i32.const 0)))":           "wasm error: integer divide by zero\n",
		"(drop (i32.div_s (i32.const 0x80000000) (i32.const -1)))": "wasm error: integer overflow\n",
		"(drop (i32.trunc_f32_s (f32.const nan)))":                 "wasm error: invalid conversion to integer\n",
		"(call_indirect (i32.const 1))":                            "wasm error: invalid table access\n",
		"(call_indirect (i32.const 9))":                            "wasm error: invalid table access\n",
		"(drop (call_indirect (result i32) (i32.const 0)))":        "wasm error: indirect call type mismatch\n",
		"(call $culprit)":                                          "stack overflow",
	} {
		m := h.guest("", `(memory 1) (table 2 funcref) (elem (i32.const 0) $culprit) (func $culprit (export "f") `+body+`) (func (export "g"))`)
		err := h.fail(m, "f")
		startsWith(t, err, want)
		equal(t, strings.Contains(err.Error(), "culprit") || want == "stack overflow", true)
		equal(t, h.fail(m, "g"), nil)
	}
}

func TestHalfAMillionFrames(t *testing.T) {
	h := newHost(t, nil)
	m := h.guest("", `(func $f (export "f") (param i32) (result i32)
		(if (result i32) (local.get 0) (then (i32.xor (call $f (i32.sub (local.get 0) (i32.const 1))) (local.get 0))) (else (i32.const 0))))`)
	equal(t, h.call(m, "f", 500_000), "[500000]")
}

const callsHost = `(import "env" "f" (func $f)) (memory (export "memory") 1)
	(func (export "f") (call $f)) (func (export "trap") unreachable) (func (export "seven") (result i32) (i32.const 7))
	(func (export "spin") (loop (br 0)))`

func TestAHostFunctionPanics(t *testing.T) {
	h := newHost(t, nil)
	var do func(context.Context, api.Module)
	h.define(func(ctx context.Context, m api.Module) { do(ctx, m) })
	m := h.guest("", callsHost)
	failWith := func(value func() any) error {
		do = func(context.Context, api.Module) { panic(value()) }
		return h.fail(m, "f")
	}
	startsWith(t, failWith(func() any { return "text" }), "text (recovered by wazero)\nwasm stack trace:\n")
	equal(t, errors.Is(failWith(func() any { return io.EOF }), io.EOF), true)
	startsWith(t, failWith(func() any { return context.Canceled }), "context canceled (recovered by wazero)")
	startsWith(t, failWith(func() any { return h.fail(m, "trap") }), "wasm error: unreachable\n")
	var missing *int
	equal(t, strings.Contains(failWith(func() any { return *missing }).Error(), "Go runtime stack trace:"), true)
	exit := sys.NewExitError(3)
	equal(t, failWith(func() any { return exit }) == error(exit), true) //nolint:errorlint // Hosts test for it in this way.
	equal(t, all(m.IsClosed(), h.call(m, "seven")), "[false [7]]")

	do = func(ctx context.Context, m api.Module) { equal(t, m.CloseWithExitCode(ctx, 9), nil) }
	equal(t, all(h.fail(m, "f"), m.IsClosed()), "[module closed with exit_code(9) true]")
	equal(t, h.fail(m, "seven"), "module closed with exit_code(9)")
}

func TestContextsDoNotStopAGuestByDefault(t *testing.T) {
	type key struct{}
	h := newHost(t, nil)
	var seen []any
	var m api.Module
	h.define(func(ctx context.Context, caller api.Module) {
		seen = append(seen, ctx.Value(key{}), ctx.Err(), caller == m)
	})
	m = h.guest("", callsHost)
	ctx, cancel := context.WithCancel(context.WithValue(h.ctx, key{}, "value"))
	cancel()
	h.ctx = ctx
	equal(t, all(h.fail(m, "f"), seen), "[<nil> [value context canceled true]]")
}

func TestClosingWhenAContextEnds(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	h.define(func() {})
	timed, stop := context.WithTimeout(h.ctx, 20*time.Millisecond)
	defer stop()
	cancelled, cancel := context.WithCancel(h.ctx)
	cancel()
	for ctx, code := range map[context.Context]uint32{timed: sys.ExitCodeDeadlineExceeded, cancelled: sys.ExitCodeContextCanceled} {
		m := h.guest("", callsHost)
		_, err := m.ExportedFunction("spin").Call(ctx)
		equal(t, all(err, errors.Is(err, ctx.Err()), m.IsClosed()), all(sys.NewExitError(code), true, true))
	}

	m := h.guest("", callsHost)
	time.AfterFunc(10*time.Millisecond, func() { _ = m.CloseWithExitCode(h.ctx, 4) })
	equal(t, h.fail(m, "spin"), "module closed with exit_code(4)")
}

func TestAContextDoesNotEndInstantiating(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	code := must(h.CompileModule(h.ctx, module("(memory 1)")))
	ctx, cancel := context.WithCancel(h.ctx)
	cancel()
	equal(t, must(h.InstantiateModule(ctx, code, wazero.NewModuleConfig())).IsClosed(), false)
}

func TestStoppingACallOfLinkedModules(t *testing.T) {
	type key struct{}
	const lib = `(import "env" "f" (func $f)) (memory (export "memory") 1) (func (export "spin") (call $f) (loop (br 0)))`
	for _, app := range []string{
		`(import "lib" "spin" (func $spin)) (func (export "f") (call $spin))`,
		`(import "env" "f" (func $f)) (import "lib" "memory" (memory 1)) (func (export "f") (call $f) (loop (br 0)))`,
	} {
		for _, code := range []uint32{3, sys.ExitCodeContextCanceled} {
			h := newHost(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
			ctx, cancel := context.WithCancel(context.WithValue(h.ctx, key{}, 1))
			var m api.Module
			stop := cancel
			if code != sys.ExitCodeContextCanceled {
				stop = func() { _ = m.CloseWithExitCode(h.ctx, code) }
			}
			h.define(func(given context.Context) {
				equal(t, given == ctx, true)
				time.AfterFunc(5*time.Millisecond, stop)
			})
			h.guest("lib", lib)
			m = h.guest("", app)
			_, err := m.ExportedFunction("f").Call(ctx)
			equal(t, all(err, m.IsClosed()), all(sys.NewExitError(code), true))
			cancel()
		}
	}
}

func TestAnExitLeavesLinkedModulesRunning(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	lib := h.guest("lib", `(memory (export "memory") 1) (func (export "seven") (result i32) (i32.const 7))`)
	app := h.guest("", `(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32))) (import "lib" "memory" (memory 1))
		(func (export "f") (call $exit (i32.const 2)))`)
	equal(t, all(h.fail(app, "f"), h.call(lib, "seven")), "[module closed with exit_code(2) [7]]")
}

func TestOtherGoroutinesCallBack(t *testing.T) {
	h := newHost(t, nil)
	var got [][]uint64
	h.define(func(_ context.Context, m api.Module) {
		next, stop := iter.Pull(func(yield func([]uint64) bool) { yield(h.call(m, "seven")) })
		defer stop()
		first, _ := next()
		second := make(chan []uint64)
		go func() { second <- h.call(m, "seven") }()
		got = append(got, first, <-second)
	})
	h.call(h.guest("", callsHost), "f")
	equal(t, got, "[[7] [7]]")
}

func TestGoroutinesShareAModule(t *testing.T) {
	h := newHost(t, nil)
	h.define(func(x uint64) uint64 { return x + 1 })
	m := h.guest("", `(import "env" "f" (func $f (param i64) (result i64))) (func (export "f") (param i64) (result i64) (call $f (local.get 0)))`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			f, stack := m.ExportedFunction("f"), []uint64{0}
			for range 2000 {
				equal(t, f.CallWithStack(h.ctx, stack), nil)
			}
			equal(t, stack, "[2000]")
		})
	}
	group.Wait()
}

func TestGlobals(t *testing.T) {
	h := newHost(t, nil)
	m := h.guest("", `(global (export "fixed") i32 (i32.const -1)) (global (export "g") (mut f64) (f64.const 1.5))
		(func (export "get") (result f64) (global.get 1))`)
	_, mutable := m.ExportedGlobal("fixed").(api.MutableGlobal)
	equal(t, all(mutable, m.ExportedGlobal("fixed").Get(), m.ExportedGlobal("g"), m.ExportedGlobal("get")), all(false, uint64(math.MaxUint32), "global(1.500000)", nil))
	g := m.ExportedGlobal("g").(api.MutableGlobal)
	g.Set(api.EncodeF64(4))
	equal(t, api.DecodeF64(h.call(m, "get")[0]), 4)
	equal(t, all(m.Close(h.ctx), api.DecodeF64(g.Get()), g.Type()), all(nil, 4, api.ValueTypeF64))
}
