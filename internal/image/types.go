package image

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// A defined type begins with a byte of flags, above which is its wasm.Form. A type that nothing
// refers to is the byte typeUnused alone, and is read back as a function type with no parameters.
const (
	typeFinal = 1 << iota
	typeHasSuper
	typeInGroup // otherwise it is a recursion group by itself
	typeUnused
	typeFormShift = iota
)

// A value type is its wasm.Kind in a byte with this flag, and for a reference its heap type.
const valNullable = 0x40

// Flags of limits.
const (
	limitsHasMax = 1 << iota
	limitsIs64
	limitsBytePages
	limitsEnd
)

func flag(set bool, bit uint32) uint32 {
	if set {
		return bit
	}
	return 0
}

// usedTypes marks the types that the runtime can need. As soon as types can refer to each other
// it marks them all: constant expressions and casts then reach them in ways not listed in p.
func usedTypes(p *Program) []bool {
	used := make([]bool, len(p.Types))
	concrete := func(t wasm.ValType) bool { return t.Kind == wasm.KindRef && t.Heap >= 0 }
	all := slices.ContainsFunc(p.Types, func(t wasm.SubType) bool {
		return t.Form != wasm.FormFunc || t.HasSuper || t.GroupLen > 1 ||
			slices.ContainsFunc(t.Func.Params, concrete) || slices.ContainsFunc(t.Func.Results, concrete)
	}) ||
		slices.ContainsFunc(p.Tables, func(t Table) bool { return concrete(t.Elem) }) ||
		slices.ContainsFunc(p.Globals, func(g Global) bool { return concrete(g.Type) }) ||
		slices.ContainsFunc(p.Elems, func(e wasm.Elem) bool { return concrete(e.Type) })
	for i := range used {
		used[i] = all
	}
	for _, f := range p.Funcs {
		used[f.Type] = true
	}
	for _, t := range p.Tags {
		used[t.Type] = true
	}
	for _, s := range p.TypeSlots {
		used[s.Type] = true
	}
	return used
}

func appendTypes(b []byte, p *Program) []byte {
	b = wire.AppendCount(b, len(p.Types))
	for i, used := range usedTypes(p) {
		b = appendType(b, p, i, used)
	}
	return b
}

func appendType(b []byte, p *Program, i int, used bool) []byte {
	if !used {
		return append(b, typeUnused)
	}
	t := &p.Types[i]
	b = wire.Append(b, uint32(t.Form)<<typeFormShift|
		flag(t.Final, typeFinal)|flag(t.HasSuper, typeHasSuper)|flag(t.GroupLen > 1, typeInGroup))
	if t.HasSuper {
		b = wire.Append(b, t.Super)
	}
	if t.GroupLen > 1 {
		b = wire.Append(wire.Append(b, wasm.TypeIndex(i)-t.GroupStart), t.GroupLen)
	}
	if t.Form == wasm.FormFunc {
		b = wire.AppendList(wire.AppendList(b, t.Func.Params, appendValType), t.Func.Results, appendValType)
	} else {
		b = wire.AppendList(b, t.Fields, func(b []byte, f wasm.FieldType) []byte {
			return wire.AppendBool(appendValType(b, f.Type), f.Mutable)
		})
	}
	return b
}

func (d *decoder) types() {
	if n := d.Count(); n > 0 {
		d.p.Types = make([]wasm.SubType, n)
	}
	for i := range d.p.Types {
		t := &d.p.Types[i]
		head := d.Below(uint64(wasm.FormCont+1) << typeFormShift)
		t.GroupStart, t.GroupLen = wasm.TypeIndex(i), 1
		if head == typeUnused {
			t.Final = true
			continue
		}
		t.Form, t.Final, t.HasSuper = wasm.Form(head>>typeFormShift), head&typeFinal != 0, head&typeHasSuper != 0
		if t.HasSuper {
			t.Super = wasm.TypeIndex(d.index(i))
		}
		if head&typeInGroup != 0 {
			t.GroupStart -= wasm.TypeIndex(d.index(i + 1))
			t.GroupLen = d.index(len(d.p.Types) - int(t.GroupStart) + 1)
		}
		if t.Form == wasm.FormFunc {
			t.Func = wasm.FuncType{Params: wire.ReadList(&d.Reader, d.valType), Results: wire.ReadList(&d.Reader, d.valType)}
		} else {
			t.Fields = wire.ReadList(&d.Reader, func() wasm.FieldType {
				return wasm.FieldType{Type: d.storageType(), Mutable: d.Bool()}
			})
		}
	}
	for i := range d.p.Types {
		if !d.Failed() && !isWellFormed(d.p.Types, wasm.TypeIndex(i)) {
			d.Fail()
		}
	}
}

// isWellFormed reports whether a type has the shape that its users take for granted.
func isWellFormed(types []wasm.SubType, i wasm.TypeIndex) bool {
	t := &types[i]
	first := &types[t.GroupStart]
	switch {
	case uint32(i-t.GroupStart) >= t.GroupLen, first.GroupStart != t.GroupStart, first.GroupLen != t.GroupLen:
		return false
	case t.Form == wasm.FormFunc, t.Form == wasm.FormStruct:
		return true
	case len(t.Fields) != 1:
		return false
	}
	of := t.Fields[0].Type
	return t.Form == wasm.FormArray || of.Kind == wasm.KindRef && of.Heap >= 0 && types[of.Heap].Form == wasm.FormFunc
}

func appendValType(b []byte, t wasm.ValType) []byte {
	b = wire.Append(b, uint32(t.Kind)|flag(t.Nullable, valNullable))
	if t.Kind == wasm.KindRef {
		b = wire.Append(b, wire.Delta(0, t.Heap))
	}
	return b
}

func (d *decoder) valType() wasm.ValType {
	t := d.storageType()
	if t.Kind > wasm.KindRef {
		d.Fail()
	}
	return t
}

func (d *decoder) storageType() wasm.ValType {
	head := d.Below(2 * valNullable)
	t := wasm.ValType{Kind: wasm.Kind(head &^ valNullable), Nullable: head&valNullable != 0}
	if t.Kind == wasm.KindRef {
		t.Heap = wire.Step(t.Heap, d.Uint32())
	}
	known := t.Heap >= wasm.HeapCont && t.Heap <= wasm.HeapNoCont || t.Heap >= 0 && int(t.Heap) < len(d.p.Types)
	if t.Kind == 0 || t.Kind > wasm.KindI16 || t.Kind == wasm.KindRef && !known {
		d.Fail()
	}
	return t
}

func appendLimits(b []byte, l wasm.Limits) []byte {
	b = wire.Append(wire.Append(b, flag(l.HasMax, limitsHasMax)|flag(l.Is64, limitsIs64)|flag(l.BytePages, limitsBytePages)), l.Min)
	if l.HasMax {
		b = wire.Append(b, l.Max)
	}
	return b
}

func (d *decoder) limits() wasm.Limits {
	head := d.Below(limitsEnd)
	l := wasm.Limits{HasMax: head&limitsHasMax != 0, Is64: head&limitsIs64 != 0, BytePages: head&limitsBytePages != 0, Min: d.Uint64()}
	if l.HasMax {
		l.Max = d.Uint64()
	}
	return l
}
