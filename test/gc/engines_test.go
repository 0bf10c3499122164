package gc

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// must is for steps that a test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func assemble(t *testing.T, text string) []byte {
	t.Helper()
	binary, err := wasmtime.Wat2Wasm(text)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func compile(t *testing.T, binary []byte, options pith.CompileOptions) *pith.Image {
	t.Helper()
	testenv.NeedRuntime(t)
	options.Verify = true
	img, err := pith.Compile(t.Context(), binary, &options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { img.Close() })
	return img
}

// instantiate offers one import, env.collect. With stress, every allocation collects too.
func instantiate(t *testing.T, img *pith.Image, stress bool) *pith.Instance {
	t.Helper()
	store := pith.NewStore(pith.Limits{})
	t.Cleanup(func() { store.Close() })
	if stress {
		(*vm.Store)(store).Stress()
	}
	var imports pith.Imports
	imports.Define("env", "collect", pith.HostFunc(func(*pith.Caller, struct{}) (struct{}, error) { return struct{}{}, store.Collect() }))
	return must(img.Instantiate(t.Context(), &imports, pith.WithStore(store)))
}

func trapOf(t *testing.T, inst *pith.Instance, name string, args ...pith.Value) *pith.Trap {
	t.Helper()
	_, err := inst.Call(t.Context(), name, args...)
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		t.Fatalf("%s gives %v, and no trap", name, err)
	}
	return trap
}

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
