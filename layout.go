package pith

import (
	"fmt"
	"reflect"

	"github.com/pithwasm/pith/internal/vm/exec"
)

// A layout says where the numbers of a Go type are, and which types they have. Reflection finds that
// out once. None of this is generic, or a host would link a copy for each of its signatures.
type layout struct {
	exec.Layout
	types []ValueType
}

var numberTypes = map[reflect.Kind]ValueType{
	reflect.Int32: TypeI32, reflect.Uint32: TypeI32,
	reflect.Int64: TypeI64, reflect.Uint64: TypeI64,
	reflect.Float32: TypeF32, reflect.Float64: TypeF64,
}

// A signature is the layouts of a function's parameters and results.
type signature struct {
	params  layout
	results layout
}

func signatureOf(p, r reflect.Type) (*signature, error) {
	params, err := layoutOf(p)
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	results, err := layoutOf(r)
	if err != nil {
		return nil, fmt.Errorf("results: %w", err)
	}
	sig := &signature{params, results}
	return sig, sig.funcType().check()
}

func (s *signature) funcType() FuncType {
	return FuncType{s.params.types, s.results.types}
}

func layoutOf(t reflect.Type) (layout, error) {
	members := []reflect.StructField{{Type: t}}
	if t.Kind() == reflect.Struct {
		members = members[:0]
		for member := range t.Fields() {
			members = append(members, member)
		}
	}
	var l layout
	for _, m := range members {
		typ, ok := numberTypes[m.Type.Kind()]
		if !ok {
			return l, fmt.Errorf("%v is no WebAssembly number: use int32, uint32, int64, uint64, float32 or float64", m.Type)
		}
		l.Fields = append(l.Fields, exec.Field{Offset: m.Offset, Wide: m.Type.Size() == 8})
		l.types = append(l.types, typ)
	}
	l.Word = t.Size() == 4
	return l, nil
}
