package wasi_test

import (
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/wasi"
)

func TestWithSystemCallsNothingAndServesEachInstance(t *testing.T) {
	testenv.NeedRuntime(t)
	module, err := wat.Assemble(`(module
		(import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
		(memory 1)
		(func (export "_initialize") unreachable)
		(func (export "count") (result i32)
			(drop (call $sizes (i32.const 0) (i32.const 4)))
			(i32.load (i32.const 0))))`)
	check(t, err)
	img, err := pith.Compile(t.Context(), module, nil)
	check(t, err)
	defer img.Close()
	system, err := wasi.New(wasi.Config{Args: []string{"a", "b"}})
	check(t, err)
	defer system.Close()
	var imports pith.Imports
	wasi.Define(&imports)
	option := wasi.WithSystem(system)
	for range 2 {
		inst, err := img.Instantiate(t.Context(), &imports, option)
		check(t, err)
		results, err := inst.Call(t.Context(), "count")
		check(t, err)
		equal(t, "arguments", results[0].I32(), 2)
		check(t, inst.Close())
	}
}
