package runtime

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

const small = `(module
	(import "env" "add" (func $add (param i32 i32) (result i32)))
	(memory (export "memory") 1) (data (i32.const 8) "data")
	(func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
	(func (export "callHost") (param $n i32)
		(loop (br_if 0 (local.tee $n (call $add (local.get $n) (i32.const -1)))))))`

type pair struct{ A, B int32 }

var smallEnv = env{"add": pith.HostFunc(func(_ *pith.Caller, p pair) (int32, error) { return p.A + p.B, nil })}

func withEachContext(b *testing.B, run func(context.Context, *testing.B)) {
	b.Run("background", func(b *testing.B) { run(context.WithoutCancel(b.Context()), b) })
	b.Run("cancellable", func(b *testing.B) { run(b.Context(), b) })
}

func BenchmarkGoToWasm(b *testing.B) {
	add := must(pith.Bind[pair, int32](instantiate(b, small, smallEnv).Func("add")))
	withEachContext(b, func(ctx context.Context, b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(add(ctx, pair{1, 2}))
		}
	})
}

func BenchmarkGoToWasmDynamic(b *testing.B) {
	add, ctx := instantiate(b, small, smallEnv).Func("add"), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		must(add.Call(ctx, pith.I32(1), pith.I32(2)))
	}
}

func BenchmarkWasmToGo(b *testing.B) {
	callHost := must(pith.Bind[int32, none](instantiate(b, small, smallEnv).Func("callHost")))
	withEachContext(b, func(ctx context.Context, b *testing.B) {
		b.ReportAllocs()
		must(callHost(ctx, int32(b.N)))
	})
}

func benchmarkInstantiate(b *testing.B, img *pith.Image, imports *pith.Imports) {
	ctx := b.Context()
	b.ReportAllocs()
	for b.Loop() {
		must(img.Instantiate(ctx, imports)).Close()
	}
}

func BenchmarkInstantiateSmall(b *testing.B) {
	benchmarkInstantiate(b, compile(b, small), smallEnv.Imports())
}

func BenchmarkInstantiatePython(b *testing.B) {
	testenv.NeedRuntime(b)
	img := must(pith.Compile(b.Context(), must(os.ReadFile(filepath.Join(testenv.Corpus(b), "python.wasm"))), nil))
	defer img.Close()
	var imports pith.Imports
	wasi.Define(&imports)
	benchmarkInstantiate(b, img, &imports)
}
