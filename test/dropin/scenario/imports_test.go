package scenario

import (
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/table"
	"github.com/tetratelabs/wazero/imports/assemblyscript"
	"github.com/tetratelabs/wazero/imports/emscripten"
)

func TestEmscriptensLongjmp(t *testing.T) {
	h := newHost(t, nil)
	code := must(h.CompileModule(h.ctx, module(`(import "env" "invoke_ii" (func $invoke (param i32 i32) (result i32)))
		(import "env" "_emscripten_throw_longjmp" (func $longjmp)) (import "env" "emscripten_notify_memory_growth" (func (param i32)))
		(global $sp (export "sp") (mut i32) (i32.const 100)) (global $threw (export "threw") (mut i32) (i32.const 0))
		(table (export "__indirect_function_table") 4 funcref) (elem (i32.const 0) $double $jump $trap)
		(func $double (param i32) (result i32) (i32.mul (local.get 0) (i32.const 2)))
		(func $jump (param i32) (result i32) (global.set $sp (i32.const 1)) (call $longjmp) unreachable)
		(func $trap (param i32) (result i32) unreachable)
		(func (export "emscripten_stack_get_current") (result i32) (global.get $sp))
		(func (export "_emscripten_stack_restore") (param i32) (global.set $sp (local.get 0)))
		(func (export "setThrew") (param i32 i32) (global.set $threw (local.get 0)))
		(func (export "f") (param i32) (result i32) (call $invoke (local.get 0) (i32.const 21)))`)))
	must(emscripten.InstantiateForModule(h.ctx, h.Runtime, code))
	m := must(h.InstantiateModule(h.ctx, code, wazero.NewModuleConfig()))
	equal(t, all(h.call(m, "f", 0), m.ExportedGlobal("threw").Get()), "[[42] 0]")
	equal(t, all(h.fail(m, "f", 1), m.ExportedGlobal("threw").Get(), m.ExportedGlobal("sp").Get()), "[<nil> 1 100]")
	startsWith(t, h.fail(m, "f", 2), "wasm error: unreachable")
	startsWith(t, h.fail(m, "f", 3), "wasm error: invalid table access")

	one := []api.ValueType{i32}
	equal(t, must(table.LookupFunction(m, 0, 0, one, one).Call(h.ctx, 4)), "[8]")
	equal(t, panicOf(func() { table.LookupFunction(m, 0, 0, one, []api.ValueType{i64}) }), "indirect call type mismatch")
}

func TestAssemblyScript(t *testing.T) {
	h := newHost(t, nil)
	env := h.NewHostModuleBuilder("env")
	assemblyscript.NewFunctionExporter().WithTraceToStdout().ExportFunctions(env)
	must(env.Instantiate(h.ctx))
	var out strings.Builder
	m := h.guestWith(wazero.NewModuleConfig().WithStdout(&out).WithStderr(&out).WithRandSource(strings.NewReader("\x01\x00\x00\x00\x00\x00\x00\x00")),
		`(import "env" "abort" (func $abort (param i32 i32 i32 i32))) (import "env" "seed" (func $seed (result f64)))
		(import "env" "trace" (func $trace (param i32 i32 f64 f64 f64 f64 f64))) (memory 1) (data (i32.const 0) "\04\00\00\00h\00\e9\00")
		(func (export "seed") (result f64) (call $seed))
		(func (export "f") (call $trace (i32.const 4) (i32.const 2) (f64.const 1) (f64.const 2.5) (f64.const 0) (f64.const 0) (f64.const 0))
			(call $abort (i32.const 4) (i32.const 4) (i32.const 7) (i32.const 8)))`)
	equal(t, all(h.call(m, "seed"), h.fail(m, "f"), out.String()), "[[1] module closed with exit_code(255) trace: hé 1,2.5\nhé at hé:7:8\n]")
}
