package differential

import (
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
)

type pithInstance struct {
	ctx           context.Context
	store         *pith.Store
	inst, support *pith.Instance
	metering      metering
	given         uint64 // the fuel of a program that counts it by itself
}

func toPith(n number) pith.Value {
	switch n.Type {
	case i32:
		return pith.I32(int32(n.Bits))
	case i64:
		return pith.I64(int64(n.Bits))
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

// stress makes what is rare happen whenever it can.
type stress struct {
	// Collects makes every allocation collect, and Moves makes every memory move when it grows. That needs explicit code.
	Collects, Moves bool
}

// A movingBuffer spoils each place that it leaves, so that code which keeps a memory's address goes wrong.
type movingBuffer struct{ bytes []byte }

func (b *movingBuffer) Resize(size uint64) ([]byte, error) {
	old := b.bytes
	b.bytes = make([]byte, size)
	copy(b.bytes, old)
	clear(old)
	return b.bytes, nil
}

func (b *movingBuffer) Free() {}

// runInPith runs the images of a program and of its support, if it has any.
func runInPith(ctx context.Context, p program, main, support *pith.Image, s stress) ([]effect, error) {
	limit := hang
	if *serves {
		limit = emulatedHang
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.run(func(p program) (instance, error) {
		pi := &pithInstance{ctx: ctx, store: pith.NewStore(pith.Limits{}), metering: p.Metering}
		options := []pith.InstanceOption{pith.WithStore(pi.store)}
		if s.Collects {
			(*vm.Store)(pi.store).Stress()
		}
		if s.Moves {
			options = append(options, pith.WithMemoryAllocator(func(pith.MemoryType) (pith.MemoryBuffer, error) { return new(movingBuffer), nil }))
		}
		imports, err := pi.imports(p, support)
		if err == nil {
			pi.inst, err = main.Instantiate(ctx, imports, options...)
		}
		if err != nil {
			pi.close()
			return nil, err
		}
		return pi, nil
	})
}

func (pi *pithInstance) imports(p program, support *pith.Image) (imports *pith.Imports, err error) {
	if p.Metering == byEngine {
		if err := pi.store.SetFuel(ampleFuel); err != nil {
			return nil, err
		}
	}
	imports = new(pith.Imports)
	if support != nil {
		if pi.support, err = support.Instantiate(pi.ctx, nil, pith.WithStore(pi.store)); err != nil {
			return nil, err
		}
		imports.DefineInstance("fuzzing-support", pi.support)
	}
	typeOf := func(t valType) pith.ValueType { return toPith(number{Type: t}).Type() }
	for i, sig := range p.Hosts {
		typ := pith.FuncType{Params: convert(sig.Params, typeOf), Results: convert(sig.Results, typeOf)}
		imports.Define("host", fmt.Sprint(i), pith.DynamicHostFunc(typ, func(_ *pith.Caller, args []pith.Value) (results []pith.Value, err error) {
			if p.Collects {
				err = pi.store.Collect()
			}
			return convert(hostResults(sig, convert(args, fromPith)), toPith), err
		}))
	}
	return imports, nil
}

func (pi *pithInstance) call(name string, args []number) (outcome, error) {
	f := pi.inst.Func(name)
	if f == nil {
		f = pi.support.Func(name)
	}
	results, err := f.Call(pi.ctx, convert(args, toPith)...)
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		return outcome{Results: convert(results, fromPith)}, err
	}
	frames := trap.Frames()
	o := outcome{Trap: trap.Kind, Frames: convert(frames[:min(len(frames), wasmtimeDepth)], func(f pith.Frame) frame { return frame{f.Func, f.Offset} })}
	// Leave out what Wasmtime does not tell.
	switch o.Trap {
	case pith.TrapUndefinedElement:
		o.Trap = pith.TrapTableBounds
	case pith.TrapException:
		o.Frames = nil
	}
	return o, nil
}

// A memory that has been viewed through the API never returns to the pool, and qemu-user is slow to reserve another.
func (pi *pithInstance) withMemory(use func([]byte)) {
	(*vm.Memory)(pi.inst.Export("memory").(*pith.Memory)).Hold(use)
}

func (pi *pithInstance) close() { pi.store.Close() }
