package decode

import (
	"slices"

	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

func (d *decoder) canon() {
	one := []wasm.ValType{wasm.I32}
	switch code := d.u8(); code {
	case 0x00:
		d.lift()
	case 0x01:
		d.lower()
	case 0x02:
		d.builtin(OpResourceNew, wasm.FuncType{Params: one, Results: one})
	case 0x03:
		d.builtin(OpResourceDrop, wasm.FuncType{Params: one})
	case 0x04:
		d.builtin(OpResourceRep, wasm.FuncType{Params: one, Results: one})
	default:
		if f := featureOfBuiltin(code); f != "" {
			d.refuse(f)
		}
		d.malformed("canonical definition", code)
	}
}

func (d *decoder) defineCoreFunc(step Step, t wasm.FuncType) {
	d.defineCore(step, wasm.ExternType{Kind: wasm.ExternFunc, Func: d.file.CoreTypes.Signature(t)})
}

func (d *decoder) checkCoreFunc(what string, index uint32, want wasm.FuncType) {
	have := &d.file.CoreTypes.Type(d.scope.core[SortCoreFunc][index].Func).Func
	if !slices.Equal(have.Params, want.Params) || !slices.Equal(have.Results, want.Results) {
		d.fail("%s must have the type %v, but core function %d has %v", what, &want, index, have)
	}
}

func (d *decoder) builtin(op Op, core wasm.FuncType) {
	t := d.typeOfKind(wit.Resource)
	if op != OpResourceDrop && !d.scope.local[t.Identity] {
		d.fail("only the component that defines a resource can make one or see its representation")
	}
	d.defineCoreFunc(Step{Op: op, Type: t}, core)
}

func (d *decoder) lift() {
	d.expect("sort of a lift", 0)
	step := Step{Op: OpLift, Sort: SortFunc, Index: d.index(SortCoreFunc), Options: d.options(), Type: d.typeOfKind(wit.Func)}
	t := step.Type
	d.requireOptions(step.Options, d.paramsHavePointer(t) || t.ParamsInMemory(), t.ResultInMemory())
	d.checkCoreFunc("what is lifted", step.Index, t.Lifted())
	if post := step.Options.PostReturn; post != None {
		d.checkCoreFunc("the option post-return", post, wasm.FuncType{Params: t.Lifted().Results})
	}
	d.define(step)
}

func (d *decoder) lower() {
	d.expect("sort of a lower", 0)
	index, t := d.typeOf(SortFunc)
	step := Step{Op: OpLower, Index: index, Type: t, Options: d.options()}
	if step.Options.PostReturn != None {
		d.fail("the option post-return is only for a lift")
	}
	allocates := t.Elem != nil && t.Elem.Traits&wit.HasPointer != 0
	d.requireOptions(step.Options, allocates, d.paramsHavePointer(t) || t.ParamsInMemory() || t.ResultInMemory())
	d.defineCoreFunc(step, t.Lowered())
}

func (d *decoder) paramsHavePointer(t *wit.Type) bool {
	d.work(len(t.Fields))
	return slices.ContainsFunc(t.Fields, func(f wit.Field) bool { return f.Type.Traits&wit.HasPointer != 0 })
}

func (d *decoder) requireOptions(o Options, realloc, memory bool) {
	switch {
	case (memory || realloc || o.Realloc != None) && o.Memory == None:
		d.fail("the option memory is required")
	case realloc && o.Realloc == None:
		d.fail("the option realloc is required")
	}
}

func (d *decoder) options() Options {
	o := Options{Memory: None, Realloc: None, PostReturn: None}
	encoding := None
	set := func(name string, option *uint32, value uint32) {
		if *option != None {
			d.fail("the option %s is given more than once", name)
		}
		*option = value
	}
	for range d.count("options") {
		switch code := d.u8(); code {
		case 0x00, 0x01, 0x02:
			set("string-encoding", &encoding, uint32(code))
			o.Encoding = wit.Encoding(code)
		case 0x03:
			set("memory", &o.Memory, d.index(SortCoreMemory))
			d.checkMemory(d.scope.core[SortCoreMemory][o.Memory].Memory)
		case 0x04:
			set("realloc", &o.Realloc, d.index(SortCoreFunc))
		case 0x05:
			set("post-return", &o.PostReturn, d.index(SortCoreFunc))
		case 0x06, 0x07:
			d.refuse(FeatureAsync)
		default:
			d.malformed("canonical option", code)
		}
	}
	if o.Realloc != None {
		words := []wasm.ValType{wasm.I32, wasm.I32, wasm.I32, wasm.I32}
		d.checkCoreFunc("the option realloc", o.Realloc, wasm.FuncType{Params: words, Results: words[:1]})
	}
	return o
}

func (d *decoder) checkMemory(t wasm.MemoryType) {
	switch {
	case t.Is64:
		d.refuse(FeatureMemory64)
	case t.Shared, t.BytePages:
		d.fail("the option memory cannot be shared, or have pages of one byte")
	}
}
