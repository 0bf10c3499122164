//go:build cgo

package simd

import (
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

func reference(t *testing.T, bodies []string) engine {
	// Without its optimiser, Wasmtime does what each instruction says, and sooner.
	config := wasmtime.NewConfig()
	config.SetCraneliftOptLevel(wasmtime.OptLevelNone)
	store := wasmtime.NewStore(wasmtime.NewEngineWithConfig(config))
	t.Cleanup(store.Close)
	imports := []wasmtime.AsExtern{wasmtime.WrapFunc(store, func() {})}
	inst := must(wasmtime.NewInstance(store, must(wasmtime.NewModule(store.Engine, module(bodies...))), imports))
	return engine{
		memory: inst.GetExport(store, "memory").Memory().UnsafeData(store),
		call:   func(name string, p, n int32) { must(inst.GetFunc(store, name).Call(store, p, n)) },
	}
}
