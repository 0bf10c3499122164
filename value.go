package pith

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Value is a WebAssembly value with its type. Floats keep their exact bits, those of a NaN
// included. The zero Value has no type, and nothing accepts it.
//
// Each accessor panics if the value is of another type.
type Value struct {
	typ  ValueType
	bits vm.Bits
	ref  any // a *Func or the host's value; nil for a null reference
}

// I32 returns an i32.
func I32(v int32) Value { return Value{typ: TypeI32, bits: vm.Bits{uint64(uint32(v))}} }

// I64 returns an i64.
func I64(v int64) Value { return Value{typ: TypeI64, bits: vm.Bits{uint64(v)}} }

// F32 returns an f32.
func F32(v float32) Value { return Value{typ: TypeF32, bits: vm.Bits{uint64(math.Float32bits(v))}} }

// F64 returns an f64.
func F64(v float64) Value { return Value{typ: TypeF64, bits: vm.Bits{math.Float64bits(v)}} }

// V128 returns a v128 whose bytes are in the order of memory, lowest lane first.
func V128(v [16]byte) Value {
	return Value{typ: TypeV128, bits: vm.Bits{binary.LittleEndian.Uint64(v[:8]), binary.LittleEndian.Uint64(v[8:])}}
}

// FuncRef returns a reference to f, which is null if f is nil.
func FuncRef(f *Func) Value {
	if f == nil {
		return Value{typ: TypeFuncRef}
	}
	return Value{typ: TypeFuncRef, ref: f}
}

// ExternRef returns a reference to any Go value, which is null if v is nil. A guest can hold it
// and hand it back, but not look inside.
func ExternRef(v any) Value { return Value{typ: TypeExternRef, ref: v} }

// Type returns the value's type.
func (v Value) Type() ValueType { return v.typ }

// I32 returns the value of an i32.
func (v Value) I32() int32 { return int32(v.as(TypeI32).bits[0]) }

// I64 returns the value of an i64.
func (v Value) I64() int64 { return int64(v.as(TypeI64).bits[0]) }

// F32 returns the value of an f32.
func (v Value) F32() float32 { return math.Float32frombits(uint32(v.as(TypeF32).bits[0])) }

// F64 returns the value of an f64.
func (v Value) F64() float64 { return math.Float64frombits(v.as(TypeF64).bits[0]) }

// V128 returns the bytes of a v128 in the order of memory.
func (v Value) V128() (b [16]byte) {
	binary.LittleEndian.PutUint64(b[:8], v.as(TypeV128).bits[0])
	binary.LittleEndian.PutUint64(b[8:], v.bits[1])
	return b
}

// FuncRef returns the function that a funcref refers to, or nil if it is null.
func (v Value) FuncRef() *Func {
	f, _ := v.as(TypeFuncRef).ref.(*Func)
	return f
}

// ExternRef returns the Go value that an externref refers to, or nil if it is null.
func (v Value) ExternRef() any { return v.as(TypeExternRef).ref }

func (v Value) as(t ValueType) Value {
	if v.typ != t {
		panic(fmt.Sprintf("pith: %v used as %v", v.typ, t))
	}
	return v
}

// String formats the value without its type: integers signed, floats in their shortest form, a
// v128 as one hexadecimal number, and a reference as "null" or the name of its type.
func (v Value) String() string {
	switch v.typ {
	case TypeI32:
		return strconv.Itoa(int(v.I32()))
	case TypeI64:
		return strconv.FormatInt(v.I64(), 10)
	case TypeF32:
		return strconv.FormatFloat(float64(v.F32()), 'g', -1, 32)
	case TypeF64:
		return strconv.FormatFloat(v.F64(), 'g', -1, 64)
	case TypeV128:
		return fmt.Sprintf("0x%016x%016x", v.bits[1], v.bits[0])
	}
	if v.typ != 0 && v.ref == nil {
		return "null"
	}
	return v.typ.String()
}

// lower writes the form that v has inside s, which the caller has locked, to the start of slots.
func (v *Value) lower(s *vm.Store, want wasm.ValType, slots []uint64) error {
	if v.typ != valueType(want) {
		return fmt.Errorf("got %v, need %v", v.typ, want)
	}
	switch v.typ {
	case TypeFuncRef:
		ref, err := s.FuncRef(v.FuncRef().vm())
		if err != nil {
			return err
		}
		slots[0] = ref
	case TypeExternRef:
		slots[0] = s.ExternRef(v.ref)
	case TypeV128:
		slots[0], slots[1] = v.bits[0], v.bits[1]
	default:
		slots[0] = v.bits[0]
	}
	return nil
}

// lift is the inverse of lower, for a zero v. It ignores the bits that type t does not use.
func (v *Value) lift(s *vm.Store, t wasm.ValType, slots []uint64) {
	switch v.typ = valueType(t); v.typ {
	case TypeI32, TypeF32:
		v.bits[0] = uint64(uint32(slots[0]))
	case TypeV128:
		v.bits[0], v.bits[1] = slots[0], slots[1]
	case TypeFuncRef:
		*v = FuncRef((*Func)(s.FuncOf(slots[0])))
	case TypeExternRef:
		v.ref = s.ExternOf(slots[0])
	default:
		v.bits[0] = slots[0]
	}
}

// lowerAll writes values to the store's value area. Errors call each a what.
func lowerAll(s *vm.Store, what string, values []Value, types []wasm.ValType) error {
	if len(values) != len(types) {
		return fmt.Errorf("got %d %ss, need %d: %s", len(values), what, len(types), typeList(convertAll(types, valueType)))
	}
	slots := s.Slots()[:]
	for i, t := range types {
		if err := values[i].lower(s, t, slots); err != nil {
			return fmt.Errorf("%s %d: %w", what, i+1, err)
		}
		slots = slots[vm.SlotCount(t):]
	}
	return nil
}

// liftAll reads values from the store's value area.
func liftAll(s *vm.Store, types []wasm.ValType) []Value {
	values, slots := make([]Value, len(types)), s.Slots()[:]
	for i, t := range types {
		values[i].lift(s, t, slots)
		slots = slots[vm.SlotCount(t):]
	}
	return values
}
