package pith

import (
	"fmt"
	"reflect"

	"github.com/pithwasm/pith/internal/vm"
)

// A layout says where the numbers of a T are, and which types they have. Reflection finds that out once.
type layout[T any] struct {
	vm.Layout
	types []ValueType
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
	return FuncType{s.params.types, s.results.types}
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
			return l, fmt.Errorf("%v is no WebAssembly number: use int32, uint32, int64, uint64, float32 or float64", m.Type)
		}
		l.Fields = append(l.Fields, vm.Field{Offset: m.Offset, Wide: m.Type.Size() == 8})
		l.types = append(l.types, typ)
	}
	l.Word = t.Size() == 4
	return l, nil
}
