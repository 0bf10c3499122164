package heap

import (
	"errors"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Form tells the kinds of type apart.
type Form uint8

// The forms that modules define, and the two that the runtime adds.
const (
	FormFunc   = Form(wasm.FormFunc)
	FormStruct = Form(wasm.FormStruct)
	FormArray  = Form(wasm.FormArray)
	FormCont   = Form(wasm.FormCont)

	FormException = FormCont + 1
	FormBox       = FormCont + 2 // holds a Go value
)

// The fields of an exception.
const (
	ExceptionTag    = iota // its abi.TagID
	ExceptionNote          // a reference for the runtime's own use
	ExceptionValues        // the first of its values, which are laid out as arguments are
)

// ErrTypeGone says that a canonical ID stands for no type.
var ErrTypeGone = errors.New("the type is gone: all images and stores that used it have been closed")

// Type describes a type that has a descriptor. It never changes, and can still be read once it has
// been released, when its IDs mean nothing. The value types in it are canonical.
type Type struct {
	ID        abi.TypeID
	Canonical wasm.CanonicalID
	Form      Form
	depth     uint8   // the number of its supertypes
	Fields    []Field // an array has one, for its elements
	Func      wasm.FuncType

	super     *Type
	group     *group // nil for the runtime's own
	exception atomic.Pointer[Type]
}

// Field is a field of an object, or the element of an array.
type Field struct {
	Type         wasm.ValType
	Mutable      bool
	Traced       bool // it holds an abi.Ref
	Offset, Size uint32
}

func (t *Type) extend(super *Type) { t.super, t.depth = super, super.depth+1 }

// Extends reports whether t is super, or is declared to extend it at any remove.
func (t *Type) Extends(super *Type) bool {
	for t.depth > super.depth {
		t = t.super
	}
	return t == super
}

// Defined returns the type that a module or the host has defined with an ID, or nil if there is none.
func Defined(id wasm.CanonicalID) *Type {
	if t := registry.area.find(id); t != nil && t.group != nil {
		return t
	}
	return nil
}

// Referent returns the defined type that a canonical value type refers to, or nil.
func Referent(t wasm.ValType) *Type {
	if !isDefined(t) {
		return nil
	}
	return Defined(wasm.CanonicalID(t.Heap))
}

func isDefined(t wasm.ValType) bool { return t.Kind == wasm.KindRef && t.Heap >= 0 }

// isFuncRef takes a canonical reference type.
func isFuncRef(t wasm.ValType) bool {
	defined := Referent(t)
	return t.Heap == wasm.HeapFunc || t.Heap == wasm.HeapNoFunc || defined != nil && defined.Form == FormFunc
}

// TypeAt returns the type with the given descriptor.
func TypeAt(id abi.TypeID) *Type {
	return registry.area.find(registry.area.base().shape(id).canonical)
}

// AddressArray returns the type of the runtime's own arrays of 64-bit numbers, once there is a heap.
func AddressArray() *Type { return registry.addresses }

// TypeArea returns the address from which an abi.TypeID counts, once any type has been registered.
func TypeArea() uint64 {
	return uint64(registry.area.base())
}

// Matches reports whether a value of the canonical type sub may be used where super is wanted. A type
// that is gone matches none.
func Matches(sub, super wasm.ValType) bool {
	have, want := Referent(sub), Referent(super)
	switch {
	case isDefined(sub) && have == nil || isDefined(super) && want == nil:
		return false
	case have != nil && want != nil:
		return (super.Nullable || !sub.Nullable) && have.Extends(want)
	case have != nil:
		sub.Heap = wasm.Form(have.Form).Heap()
	case want != nil:
		super.Heap = wasm.Form(want.Form).Heap().Bottom() // Of the abstract types, only that is below it.
	}
	return wasm.AbstractMatches(sub, super)
}
