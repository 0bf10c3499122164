package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// The value types that leave this package are canonical: in place of a type index they have the
// wasm.CanonicalID of package heap.

// Defined returns the type that t refers to, or nil if no module has to define that.
func Defined(t wasm.ValType) *heap.Type {
	if t.Kind != wasm.KindRef || t.Heap < 0 {
		return nil
	}
	return heap.Defined(wasm.CanonicalID(t.Heap))
}

// IsValueType reports whether t, which may hold any bits, is a canonical value type.
func IsValueType(t wasm.ValType) bool {
	switch {
	case t.Kind != wasm.KindRef:
		return wasm.KindI32 <= t.Kind && t.Kind <= wasm.KindV128 && t == wasm.ValType{Kind: t.Kind}
	case t.Heap < 0:
		return wasm.HeapCont <= t.Heap && t.Heap <= wasm.HeapNoCont
	}
	return int(t.Heap) < heap.NumDefined()
}

// Top returns the greatest type of the family that the reference type t is in.
func Top(t wasm.ValType) wasm.ValType {
	top := wasm.HeapAny
	switch t.Heap {
	case wasm.HeapFunc, wasm.HeapNoFunc:
		top = wasm.HeapFunc
	case wasm.HeapExtern, wasm.HeapNoExtern:
		top = wasm.HeapExtern
	case wasm.HeapExn, wasm.HeapNoExn:
		top = wasm.HeapExn
	case wasm.HeapCont, wasm.HeapNoCont:
		top = wasm.HeapCont
	default:
		if defined := Defined(t); defined != nil && defined.Form == heap.FormFunc {
			top = wasm.HeapFunc
		} else if defined != nil && defined.Form == heap.FormCont {
			top = wasm.HeapCont
		}
	}
	return wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: top}
}

// isTraced reports whether a value of type t is an abi.Ref.
func isTraced(t wasm.ValType) bool {
	return t.Kind == wasm.KindRef && Top(t).Heap != wasm.HeapFunc
}

// refTo returns the type of a reference to t that is not null.
func refTo(t *heap.Type) wasm.ValType {
	return wasm.ValType{Kind: wasm.KindRef, Heap: wasm.HeapType(t.Canonical)}
}

// TypeName spells t as the text format does, but a defined type as its form and number.
func TypeName(t wasm.ValType) string {
	if !IsValueType(t) || Defined(t) == nil {
		return t.String()
	}
	null := ""
	if t.Nullable {
		null = "null "
	}
	form := [...]string{heap.FormFunc: "func", heap.FormStruct: "struct", heap.FormArray: "array", heap.FormCont: "cont"}[Defined(t).Form]
	return fmt.Sprintf("(ref %s%s#%d)", null, form, t.Heap)
}

// Unpacked returns the type of the values that a field of type t takes and gives.
func Unpacked(t wasm.ValType) wasm.ValType {
	if t.Kind == wasm.KindI8 || t.Kind == wasm.KindI16 {
		return wasm.I32
	}
	return t
}
