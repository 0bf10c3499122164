//go:build cgo

package gc

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wasm"
)

// A place is a wasm frame as all engines know it.
type place struct{ function, offset uint32 }

func (p place) String() string { return fmt.Sprintf("%d@%#x", p.function, p.offset) }

// wasmtimeDepth is how many frames Wasmtime keeps.
const wasmtimeDepth = 20

func places(trap *pith.Trap) (stack []place) {
	for _, f := range trap.Frames() {
		stack = append(stack, place{f.Func, f.Offset})
	}
	return stack[:min(len(stack), wasmtimeDepth)]
}

var oracleEngine = sync.OnceValue(func() *wasmtime.Engine {
	config := wasmtime.NewConfig()
	config.SetWasmFunctionReferences(true)
	config.SetWasmGC(true)
	config.SetWasmExceptions(true)
	config.SetWasmTailCall(true)
	// Without its optimiser, Wasmtime does what each instruction says, and sooner.
	config.SetCraneliftOptLevel(wasmtime.OptLevelNone)
	return wasmtime.NewEngineWithConfig(config)
})

// oracle is an instance in Wasmtime.
type oracle struct {
	store    *wasmtime.Store
	instance *wasmtime.Instance
}

func newOracle(t *testing.T, binary []byte) oracle {
	t.Helper()
	// Without names, it prints indexes.
	module, err := wasmtime.NewModule(oracleEngine(), must(wasm.StripCustom(binary)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(module.Close)
	store := wasmtime.NewStore(oracleEngine())
	t.Cleanup(store.Close)
	var imports []wasmtime.AsExtern
	if len(must(wasm.Decode(binary)).Imports) > 0 {
		imports = append(imports, wasmtime.WrapFunc(store, func() {}))
	}
	return oracle{store, must(wasmtime.NewInstance(store, module, imports))}
}

var wasmtimeFrame = regexp.MustCompile(`(?m)^ *\d+: +(?:0x(\w+) - )?.*<wasm function (\d+)>`)

// call returns where a function trapped, if it did.
func (o oracle) call(name string, args ...any) (stack []place) {
	_, err := o.instance.GetFunc(o.store, name).Call(o.store, args...)
	if err == nil {
		return nil
	}
	for _, m := range wasmtimeFrame.FindAllStringSubmatch(err.Error(), -1) {
		stack = append(stack, place{uint32(must(strconv.ParseUint(m[2], 10, 32))), uint32(must(strconv.ParseUint("0"+m[1], 16, 32)))})
	}
	if stack == nil {
		panic(err)
	}
	return stack
}
