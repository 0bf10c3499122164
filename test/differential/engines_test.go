package differential

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
)

// number is a value of a numeric type. All NaNs have the same bits.
type number struct {
	valType
	bits uint64
}

func floatNumber(t valType, x float64) number {
	if x != x {
		x = math.NaN()
	}
	return number{t, math.Float64bits(x)}
}

func (n number) String() string { return fmt.Sprintf("%s:%#x", n.valType, n.bits) }

func (n number) float() float64 { return math.Float64frombits(n.bits) }

// hostResults is what every host function computes: a hash of its arguments.
func hostResults(sig signature, args []number) (results []number) {
	hash := uint64(1)
	for _, a := range args {
		hash = (hash ^ a.bits ^ hash>>29) * 0x9e3779b97f4a7c15
	}
	for _, t := range sig.results {
		switch hash = hash*6364136223846793005 + 1; t {
		case i32:
			results = append(results, number{t, hash >> 32})
		case i64:
			results = append(results, number{t, hash})
		default:
			results = append(results, floatNumber(t, float64(int16(hash>>48))))
		}
	}
	return results
}

// outcome is how a call ended.
type outcome struct {
	results []number
	trap    pith.TrapKind
	frames  []frame
}

type frame struct{ function, offset uint32 }

func (o outcome) String() string {
	if o.trap != 0 {
		return fmt.Sprintf("%v at %#x", o.trap, o.frames)
	}
	return fmt.Sprint(o.results)
}

// instance is a program in one engine.
type instance interface {
	call(name string, args []number) (outcome, error)
	memory() []byte
	close()
}

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

type pithInstance struct {
	ctx  context.Context
	inst *pith.Instance
}

func toPith(n number) pith.Value {
	switch n.valType {
	case i32:
		return pith.I32(int32(n.bits))
	case i64:
		return pith.I64(int64(n.bits))
	case f32:
		return pith.F32(float32(n.float()))
	}
	return pith.F64(n.float())
}

func fromPith(v pith.Value) number {
	switch v.Type() {
	case pith.TypeI32:
		return number{i32, uint64(uint32(v.I32()))}
	case pith.TypeI64:
		return number{i64, uint64(v.I64())}
	case pith.TypeF32:
		return floatNumber(f32, float64(v.F32()))
	}
	return floatNumber(f64, v.F64())
}

func startPith(ctx context.Context, binary []byte, hosts []signature) (instance, error) {
	img, err := pith.Compile(ctx, binary, &pith.CompileOptions{Workers: 1, Verify: true})
	if err != nil {
		return nil, err
	}
	defer img.Close()
	var imports pith.Imports
	typeOf := func(t valType) pith.ValueType { return toPith(number{valType: t}).Type() }
	for i, sig := range hosts {
		typ := pith.FuncType{Params: convert(sig.params, typeOf), Results: convert(sig.results, typeOf)}
		imports.Define("host", fmt.Sprint(i), pith.DynamicHostFunc(typ, func(_ *pith.Caller, args []pith.Value) ([]pith.Value, error) {
			return convert(hostResults(sig, convert(args, fromPith)), toPith), nil
		}))
	}
	inst, err := img.Instantiate(ctx, &imports)
	return pithInstance{ctx, inst}, err
}

func (p pithInstance) call(name string, args []number) (outcome, error) {
	results, err := p.inst.Call(p.ctx, name, convert(args, toPith)...)
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		return outcome{results: convert(results, fromPith)}, err
	}
	o := outcome{trap: trap.Kind, frames: convert(trap.Frames(), func(f pith.Frame) frame { return frame{f.Func, f.Offset} })}
	if o.trap == pith.TrapUndefinedElement { // Wasmtime does not tell these apart
		o.trap = pith.TrapTableBounds
	}
	return o, nil
}

func (p pithInstance) memory() []byte {
	b, _ := p.inst.Memory().View(0, p.inst.Memory().Size())
	return b
}

func (p pithInstance) close() { p.inst.Close() }

// reference is Wasmtime's interpreter, unoptimised, which has nothing of x86-64 in common with Pith.
var reference = sync.OnceValues(func() (*wasmtime.Engine, error) {
	config := wasmtime.NewConfig()
	config.SetCraneliftOptLevel(wasmtime.OptLevelNone)
	config.SetParallelCompilation(false)
	if err := config.SetTarget("pulley64"); err != nil {
		return nil, err
	}
	return wasmtime.NewEngineWithConfig(config), nil
})

var trapKinds = map[wasmtime.TrapCode]pith.TrapKind{
	wasmtime.MemoryOutOfBounds:      pith.TrapMemoryBounds,
	wasmtime.TableOutOfBounds:       pith.TrapTableBounds,
	wasmtime.IndirectCallToNull:     pith.TrapNullElement,
	wasmtime.BadSignature:           pith.TrapSignature,
	wasmtime.IntegerOverflow:        pith.TrapIntegerOverflow,
	wasmtime.IntegerDivisionByZero:  pith.TrapDivideByZero,
	wasmtime.BadConversionToInteger: pith.TrapInvalidConversion,
	wasmtime.UnreachableCodeReached: pith.TrapUnreachable,
}

type wasmtimeInstance struct {
	store *wasmtime.Store
	inst  *wasmtime.Instance
}

func toWasmtime(n number) wasmtime.Val {
	switch n.valType {
	case i32:
		return wasmtime.ValI32(int32(n.bits))
	case i64:
		return wasmtime.ValI64(int64(n.bits))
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

func startWasmtime(binary []byte, hosts []signature) (instance, error) {
	engine, err := reference()
	if err != nil {
		return nil, err
	}
	module, err := wasmtime.NewModule(engine, binary)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	store := wasmtime.NewStore(engine)
	typeOf := func(t valType) *wasmtime.ValType { return wasmtime.NewValType(toWasmtime(number{valType: t}).Kind()) }
	inst, err := wasmtime.NewInstance(store, module, convert(hosts, func(sig signature) wasmtime.AsExtern {
		typ := wasmtime.NewFuncType(convert(sig.params, typeOf), convert(sig.results, typeOf))
		return wasmtime.NewFunc(store, typ, func(_ *wasmtime.Caller, args []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
			return convert(hostResults(sig, convert(args, fromWasmtime)), toWasmtime), nil
		})
	}))
	return wasmtimeInstance{store, inst}, err
}

func (w wasmtimeInstance) call(name string, args []number) (outcome, error) {
	result, err := w.inst.GetFunc(w.store, name).Call(w.store, convert(args, func(n number) any { return toWasmtime(n) })...)
	if trap, ok := errors.AsType[*wasmtime.Trap](err); ok && trap.Code() != nil && trapKinds[*trap.Code()] != 0 {
		return outcome{trap: trapKinds[*trap.Code()], frames: convert(trap.Frames(), func(f *wasmtime.Frame) frame {
			return frame{f.FuncIndex(), uint32(f.ModuleOffset())}
		})}, nil
	}
	switch result := result.(type) {
	case nil:
		return outcome{}, err
	case []wasmtime.Val:
		return outcome{results: convert(result, fromWasmtime)}, err
	}
	return outcome{results: []number{fromGo(result)}}, err
}

func (w wasmtimeInstance) memory() []byte {
	return w.inst.GetExport(w.store, "memory").Memory().UnsafeData(w.store)
}

func (w wasmtimeInstance) close() { w.store.Close() }
