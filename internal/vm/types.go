package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// The value types that leave this package are canonical: in place of a type index they have the
// wasm.CanonicalID of package heap.

// IsValueType reports whether t, which may hold any bits, is a canonical value type.
func IsValueType(t wasm.ValType) bool {
	switch {
	case t.Kind != wasm.KindRef:
		return wasm.KindI32 <= t.Kind && t.Kind <= wasm.KindV128 && t == wasm.ValType{Kind: t.Kind}
	case t.Heap < 0:
		return wasm.HeapCont <= t.Heap && t.Heap <= wasm.HeapNoCont
	}
	return heap.Referent(t) != nil
}

// Top returns the greatest type of the family that the reference type t is in.
func Top(t wasm.ValType) wasm.ValType {
	if defined := heap.Referent(t); defined != nil {
		t.Heap = wasm.Form(defined.Form).Heap()
	}
	return wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: t.Heap.Top()}
}

// keepType keeps the defined type that t refers to, if it has one, for the store's life.
func (s *Store) keepType(t wasm.ValType) error {
	if t.Kind != wasm.KindRef || t.Heap < 0 || s.types[heap.Referent(t)] {
		return nil
	}
	defined, err := heap.Retain(wasm.CanonicalID(t.Heap))
	if err == nil {
		s.ownType(defined)
	}
	return err
}

// funcType returns the plain type with a signature, which lasts for the store's life.
func (s *Store) funcType(signature wasm.FuncType) (*heap.Type, error) {
	t, err := heap.RegisterFunc(signature)
	if err == nil {
		s.ownType(t)
	}
	return t, err
}

// ownType leaves the release of t to the store.
func (s *Store) ownType(t *heap.Type) {
	if s.types[t] {
		heap.Release(t)
		return
	}
	if s.types == nil {
		s.types = make(map[*heap.Type]bool)
	}
	s.types[t] = true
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
	if t.Kind != wasm.KindRef || t.Heap < 0 {
		return t.String()
	}
	null, form := "", "gone"
	if t.Nullable {
		null = "null "
	}
	if defined := heap.Referent(t); defined != nil {
		form = [...]string{heap.FormFunc: "func", heap.FormStruct: "struct", heap.FormArray: "array", heap.FormCont: "cont"}[defined.Form]
	}
	return fmt.Sprintf("(ref %s%s#%d)", null, form, t.Heap)
}

// Unpacked returns the type of the values that a field of type t takes and gives.
func Unpacked(t wasm.ValType) wasm.ValType {
	if t.Kind == wasm.KindI8 || t.Kind == wasm.KindI16 {
		return wasm.I32
	}
	return t
}

// Bits is any one value in the form that compiled code uses.
type Bits = exec.Bits
