package wasm

import "math"

// Handler is one clause of a resume.
type Handler struct {
	Tag    TagIndex
	Switch bool // it handles switch rather than suspend, and has no Label
	Label  uint32
}

func (t *SubType) contFunc() TypeIndex { return TypeIndex(t.Fields[0].Type.Heap) }

// ContFunc returns the function type of continuation type i.
func (m *Module) ContFunc(i TypeIndex) TypeIndex { return m.Types[i].contFunc() }

// contType reads the rest of a continuation type. As a field, its function type gets the rules for
// equivalence and subtyping that the proposal asks for.
func (d *decoder) contType(t *SubType) {
	start := d.pos
	f := d.heapType()
	if f < 0 || uint32(f) >= uint32(t.GroupStart)+t.GroupLen {
		d.failAt(start, "unknown type %v", f)
	}
	t.Form, t.Fields = FormCont, []FieldType{{Type: nonNull(f)}}
	d.m.Features |= FeatureStackSwitching
}

func (r *Reader) resume(in *Instr) {
	in.Index = r.u32()
	if in.Op == OpResumeThrow {
		in.Index2 = r.u32()
	}
	in.Handlers = in.Handlers[:0]
	for range r.count("handlers", math.MaxInt32) {
		kind := r.u8()
		if kind > 1 {
			r.failAt(r.pos-1, "malformed handler %#02x", kind)
		}
		h := Handler{Switch: kind == 1, Tag: TagIndex(r.u32())}
		if !h.Switch {
			h.Label = r.u32()
		}
		in.Handlers = append(in.Handlers, h)
	}
}

// continuation checks the instructions of stack switching.
func (v *Validator) continuation(in *Instr) {
	if in.Op == OpSuspend {
		t := v.tagType(in.Index)
		v.popAll(t.Params)
		v.pushAll(t.Results)
		return
	}
	t := v.contSignature(in.Index)
	if v.r.err != nil {
		return
	}
	if in.Op == OpContNew {
		v.pop(nullable(HeapType(v.m.ContFunc(TypeIndex(in.Index)))))
		v.push(nonNull(HeapType(in.Index)))
		return
	}
	if in.Op == OpSwitch {
		v.switchTo(in.Index, t, v.tagType(in.Index2))
		return
	}
	v.pop(nullable(HeapType(in.Index)))
	switch in.Op {
	case OpContBind:
		v.bind(t, in.Index2)
		return
	case OpResume:
		v.popAll(t.Params)
	case OpResumeThrow:
		v.popAll(v.payload(in.Index2))
	case OpResumeThrowRef:
		v.pop(nullable(HeapExn))
	}
	for i := 0; i < len(in.Handlers) && v.r.err == nil; i++ {
		v.handler(in.Handlers[i], t.Results)
	}
	v.pushAll(t.Results)
}

func (v *Validator) tagType(tag uint32) FuncType {
	if !v.known("tag", tag, len(v.m.Tags)) {
		return FuncType{}
	}
	return v.m.Types[v.m.Tags[tag]].Func
}

func (v *Validator) contSignature(i uint32) FuncType {
	if !v.known("type", i, len(v.m.Types)) {
		return FuncType{}
	}
	if v.m.Types[i].Form != FormCont {
		v.fail("non-continuation type %d", i)
		return FuncType{}
	}
	return v.m.Types[v.m.Types[i].contFunc()].Func
}

// splitContinuation checks that a list ends with a reference to a defined continuation type, and
// returns the rest of it and that type's signature.
func (v *Validator) splitContinuation(list []ValType) ([]ValType, FuncType) {
	last := len(list) - 1
	if last < 0 || list[last].Kind != KindRef || list[last].Heap < 0 {
		v.fail("type mismatch: %s does not end with a reference to a defined continuation type", typeList(list))
		return nil, FuncType{}
	}
	return list[:last], v.contSignature(uint32(list[last].Heap))
}

func (v *Validator) bind(from FuncType, target uint32) {
	to := v.contSignature(target)
	bound := len(from.Params) - len(to.Params)
	if v.r.err != nil || bound < 0 || !v.allMatch(to.Params, from.Params[bound:]) || !v.allMatch(from.Results, to.Results) {
		v.fail("type mismatch: binding arguments cannot give a continuation of type %d", target)
		return
	}
	v.popAll(from.Params[:bound])
	v.push(nonNull(HeapType(target)))
}

func (v *Validator) switchTo(typ uint32, target, tag FuncType) {
	args, current := v.splitContinuation(target.Params)
	if len(tag.Params) > 0 || !v.allMatch(target.Results, tag.Results) || !v.allMatch(tag.Results, current.Results) {
		v.fail("type mismatch in switch tag: it must take nothing, and give what both continuations give")
	}
	v.pop(nullable(HeapType(typ)))
	v.popAll(args)
	v.pushAll(current.Params)
}

// handler checks a clause of a resume that gives results.
func (v *Validator) handler(h Handler, results []ValType) {
	tag := v.tagType(uint32(h.Tag))
	if h.Switch {
		// A switch hands the resume another continuation, which was checked only against the tag.
		if len(tag.Params) > 0 || !v.allMatch(tag.Results, results) || !v.allMatch(results, tag.Results) {
			v.fail("type mismatch in switch tag %d: it must take nothing and give %s", h.Tag, typeList(results))
		}
		return
	}
	label := v.branch(h.Label)
	values, rest := v.splitContinuation(label)
	if !v.allMatch(tag.Params, values) || !v.allMatch(rest.Params, tag.Results) || !v.allMatch(results, rest.Results) {
		v.fail("type mismatch: label %d takes %s, which is not what its handler passes", h.Label, typeList(label))
	}
}

// allMatch compares lists that no operands stand for, and so counts them.
func (v *Validator) allMatch(got, want []ValType) bool {
	v.imply(len(got) - 1)
	return v.m.allMatch(got, want)
}
