// Package gofunc makes host functions of ordinary Go functions, by reflection.
package gofunc

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
)

var (
	contextType = reflect.TypeFor[context.Context]()
	moduleType  = reflect.TypeFor[api.Module]()
	valueTypes  = map[reflect.Kind]api.ValueType{
		reflect.Int32: api.ValueTypeI32, reflect.Uint32: api.ValueTypeI32, reflect.Float32: api.ValueTypeF32,
		reflect.Int64: api.ValueTypeI64, reflect.Uint64: api.ValueTypeI64, reflect.Float64: api.ValueTypeF64,
		reflect.Uintptr: api.ValueTypeExternref,
	}
)

// Wrap returns an api.GoModuleFunction if f takes a context and then a module, and otherwise an api.GoFunction.
func Wrap(f any) (wrapped any, sig definition.Signature, err error) {
	fn := function{value: reflect.ValueOf(f)}
	if fn.value.Kind() != reflect.Func {
		return nil, sig, fmt.Errorf("kind != func: %v", fn.value.Kind())
	}
	for t := range fn.value.Type().Ins() {
		switch i := fn.leading + len(fn.params); {
		case i == 0 && t == contextType, i == 1 && fn.leading == 1 && t == moduleType:
			fn.leading++
		case t == moduleType:
			return nil, sig, errors.New("invalid signature: api.Module parameter must be preceded by context.Context")
		case t == contextType:
			return nil, sig, fmt.Errorf("param[%d] is a context.Context, which may be defined only once as param[0]", i)
		case valueTypes[t.Kind()] == 0:
			return nil, sig, fmt.Errorf("param[%d] is unsupported: %v", i, t.Kind())
		default:
			fn.params, sig.Params = append(fn.params, t), append(sig.Params, valueTypes[t.Kind()])
		}
	}
	for t := range fn.value.Type().Outs() {
		switch {
		case t == reflect.TypeFor[error]():
			return nil, sig, fmt.Errorf("result[%d] is an error, which is unsupported", len(sig.Results))
		case valueTypes[t.Kind()] == 0:
			return nil, sig, fmt.Errorf("result[%d] is unsupported: %v", len(sig.Results), t.Kind())
		}
		sig.Results = append(sig.Results, valueTypes[t.Kind()])
	}
	if fn.leading == 2 {
		return api.GoModuleFunc(fn.call), sig, nil
	}
	return api.GoFunc(func(ctx context.Context, stack []uint64) { fn.call(ctx, nil, stack) }), sig, nil
}

type function struct {
	value reflect.Value
	// leading counts the context and the module, and params has the types of those after them.
	leading int
	params  []reflect.Type
}

func (f *function) call(ctx context.Context, mod api.Module, stack []uint64) {
	// Values of the very types of the parameters spare Call from checking their methods.
	leading := &struct {
		Context context.Context
		Module  api.Module
	}{ctx, mod}
	args := make([]reflect.Value, 0, 16)
	for i := range f.leading {
		args = append(args, reflect.ValueOf(leading).Elem().Field(i))
	}
	for i, t := range f.params {
		args = append(args, decode(t, stack[i]))
	}
	for i, result := range f.value.Call(args) {
		stack[i] = encode(result)
	}
}

func decode(t reflect.Type, word uint64) reflect.Value {
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Int32, reflect.Int64:
		v.SetInt(int64(word))
	case reflect.Float32:
		return reflect.ValueOf(api.DecodeF32(word)).Convert(t) // SetFloat would change a signalling NaN.
	case reflect.Float64:
		v.SetFloat(api.DecodeF64(word))
	default:
		v.SetUint(word)
	}
	return v
}

func encode(v reflect.Value) uint64 {
	switch v.Kind() {
	case reflect.Int32:
		return api.EncodeI32(int32(v.Int()))
	case reflect.Int64:
		return api.EncodeI64(v.Int())
	case reflect.Float32:
		return api.EncodeF32(v.Convert(reflect.TypeFor[float32]()).Interface().(float32))
	case reflect.Float64:
		return api.EncodeF64(v.Float())
	}
	return v.Uint()
}
