//go:build cgo

package differential

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wat"
)

// A reference is one of Wasmtime's ways to run a program, without its optimiser.
type reference struct {
	name   string
	engine func() (*wasmtime.Engine, error)
}

// references has the quickest to compile first, since that is most of what a program costs. A
// program that one refuses, or on which it differs from Pith, goes to the next. The last decides:
// it is an interpreter, which has nothing of x86-64 in common with Pith. It has no atomics, so for those Cranelift decides.
var references = []reference{
	newReference("Winch", func(c *wasmtime.Config) error {
		const winch = 2 // WASMTIME_STRATEGY_WINCH, which has no name in Go
		c.SetStrategy(winch)
		return nil
	}),
	newReference("Cranelift", func(c *wasmtime.Config) error {
		c.SetCraneliftFlag("regalloc_algorithm", "single_pass")
		return nil
	}),
	newReference(decider, func(c *wasmtime.Config) error { return c.SetTarget("pulley64") }),
}

const decider = "Pulley"

func newReference(name string, choose func(*wasmtime.Config) error) reference {
	return reference{name, sync.OnceValues(func() (*wasmtime.Engine, error) {
		config := wasmtime.NewConfig()
		config.SetCraneliftOptLevel(wasmtime.OptLevelNone)
		config.SetParallelCompilation(false)
		config.SetNativeUnwindInfo(false)
		config.SetMemoryInitCOWSet(false)
		config.SetWasmWideArithmetic(true)
		allowEveryKindOfMemory(config)
		if err := choose(config); err != nil {
			return nil, err
		}
		return wasmtime.NewEngineWithConfig(config), nil
	})}
}

// The codes of wasmtime/trap.h that have no name in Go.
const (
	unsharedWait       wasmtime.TrapCode = 12
	nullReference      wasmtime.TrapCode = 13
	arrayOutOfBounds   wasmtime.TrapCode = 14
	allocationTooLarge wasmtime.TrapCode = 15
	castFailure        wasmtime.TrapCode = 16
)

var trapKinds = map[wasmtime.TrapCode]pith.TrapKind{
	wasmtime.MemoryOutOfBounds:      pith.TrapMemoryBounds,
	wasmtime.OutOfFuel:              pith.TrapOutOfFuel,
	wasmtime.TableOutOfBounds:       pith.TrapTableBounds,
	wasmtime.IndirectCallToNull:     pith.TrapNullElement,
	wasmtime.BadSignature:           pith.TrapSignature,
	wasmtime.IntegerOverflow:        pith.TrapIntegerOverflow,
	wasmtime.IntegerDivisionByZero:  pith.TrapDivideByZero,
	wasmtime.BadConversionToInteger: pith.TrapInvalidConversion,
	wasmtime.UnreachableCodeReached: pith.TrapUnreachable,
	wasmtime.HeapMisaligned:         pith.TrapUnaligned,
	unsharedWait:                    pith.TrapUnshared,
	nullReference:                   pith.TrapNullReference,
	arrayOutOfBounds:                pith.TrapArrayBounds,
	allocationTooLarge:              pith.TrapOutOfMemory,
	castFailure:                     pith.TrapCast,
}

type wasmtimeInstance struct {
	store         *wasmtime.Store
	inst, support *wasmtime.Instance
	mem           *wasmtime.Extern
}

func toWasmtime(n number) wasmtime.Val {
	switch n.Type {
	case i32:
		return wasmtime.ValI32(int32(n.Bits))
	case i64:
		return wasmtime.ValI64(int64(n.Bits))
	case f32:
		return wasmtime.ValF32(float32(n.float()))
	}
	return wasmtime.ValF64(n.float())
}

func fromWasmtime(v wasmtime.Val) number { return fromGo(v.Get()) }

func fromGo(v any) number {
	switch v := v.(type) {
	case int32:
		return number{i32, uint64(uint32(v))}
	case int64:
		return number{i64, uint64(v)}
	case float32:
		return floatNumber(f32, float64(v))
	}
	return floatNumber(f64, v.(float64))
}

var errRefused = errors.New("the module is refused")

// verdict returns what a later reference has said, unless that has only refused a program which an earlier one has run.
func verdict(earlier, later error) error {
	if earlier != nil && errors.Is(later, errRefused) {
		return earlier
	}
	return later
}

func (r reference) start(p program) (instance, error) {
	engine, err := r.engine()
	if err != nil {
		return nil, err
	}
	module, err := wasmtime.NewModule(engine, p.binary)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errRefused, err)
	}
	defer module.Close()
	w := &wasmtimeInstance{store: wasmtime.NewStore(engine)}
	var imports []wasmtime.AsExtern
	if p.Metering == byEngine {
		_, err = w.swapFuel(ampleFuel)
	}
	// The verdict must be right for any program, but making room costs more than most of them do.
	if err == nil && (p.Collects || strings.HasPrefix(r.name, decider)) {
		err = w.makeRoom()
	}
	if err == nil {
		imports, err = w.imports(p, module)
	}
	if err == nil {
		w.inst, err = wasmtime.NewInstance(w.store, module, imports)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	w.mem = w.inst.GetExport(w.store, "memory")
	return w, nil
}

// heapRoom is a few times what the greediest of a thousand programs allocates.
const heapRoom = 64 << 20

var roomMaker = sync.OnceValues(func() ([]byte, error) {
	return wat.Assemble(fmt.Sprintf(`(module (type $bytes (array i8)) (start $allocate)
		(func $allocate (drop (array.new_default $bytes (i32.const %d)))))`, heapRoom))
})

// makeRoom grows the store's heap, so that Wasmtime has no reason to collect during a program. Its
// collections free objects that only a handler would use, as in TestAnObjectThatOnlyAHandlerUses, which
// gives wrong results or a later collection that never ends. Its C API cannot choose a collector.
func (w *wasmtimeInstance) makeRoom() error {
	binary, err := roomMaker()
	if err != nil {
		return err
	}
	if _, err = w.instantiate(binary); err == nil {
		w.store.GC()
	}
	return err
}

// instantiate takes a module that has no imports.
func (w *wasmtimeInstance) instantiate(binary []byte) (*wasmtime.Instance, error) {
	module, err := wasmtime.NewModule(w.store.Engine, binary)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	return wasmtime.NewInstance(w.store, module, nil)
}

func (w *wasmtimeInstance) imports(p program, module *wasmtime.Module) ([]wasmtime.AsExtern, error) {
	if p.support == nil {
		typeOf := func(t valType) *wasmtime.ValType { return wasmtime.NewValType(toWasmtime(number{Type: t}).Kind()) }
		return convert(p.Hosts, func(sig signature) wasmtime.AsExtern {
			typ := wasmtime.NewFuncType(convert(sig.Params, typeOf), convert(sig.Results, typeOf))
			return wasmtime.NewFunc(w.store, typ, func(_ *wasmtime.Caller, args []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
				return convert(hostResults(sig, convert(args, fromWasmtime)), toWasmtime), nil
			})
		}), nil
	}
	var err error
	if w.support, err = w.instantiate(p.support); err != nil {
		return nil, err
	}
	var imports []wasmtime.AsExtern
	for _, imported := range module.Imports() {
		f := w.support.GetFunc(w.store, *imported.Name())
		if f == nil {
			return nil, fmt.Errorf("nothing provides the import %q", *imported.Name())
		}
		imports = append(imports, f)
	}
	return imports, nil
}

func (w *wasmtimeInstance) call(name string, args []number) (outcome, error) {
	f := w.inst.GetFunc(w.store, name)
	if f == nil {
		f = w.support.GetFunc(w.store, name)
	}
	result, err := f.Call(w.store, convert(args, func(n number) any { return toWasmtime(n) })...)
	if trap, ok := errors.AsType[*wasmtime.Trap](err); ok && trap.Code() != nil && trapKinds[*trap.Code()] != 0 {
		defer runtime.KeepAlive(trap)
		return outcome{Trap: trapKinds[*trap.Code()], Frames: convert(trap.Frames(), func(f *wasmtime.Frame) frame {
			return frame{f.FuncIndex(), uint32(f.ModuleOffset())}
		})}, nil
	}
	if err != nil && strings.Contains(err.Error(), "thrown Wasm exception") {
		return outcome{Trap: pith.TrapException}, nil
	}
	switch result := result.(type) {
	case nil:
		return outcome{}, err
	case []wasmtime.Val:
		return outcome{Results: convert(result, fromWasmtime)}, err
	}
	return outcome{Results: []number{fromGo(result)}}, err
}

func (w *wasmtimeInstance) withMemory(use func([]byte)) { use(bytesOf(w.store, w.mem)) }

func (w *wasmtimeInstance) close() { w.store.Close() }
