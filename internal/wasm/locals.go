package wasm

import "slices"

// locals knows the types of a function's locals, and which of those without a default are set.
type locals struct {
	// first has the types of the first few, parameters included. A handful of bytes can declare
	// thousands, so it is kept no longer than the body, and the others are searched for.
	first  []ValType
	params []ValType
	ends   []uint32 // for each of Reader.Locals, the index after its last local

	isSet    []bool
	setOrder []uint32 // the locals for which isSet is true, oldest first
}

func (t ValType) hasDefault() bool { return t.Kind != KindRef || t.Nullable }

func (v *Validator) declareLocals(params []ValType, body Body) {
	l, room := &v.locals, int(body.End-body.Start)
	l.unsetSince(0)
	l.params, l.ends = params, l.ends[:0]
	l.first = append(l.first[:0], params[:min(len(params), room)]...)
	end := uint32(len(params))
	for _, run := range v.r.Locals {
		v.s.Features |= run.Type.features()
		if run.Type.Kind == KindRef && int(run.Type.Heap) >= len(v.m.Types) {
			v.r.failAt(int(body.Start), "unknown type %d in the local declarations", run.Type.Heap)
		}
		end += run.Count
		l.ends = append(l.ends, end)
		for len(l.first) < min(int(end), room) {
			l.first = append(l.first, run.Type)
		}
	}
	v.imply(int(end) + max(len(v.frames[0].results)-1, 0))
	if missing := int(end) - len(l.isSet); missing > 0 {
		l.isSet = append(l.isSet, make([]bool, missing)...)
	}
}

// unsetSince forgets all but the first n assignments.
func (l *locals) unsetSince(n int) {
	for _, i := range l.setOrder[n:] {
		l.isSet[i] = false
	}
	l.setOrder = l.setOrder[:n]
}

func (v *Validator) localType(i uint32) ValType {
	if uint64(i) < uint64(len(v.locals.first)) {
		return v.locals.first[i]
	}
	return v.searchLocal(i)
}

func (v *Validator) searchLocal(i uint32) ValType {
	l := &v.locals
	if i < uint32(len(l.params)) {
		return l.params[i]
	}
	if len(l.ends) == 0 || i >= l.ends[len(l.ends)-1] {
		v.failUnknown("local", i)
		return I32
	}
	run, _ := slices.BinarySearch(l.ends, i+1)
	return v.r.Locals[run].Type
}

func (v *Validator) readLocal(i uint32) ValType {
	t := v.localType(i)
	if !t.hasDefault() && int(i) >= len(v.locals.params) && !v.locals.isSet[i] {
		v.fail("uninitialized local %d", i)
	}
	return t
}

func (v *Validator) writeLocal(i uint32) ValType {
	t := v.localType(i)
	if l := &v.locals; !t.hasDefault() && !l.isSet[i] {
		l.isSet[i], l.setOrder = true, append(l.setOrder, i)
	}
	return t
}
