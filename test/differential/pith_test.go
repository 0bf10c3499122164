//go:build cgo

package differential

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith"
	builder "github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/vm"
)

type pithInstance struct {
	ctx           context.Context
	store         *pith.Store
	inst, support *pith.Instance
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

func (b build) start(ctx context.Context, p program) (instance, error) {
	pi := &pithInstance{ctx: ctx, store: pith.NewStore(pith.Limits{})}
	if b.stress {
		(*vm.Store)(pi.store).Stress()
	}
	imports, err := pi.imports(b, p)
	if err == nil {
		pi.inst, err = pi.instantiate(b, p.binary, imports)
	}
	if err != nil {
		pi.close()
		return nil, err
	}
	return pi, nil
}

func (b build) compile(ctx context.Context, binary []byte) (*pith.Image, error) {
	o := b.options
	if o.Workers, o.Verify = 1, true; !b.inFrames {
		return pith.Compile(ctx, binary, &o)
	}
	// The API has no such option. The image is loaded, and so must have its own trace information.
	features := append([]string{"func-idx,ip,trap-ip"}, o.CallStackFeatures...)
	options, err := builder.Request{Optimize: o.Optimize, Frames: o.Frames, Features: features, PerfProfiling: o.PerfProfiling}.Options()
	if err != nil {
		return nil, err
	}
	out, err := builder.Compile(ctx, binary, builder.Config{Options: options, Workers: 1, InFrames: true, Verify: true, NoDebugInfo: true})
	if err != nil {
		return nil, err
	}
	defer out.Image.Close()
	return pith.Load(bytes.Clone(out.Image.Bytes()), nil)
}

func (pi *pithInstance) instantiate(b build, binary []byte, imports *pith.Imports) (*pith.Instance, error) {
	img, err := b.compile(pi.ctx, binary)
	if err != nil {
		return nil, err
	}
	defer img.Close()
	return img.Instantiate(pi.ctx, imports, pith.WithStore(pi.store))
}

func (pi *pithInstance) imports(b build, p program) (imports *pith.Imports, err error) {
	imports = new(pith.Imports)
	if p.support != nil {
		if pi.support, err = pi.instantiate(b, p.support, nil); err != nil {
			return nil, err
		}
		imports.DefineInstance("fuzzing-support", pi.support)
	}
	typeOf := func(t valType) pith.ValueType { return toPith(number{valType: t}).Type() }
	for i, sig := range p.hosts {
		typ := pith.FuncType{Params: convert(sig.params, typeOf), Results: convert(sig.results, typeOf)}
		imports.Define("host", fmt.Sprint(i), pith.DynamicHostFunc(typ, func(_ *pith.Caller, args []pith.Value) (results []pith.Value, err error) {
			if p.collects {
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
		return outcome{results: convert(results, fromPith)}, err
	}
	frames := trap.Frames()
	o := outcome{trap: trap.Kind, frames: convert(frames[:min(len(frames), wasmtimeDepth)], func(f pith.Frame) frame { return frame{f.Func, f.Offset} })}
	// Leave out what Wasmtime does not tell.
	switch o.trap {
	case pith.TrapUndefinedElement:
		o.trap = pith.TrapTableBounds
	case pith.TrapException:
		o.frames = nil
	}
	return o, nil
}

func (pi *pithInstance) memory() []byte {
	b, _ := pi.inst.Memory().View(0, pi.inst.Memory().Size())
	return b
}

func (pi *pithInstance) close() { pi.store.Close() }
