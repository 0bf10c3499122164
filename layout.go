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

func layoutsOf[P, R any]() (params layout[P], results layout[R], err error) {
	if params, err = layoutOf[P](); err != nil {
		return nil, nil, fmt.Errorf("parameters: %w", err)
	}
	if results, err = layoutOf[R](); err != nil {
		return nil, nil, fmt.Errorf("results: %w", err)
	}
	return params, results, FuncType{params.types(), results.types()}.check()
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
			*(*uint32)(p) = uint32(slots[i])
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
