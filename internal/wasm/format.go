package wasm

import (
	"fmt"
	"strings"
)

var kindNames = [...]string{
	KindI32: "i32", KindI64: "i64", KindF32: "f32", KindF64: "f64", KindV128: "v128",
	KindRef: "ref", KindI8: "i8", KindI16: "i16",
}

func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// heapNames has each abstract heap type's name, and the short name of a nullable reference to it.
var heapNames = [...]struct{ heap, ref string }{
	-HeapNoCont:   {"nocont", "nullcontref"},
	-HeapCont:     {"cont", "contref"},
	-HeapNoExn:    {"noexn", "nullexnref"},
	-HeapNoFunc:   {"nofunc", "nullfuncref"},
	-HeapNoExtern: {"noextern", "nullexternref"},
	-HeapNone:     {"none", "nullref"},
	-HeapFunc:     {"func", "funcref"},
	-HeapExtern:   {"extern", "externref"},
	-HeapAny:      {"any", "anyref"},
	-HeapEq:       {"eq", "eqref"},
	-HeapI31:      {"i31", "i31ref"},
	-HeapStruct:   {"struct", "structref"},
	-HeapArray:    {"array", "arrayref"},
	-HeapExn:      {"exn", "exnref"},
}

func (h HeapType) isAbstract() bool { return h >= HeapCont && h <= HeapNoCont }

func (h HeapType) String() string {
	switch {
	case h.isAbstract():
		return heapNames[-h].heap
	case h == heapBottom:
		return "bot"
	}
	return fmt.Sprint(int32(h))
}

// String spells the type as the text format does.
func (t ValType) String() string {
	switch {
	case t.Kind != KindRef:
		return t.Kind.String()
	case !t.Nullable:
		return fmt.Sprintf("(ref %v)", t.Heap)
	case t.Heap.isAbstract():
		return heapNames[-t.Heap].ref
	}
	return fmt.Sprintf("(ref null %v)", t.Heap)
}

// typeList spells types as "(i32, f64)".
func typeList(types []ValType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// String spells the signature as "(i32, i32) -> (i64)".
func (t FuncType) String() string { return typeList(t.Params) + " -> " + typeList(t.Results) }

var externNames = [...]string{"function", "table", "memory", "global", "tag"}

func (k ExternKind) String() string {
	if int(k) >= len(externNames) {
		return fmt.Sprintf("extern(%d)", uint8(k))
	}
	return externNames[k]
}

// String spells the limits as the text format does: "1", "1 16" or "i64 1 16".
func (l Limits) String() string {
	s := fmt.Sprint(l.Min)
	if l.Is64 {
		s = "i64 " + s
	}
	if l.HasMax {
		s += fmt.Sprint(" ", l.Max)
	}
	return s
}

// String spells the type as the text format does: "1 16 shared" or "4096 (pagesize 1)".
func (t MemoryType) String() string {
	s := t.Limits.String()
	if t.Shared {
		s += " shared"
	}
	if t.BytePages {
		s += " (pagesize 1)"
	}
	return s
}

// String spells the type as the text format does: "1 16 funcref".
func (t TableType) String() string { return t.Limits.String() + " " + t.Elem.String() }

// String spells the type as the text format does: "i32" or "(mut i32)".
func (t GlobalType) String() string {
	if t.Mutable {
		return fmt.Sprintf("(mut %v)", t.Type)
	}
	return t.Type.String()
}
