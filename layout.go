package pith

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/pithwasm/pith/internal/vm"
)

// A layout says where the numbers of a T are, in order. Reflection finds that out once; calls then
// copy by offset, which is why this file uses unsafe.
type layout[T any] []field

type field struct {
	offset uintptr
	wide   bool // 8 bytes, not 4
	typ    ValueType
}

var numberTypes = map[reflect.Kind]ValueType{
	reflect.Int32: TypeI32, reflect.Uint32: TypeI32,
	reflect.Int64: TypeI64, reflect.Uint64: TypeI64,
	reflect.Float32: TypeF32, reflect.Float64: TypeF64,
}

// A signature is the layouts of a function's parameters and results.
type signature[P, R any] struct {
	params  layout[P]
	results layout[R]
}

func signatureOf[P, R any]() (*signature[P, R], error) {
	params, err := layoutOf[P]()
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	results, err := layoutOf[R]()
	if err != nil {
		return nil, fmt.Errorf("results: %w", err)
	}
	sig := &signature[P, R]{params, results}
	return sig, sig.funcType().check()
}

func (s *signature[P, R]) funcType() FuncType {
	return FuncType{s.params.types(), s.results.types()}
}

func layoutOf[T any]() (layout[T], error) {
	t := reflect.TypeFor[T]()
	members := []reflect.StructField{{Type: t}}
	if t.Kind() == reflect.Struct {
		members = members[:0]
		for member := range t.Fields() {
			members = append(members, member)
		}
	}
	var l layout[T]
	for _, m := range members {
		typ, ok := numberTypes[m.Type.Kind()]
		if !ok {
			return nil, fmt.Errorf("%v is no WebAssembly number: use int32, uint32, int64, uint64, float32 or float64", m.Type)
		}
		l = append(l, field{offset: m.Offset, wide: m.Type.Size() == 8, typ: typ})
	}
	return l, nil
}

func (l layout[T]) types() []ValueType {
	return convertAll(l, func(f field) ValueType { return f.typ })
}

// load fills v from the value area.
func (l layout[T]) load(slots *vm.Slots, v *T) {
	for i, f := range l {
		if p := unsafe.Add(unsafe.Pointer(v), f.offset); f.wide {
			*(*uint64)(p) = slots[i]
		} else {
			// The guest has just written 4 bytes, and reading 8 would wait for them to reach the cache.
			*(*uint32)(p) = *(*uint32)(unsafe.Pointer(&slots[i]))
		}
	}
}

// store writes v to the value area.
func (l layout[T]) store(slots *vm.Slots, v *T) {
	for i, f := range l {
		if p := unsafe.Add(unsafe.Pointer(v), f.offset); f.wide {
			slots[i] = *(*uint64)(p)
		} else {
			slots[i] = uint64(*(*uint32)(p))
		}
	}
}
