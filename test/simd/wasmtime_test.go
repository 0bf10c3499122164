//go:build cgo

package simd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
)

// compare checks that each body writes the same bytes under Pith as under Wasmtime.
func compare(t *testing.T, r *rand.Rand, bodies []string) {
	t.Helper()
	binary := module(bodies...)
	ours := instantiate(t, binary)
	ourMemory, _ := ours.Memory().View(0, pith.PageSize)

	// Without its optimiser, Wasmtime does what each instruction says, and sooner.
	config := wasmtime.NewConfig()
	config.SetCraneliftOptLevel(wasmtime.OptLevelNone)
	store := wasmtime.NewStore(wasmtime.NewEngineWithConfig(config))
	defer store.Close()
	imports := []wasmtime.AsExtern{wasmtime.WrapFunc(store, func() {})}
	theirs := must(wasmtime.NewInstance(store, must(wasmtime.NewModule(store.Engine, binary)), imports))
	theirMemory := theirs.GetExport(store, "memory").Memory().UnsafeData(store)

	for at := outputSize; at < outputSize+rounds*inputSize; at += 16 {
		v := awkwardVector(r)
		copy(ourMemory[at:], v[:])
	}
	copy(theirMemory, ourMemory)
	failures := 0
	for i, body := range bodies {
		name := fmt.Sprint(i)
		reference := theirs.GetFunc(store, name)
		for round := range int32(rounds) {
			p, n := outputSize+round*inputSize, r.Int32N(160)-16
			clear(ourMemory[:outputSize])
			clear(theirMemory[:outputSize])
			must(ours.Call(t.Context(), name, pith.I32(p), pith.I32(n)))
			must(reference.Call(store, p, n))
			if got, want := ourMemory[:outputSize], theirMemory[:outputSize]; !bytes.Equal(got, want) {
				t.Errorf("%s\nwith $n = %d and input %x...\n got %x\nwant %x",
					body, n, ourMemory[p:p+48], bytes.TrimRight(got, "\x00"), bytes.TrimRight(want, "\x00"))
				failures++
				break
			}
		}
		if failures == 5 {
			t.FailNow()
		}
	}
}
