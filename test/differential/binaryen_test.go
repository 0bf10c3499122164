//go:build cgo

package differential

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// fuzzingSupport has what the programs of "wasm-opt -ttf" import. It is a module, since they pass
// it values that Wasmtime's Go API cannot take. What they log is hashed, and "globals" shows that.
var fuzzingSupport = sync.OnceValues(func() ([]byte, error) {
	return wat.Assemble(`(module
		(global $hash (mut i64) (i64.const 0))
		(tag $thrown)
		(table $kept 4 funcref)
		(func (export "globals") (result i64) (global.get $hash))
		(func $log (export "log-i64") (param i64)
			(global.set $hash (i64.mul (i64.rotl (i64.add (global.get $hash) (local.get 0)) (i64.const 29)) (i64.const 0x9e3779b97f4a7c15))))
		(func $log32 (export "log-i32") (export "call-export") (param i32) (call $log (i64.extend_i32_u (local.get 0))))
		(func (export "log-f32") (param f32) (call $log32 (i32.reinterpret_f32 (local.get 0))))
		(func (export "log-f64") (param f64) (call $log (i64.reinterpret_f64 (local.get 0))))
		(func (export "log-v128") (param v128) (call $log (i64x2.extract_lane 0 (local.get 0))) (call $log (i64x2.extract_lane 1 (local.get 0))))
		(func (export "call-ref") (param funcref) (call $log32 (ref.is_null (local.get 0))))
		(func (export "call-ref-catch") (param funcref) (result i32) (ref.is_null (local.get 0)))
		(func (export "throw") (throw $thrown))
		(func (export "table-get") (param i32) (result funcref) (table.get $kept (i32.and (local.get 0) (i32.const 3))))
		(func (export "table-set") (param i32 funcref) (table.set $kept (i32.and (local.get 0) (i32.const 3)) (local.get 1)))
		(func (export "call-export-catch") (param i32) (result i32) (i32.and (local.get 0) (i32.const 1))))`)
})

// translateToFuzz has wasm-opt make a module of random bytes, with a random choice of features.
func (g *generator) translateToFuzz(ctx context.Context) ([]byte, error) {
	args := []string{"-", "-ttf", "-o", "-", "--mvp-features",
		"--enable-sign-ext", "--enable-mutable-globals", "--enable-nontrapping-float-to-int", "--enable-bulk-memory"}
	for _, feature := range [][]string{
		{"--enable-simd"}, {"--enable-multivalue"}, {"--enable-tail-call"}, {"--no-fuzz-oob"},
		{"--enable-reference-types", "--enable-gc"},
		// Wasmtime has no legacy exceptions.
		{"--enable-reference-types", "--enable-multivalue", "--enable-exception-handling", "--translate-to-exnref"},
	} {
		if g.oneIn(2) {
			args = append(args, feature...)
		}
	}
	input := make([]byte, pick(g, 1000, 3000, 10_000))
	for i := range input {
		input[i] = byte(g.Uint32())
	}
	var problems bytes.Buffer
	if !g.showsNaNs {
		args = append(args, "--denan") // The bits of a NaN are not specified, so each becomes zero.
	}
	cmd := exec.CommandContext(ctx, "wasm-opt", args...)
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(input), &problems, append(os.Environ(), "BINARYEN_CORES=1")
	binary, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w: %s", cmd, err, &problems)
	}
	return binary, nil
}

// binaryenProgram returns the first module of wasm-opt's that Wasmtime finds valid. A few read a
// local that has no value.
func binaryenProgram(ctx context.Context, seed uint64) (p program, err error) {
	const attempts = 5
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), showsNaNs: showsNaNs(seed)}
	engine, err := references[len(references)-1].engine()
	if err != nil {
		return p, err
	}
	for range attempts {
		if p.binary, err = g.translateToFuzz(ctx); err != nil {
			return p, err
		}
		if err = wasmtime.ModuleValidate(engine, p.binary); err == nil {
			break
		}
	}
	if err != nil {
		return p, err
	}
	if p.support, err = fuzzingSupport(); err != nil {
		return p, err
	}
	exports, err := numericExports(p.binary)
	p.Calls, p.showsNaNs = g.calls(exports, 2), g.showsNaNs
	return p, err
}

// numericExports lists the functions that both engines' hosts can call. wasm-opt exports callers of
// many of the others.
func numericExports(binary []byte) (exports []export, err error) {
	m, err := wasm.Decode(binary)
	if err != nil {
		return nil, err
	}
	name := func(t wasm.ValType) valType { return valType(t.String()) }
	for _, e := range m.Exports {
		if e.Kind != wasm.ExternFunc {
			continue
		}
		t := m.FuncType(wasm.FuncIndex(e.Index))
		if sig := (signature{convert(t.Params, name), convert(t.Results, name)}); sig.isNumeric() {
			exports = append(exports, export{e.Name, sig})
		}
	}
	return exports, nil
}
