package pith

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// I31 is an integer that an anyref or externref holds without an object. A guest gets its low 31
// bits, and they come back sign-extended.
type I31 int32

// Null returns the null reference that fits t and every other type of its family. It panics if t
// is not a reference type.
func Null(t ValueType) Value {
	if t.check() != nil || t.wasm().Kind != wasm.KindRef {
		panic(fmt.Sprintf("pith.Null: %v is not a reference type", t))
	}
	return Value{typ: valueType(vm.Top(t.wasm()))}
}

// FuncRef returns a reference to f, which is null if f is nil.
func FuncRef(f *Func) Value {
	if f == nil {
		return Value{typ: TypeFuncRef}
	}
	return Value{typ: TypeFuncRef, ref: f}
}

// ExternRef returns a reference to any Go value, which is null if v is nil. A guest can hold it
// and hand it back, but not look inside, unless it is an [I31] or an [*Object].
func ExternRef(v any) Value { return Value{typ: TypeExternRef, ref: orNull(v)} }

// AnyRef returns a reference to an [I31], an [*Object] or any other Go value. It is null if v is nil.
func AnyRef(v any) Value { return Value{typ: TypeAnyRef, ref: orNull(v)} }

func orNull(v any) any {
	if o, ok := v.(*Object); ok && o == nil {
		return nil
	}
	return v
}

// ExnRef returns a reference to e, which is null if e is nil.
func ExnRef(e *Exception) Value {
	if e == nil {
		return Value{typ: TypeExnRef}
	}
	return Value{typ: TypeExnRef, ref: (*Object)(e.inner.Object)}
}

// IsNull reports whether v is a null reference.
func (v Value) IsNull() bool { return v.typ.wasm().Kind == wasm.KindRef && v.ref == nil }

// FuncRef returns the function that a funcref refers to, or nil if it is null.
func (v Value) FuncRef() *Func {
	f, _ := v.as(TypeFuncRef).ref.(*Func)
	return f
}

// ExternRef returns what an externref refers to: a Go value, an [I31] or [*Object] that a guest has
// converted, or nil if it is null.
func (v Value) ExternRef() any { return v.as(TypeExternRef).ref }

// AnyRef returns what an anyref refers to: an [I31], an [*Object], a Go value, or nil if it is null.
func (v Value) AnyRef() any { return v.as(TypeAnyRef).ref }

// ExnRef returns the exception that an exnref refers to, or nil if it is null. It uses the store.
func (v Value) ExnRef() (*Exception, error) {
	o, ok := v.as(TypeExnRef).ref.(*Object)
	if !ok {
		return nil, nil
	}
	s := o.vm().Store()
	if err := s.Lock(); err != nil {
		return nil, err
	}
	defer s.Unlock()
	return &Exception{o.vm().Exception()}, nil
}

// lowerRef is convert for a reference.
func (v *Value) lowerRef(s *vm.Store, want wasm.ValType) (ref uint64, err error) {
	if want.Kind != wasm.KindRef || want != v.typ.wasm() && vm.Top(want) != v.typ.wasm() {
		return 0, fmt.Errorf("got %v, need %v", v.typ, valueType(want))
	}
	if v.typ == TypeFuncRef {
		ref, err = s.FuncRef(v.FuncRef().vm())
	} else {
		ref, err = heapRef(s, v.ref)
	}
	if err != nil || want == v.typ.wasm() {
		return ref, err
	}
	if ref == 0 && !want.Nullable {
		return 0, fmt.Errorf("got null, need %v", valueType(want))
	}
	if ref != 0 {
		if have := valueType(s.TypeOf(ref, v.typ.wasm())); !have.Matches(valueType(want)) {
			return 0, fmt.Errorf("got %v, need %v", have, valueType(want))
		}
	}
	return ref, nil
}

func heapRef(s *vm.Store, target any) (uint64, error) {
	switch target := target.(type) {
	case nil:
		return 0, nil
	case I31:
		return vm.I31Ref(int32(target)), nil
	case *Object:
		if target.vm().Store() != s {
			return 0, errors.New("the object belongs to another store")
		}
		return target.vm().GuestRef()
	}
	return s.Box(target)
}

// liftRef is the inverse of lowerRef.
func liftRef(family wasm.ValType, bits uint64, target any) Value {
	v := Value{typ: valueType(family), ref: target}
	switch target := target.(type) {
	case *vm.Func:
		v.ref = (*Func)(target)
	case *vm.Object:
		v.ref = (*Object)(target)
	case nil:
		if bits != 0 {
			v.ref = I31(int32(bits) >> 1)
		}
	}
	return v
}
