//go:build cgo

package runtime

import (
	"errors"
	"math"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/wat"
)

func TestTrapsHaveWasmtimesFrames(t *testing.T) {
	for code, kind := range trappingCode {
		t.Run(code, func(t *testing.T) {
			inst := instantiate(t, trapping(code), nil)
			for range 2 {
				frames := wantTrap(t, runTrapping(t, inst), kind, "inner", "outer").Frames()
				for i, want := range wasmtimeFrames(t, trapping(code), 0, -1, math.MinInt32) {
					if f := frames[i]; f.Func != want.FuncIndex() || uint(f.Offset) != want.ModuleOffset() || f.BuildID == "" || f.Address == 0 {
						t.Errorf("frame %d is %+v; Wasmtime has function %d at %#x", i, f, want.FuncIndex(), want.ModuleOffset())
					}
				}
			}
		})
	}
}

// wasmtimeFrames also shows that the two engines' signal handlers get on in one process.
func wasmtimeFrames(t *testing.T, text string, args ...any) []*wasmtime.Frame {
	t.Helper()
	store := wasmtime.NewStore(wasmtime.NewEngine())
	module := must(wasmtime.NewModule(store.Engine, must(wat.Assemble(text))))
	_, err := must(wasmtime.NewInstance(store, module, nil)).GetFunc(store, "run").Call(store, args...)
	trap, ok := errors.AsType[*wasmtime.Trap](err)
	if !ok {
		t.Fatalf("Wasmtime gave %v", err)
	}
	return trap.Frames()
}
