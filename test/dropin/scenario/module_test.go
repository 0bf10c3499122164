package scenario

import (
	"context"
	"sync"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

func TestDefinitions(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithCustomSections(true))
	code := must(h.CompileModule(h.ctx, module(`$m (@custom "note" "text")
		(import "a" "f" (func $imported (param i64))) (import "a" "memory" (memory 1 2)) (export "memory" (memory 0))
		(func $named (export "one") (export "two") (param $x i32) (result f32) (f32.const 0)) (func (export "nameless") (param i32))`)))
	describe := func(d api.FunctionDefinition) []any {
		return all(d.Index(), d.Name(), d.DebugName(), all(d.Import()), d.ExportNames(), d.ParamTypes(), d.ParamNames(), d.ResultTypes(), d.GoFunction() != nil)
	}
	equal(t, describe(code.ImportedFunctions()[0]), "[0 imported m.imported [a f true] [] [126] [] [] false]")
	equal(t, describe(code.ExportedFunctions()["two"]), "[1 named m.named [  false] [one two] [127] [x] [125] false]")
	equal(t, describe(code.ExportedFunctions()["nameless"]), "[2  m.$2 [  false] [nameless] [127] [] [] false]")
	memory := code.ImportedMemories()[0]
	equal(t, all(code.Name(), memory.Min(), all(memory.Max()), all(memory.Import()), len(code.ExportedMemories())), "[m 1 [2 true] [a memory true] 1]")
	equal(t, all(len(code.CustomSections()), code.CustomSections()[0].Name(), string(code.CustomSections()[0].Data())), "[1 note text]")

	env := must(h.NewHostModuleBuilder("env").NewFunctionBuilder().WithFunc(func() {}).Export("f").
		NewFunctionBuilder().WithFunc(func(int32) {}).WithName("inner").WithParameterNames("n").Export("f").Instantiate(h.ctx))
	equal(t, describe(env.ExportedFunctionDefinitions()["f"]), "[0 inner env.inner [  false] [f] [127] [n] [] true]")
	equal(t, all(env, isNil(env.Memory()), panicOf(func() { env.ExportedFunction("f") }) != nil), "[Module[env] true true]")
}

func TestWhatCannotBeInstantiated(t *testing.T) {
	h := newHost(t, nil)
	h.define(func(int32) {})
	h.guest("taken", "")
	for fields, want := range map[string]string{
		`(import "no" "f" (func))`:                "module[no] not instantiated",
		`(import "env" "g" (func))`:               `"g" is not exported in module "env"`,
		`(import "env" "f" (func (param i64)))`:   "import func[env.f]: signature mismatch: i64_v != i32_v",
		`(import "env" "f" (memory 1))`:           `export "f" in module "env" is a func, not a memory`,
		`$taken`:                                  "module[taken] has already been instantiated",
		`(func $s unreachable) (start $s)`:        "start function[0] failed: wasm error: unreachable",
		`$m (func (export "_start") unreachable)`: "module[m] function[_start] failed: wasm error: unreachable",
		`(func return_call 0)`:                    "",
		`(memory 1 1 shared)`:                     "",
		`(memory 1) (memory 1)`:                   "",
		`(type (struct))`:                         "",
		`(memory 0) (data (i32.const 0) "a")`:     "",
	} {
		_, err := h.Instantiate(h.ctx, module(fields))
		startsWith(t, err, want)
	}
	equal(t, h.Module("m"), nil)
	for want, f := range map[string]any{"kind != func: int": 3, "param[0] is unsupported: string": func(string) {}, "result[0] is an error": func() error { return nil }} {
		_, err := h.NewHostModuleBuilder("bad").NewFunctionBuilder().WithFunc(f).Export("f").Compile(h.ctx)
		startsWith(t, err, "func[bad.f] "+want)
	}
	_, err := h.InstantiateWithConfig(h.ctx, module(""), wazero.NewModuleConfig().WithEnv("a=", "b"))
	startsWith(t, err, "environ invalid: key contains '=' character")

	code := must(h.CompileModule(h.ctx, module(`(func (export "f") (result i32) (i32.const 1))`)))
	m := must(h.InstantiateModule(h.ctx, code, wazero.NewModuleConfig()))
	equal(t, all(code.Close(h.ctx), h.call(m, "f")), "[<nil> [1]]")
	_, err = h.InstantiateModule(h.ctx, code, wazero.NewModuleConfig())
	startsWith(t, err, "source module must be compiled before instantiation")
	equal(t, h.CloseWithExitCode(h.ctx, 2), nil)
	_, err = h.CompileModule(h.ctx, module(""))
	equal(t, all(err, h.fail(m, "f")), "[runtime closed with exit_code(2) module closed with exit_code(2)]")
}

func TestStartFunctions(t *testing.T) {
	h := newHost(t, nil)
	var seen []any
	h.define(func(_ context.Context, m api.Module, n uint32) {
		text, _ := m.Memory().Read(0, 2)
		seen = append(seen, n, string(text))
	})
	const fields = `(import "env" "f" (func $f (param i32))) (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
		(memory 1) (data (i32.const 0) "hi") (func $s (call $f (i32.const 0))) (start $s)
		(func (export "a") (call $f (i32.const 1))) (func (export "ok") (call $exit (i32.const 0))) (func (export "bad") (call $exit (i32.const 3)))`
	m := h.guestWith(wazero.NewModuleConfig().WithName("m").WithStartFunctions("missing", "a", "ok", "a"), fields)
	equal(t, all(seen, m.IsClosed(), h.Module("m")), "[[0 hi 1 hi] true <nil>]")
	_, err := h.InstantiateWithConfig(h.ctx, module(fields), wazero.NewModuleConfig().WithStartFunctions("bad"))
	equal(t, err, "module closed with exit_code(3)")
}

func TestGuestsImportFromGuests(t *testing.T) {
	h := newHost(t, nil)
	h.define(func(_ context.Context, m api.Module) uint32 { return uint32(len(m.Name())) })
	memory := h.guest("memory", `(memory (export "memory") 1)`)
	h.guest("table", `(table (export "table") 1 funcref) (global (export "count") (mut i32) (i32.const 0))`)
	lib := h.guest("lib", `(import "env" "f" (func $f (result i32))) (export "passed" (func $f)) (global (export "fixed") i32 (i32.const 5))
		(func (export "own") (result i32) (call $f)) (func (export "trap") unreachable)`)
	app := h.guest("application", `(import "lib" "own" (func $own (result i32))) (import "lib" "passed" (func $passed (result i32)))
		(import "lib" "trap" (func $trap)) (import "lib" "fixed" (global $fixed i32)) (import "memory" "memory" (memory 1))
		(import "table" "table" (table 1 funcref)) (import "table" "count" (global $count (mut i32))) (elem (i32.const 0) $store)
		(func $store (i32.store (i32.const 0) (global.get $fixed)) (global.set $count (i32.const 6)))
		(func (export "callers") (result i32 i32) (call $own) (call $passed)) (func (export "trap") (call $trap))`)
	user := h.guest("", `(import "table" "table" (table 1 funcref)) (func (export "f") (call_indirect (i32.const 0)))`)
	h.call(user, "f")
	equal(t, all(all(memory.Memory().ReadByte(0)), app.Memory() == memory.Memory(), h.Module("table").ExportedGlobal("count").Get()), "[[5 true] true 6]")
	startsWith(t, h.fail(app, "trap"), "wasm error: unreachable")
	equal(t, all(h.call(app, "callers"), lib.Close(h.ctx), h.call(app, "callers"), h.Module("lib")), "[[3 11] <nil> [3 11] <nil>]")

	anonymous := h.guest("", `(func (export "f") (result i32) (i32.const 8))`)
	h.ctx = experimental.WithImportResolver(h.ctx, func(string) api.Module { return anonymous })
	equal(t, h.call(h.guest("", `(import "env" "f" (func $f (result i32))) (func (export "f") (result i32) (call $f))`), "f"), "[8]")
}

func TestThreadsShareAMemory(t *testing.T) {
	h := newHost(t, wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesThreads))
	env := h.guest("env", `(memory (export "memory") 1 4 shared)`)
	const fields = `(import "env" "memory" (memory 1 4 shared))
		(func (export "wait") (result i32) (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1))) (i32.load (i32.const 65536)))
		(func (export "wake") (drop (memory.grow (i32.const 1))) (i32.store (i32.const 65536) (i32.const 9))
			(i32.atomic.store (i32.const 0) (i32.const 1)) (drop (memory.atomic.notify (i32.const 0) (i32.const 1))))`
	waiter, waker := h.guest("", fields), h.guest("", fields)
	var group sync.WaitGroup
	group.Go(func() { equal(t, h.call(waiter, "wait"), "[9]") })
	h.call(waker, "wake")
	group.Wait()
	equal(t, env.Memory().Size(), 2*page)
	equal(t, all(h.guest("", `(memory 0 4 shared)`).Memory().Grow(3)), "[0 true]")
}

func TestRuntimesShareACache(t *testing.T) {
	cache := must(wazero.NewCompilationCacheWithDir(t.TempDir() + "/new"))
	config := wazero.NewRuntimeConfig().WithCompilationCache(cache)
	first, second := newHost(t, config), newHost(t, config)
	a, b := first.guest("", grows), must(second.CompileModule(second.ctx, module(grows)))
	equal(t, all(first.call(a, "grow", 1), first.Close(first.ctx)), "[[1] <nil>]")
	equal(t, second.call(must(second.InstantiateModule(second.ctx, b, wazero.NewModuleConfig())), "grow", 1), "[1]")
	_, err := newHost(t, config.WithMemoryLimitPages(0)).CompileModule(first.ctx, module(grows))
	startsWith(t, err, "section memory")
	equal(t, cache.Close(first.ctx), nil)
}
