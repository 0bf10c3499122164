package pith

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Value is a WebAssembly value with its type. Floats keep their exact bits, those of a NaN
// included. The zero Value has no type, and nothing accepts it.
//
// The type of a reference is that of its family: [TypeFuncRef], [TypeExternRef], [TypeAnyRef] or
// [TypeExnRef]. It is accepted for any type of the family that what it refers to has.
//
// Each accessor panics if the value is of another type.
type Value struct {
	// Go keeps up to four words in registers. With a fifth, copying would be most of a call to a DynamicHostFunc.
	typ  ValueType
	bits uint64
	// ref is a *Func, an *Object, an I31 or the host's value, or nil for a null reference. For a v128 it is the high uint64.
	ref any
}

// I32 returns an i32.
func I32(v int32) Value { return Value{typ: TypeI32, bits: uint64(uint32(v))} }

// I64 returns an i64.
func I64(v int64) Value { return Value{typ: TypeI64, bits: uint64(v)} }

// F32 returns an f32.
func F32(v float32) Value { return Value{typ: TypeF32, bits: uint64(math.Float32bits(v))} }

// F64 returns an f64.
func F64(v float64) Value { return Value{typ: TypeF64, bits: math.Float64bits(v)} }

// V128 returns a v128 whose bytes are in the order of memory, lowest lane first.
func V128(v [16]byte) Value {
	return Value{typ: TypeV128, bits: binary.LittleEndian.Uint64(v[:8]), ref: binary.LittleEndian.Uint64(v[8:])}
}

// Type returns the value's type.
func (v Value) Type() ValueType { return v.typ }

// I32 returns the value of an i32.
func (v Value) I32() int32 { return int32(v.as(TypeI32).bits) }

// I64 returns the value of an i64.
func (v Value) I64() int64 { return int64(v.as(TypeI64).bits) }

// F32 returns the value of an f32.
func (v Value) F32() float32 { return math.Float32frombits(uint32(v.as(TypeF32).bits)) }

// F64 returns the value of an f64.
func (v Value) F64() float64 { return math.Float64frombits(v.as(TypeF64).bits) }

// V128 returns the bytes of a v128 in the order of memory.
func (v Value) V128() (b [16]byte) {
	binary.LittleEndian.PutUint64(b[:8], v.as(TypeV128).bits)
	binary.LittleEndian.PutUint64(b[8:], v.high())
	return b
}

func (v Value) as(t ValueType) Value {
	if v.typ != t {
		panicMisused(v.typ, t)
	}
	return v
}

//go:noinline
func panicMisused(have, want ValueType) { panic(fmt.Sprintf("pith: %v used as %v", have, want)) }

// high returns the second half of a v128, and zero for any other number.
func (v Value) high() uint64 {
	high, _ := v.ref.(uint64)
	return high
}

// String formats the value without its type: integers signed, floats in their shortest form, a
// v128 as one hexadecimal number, and a reference as "null", an [I31]'s number or its type's name.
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
		return fmt.Sprintf("0x%016x%016x", v.high(), v.bits)
	}
	if v.IsNull() {
		return "null"
	}
	if n, ok := v.ref.(I31); ok {
		return strconv.Itoa(int(n))
	}
	return v.typ.String()
}

// lower returns the form that v has inside s, which the caller has locked. A reference is valid until
// the next collection, which lowering may start with.
func (v *Value) lower(s *vm.Store, want wasm.ValType) (vm.Bits, error) {
	s.Poll()
	low, high, err := v.convert(s, want)
	return vm.Bits{low, high}, err
}

// convert is lower without the collection.
func (v *Value) convert(s *vm.Store, want wasm.ValType) (low, high uint64, err error) {
	switch have := v.typ.wasm(); {
	case have.Kind == wasm.KindRef:
		low, err = v.lowerRef(s, want)
		return low, 0, err
	case have != want:
		return 0, 0, fmt.Errorf("got %v, need %v", v.typ, valueType(want))
	}
	return v.bits, v.high(), nil
}

// lift is the inverse of lower. It ignores the bits that type t does not use.
func lift(s *vm.Store, t wasm.ValType, bits vm.Bits) Value {
	if t.Kind == wasm.KindRef {
		return holdRef(s, t, bits[0])
	}
	return liftNumber(t, bits[0], bits[1])
}

func holdRef(s *vm.Store, t wasm.ValType, bits uint64) Value {
	family, target := s.Target(t, bits)
	return liftRef(family, bits, target)
}

// liftHeld is lift for a value that needs its store no more.
func liftHeld(v vm.Value) Value {
	if v.Type.Kind == wasm.KindRef {
		return liftRef(v.Type, v.Bits[0], v.Target)
	}
	return liftNumber(v.Type, v.Bits[0], v.Bits[1])
}

func liftNumber(t wasm.ValType, low, high uint64) Value {
	switch t.Kind {
	case wasm.KindI32:
		return Value{typ: TypeI32, bits: uint64(uint32(low))}
	case wasm.KindF32:
		return Value{typ: TypeF32, bits: uint64(uint32(low))}
	case wasm.KindV128:
		return Value{typ: TypeV128, bits: low, ref: high}
	}
	return Value{typ: valueType(t), bits: low}
}

// lowerAll writes values to the store's value area. Errors call each a what.
func lowerAll(s *vm.Store, what string, values []Value, types []wasm.ValType) error {
	slots := s.Thread().Slots()[:]
	return lowerEach(s, what, values, types, func(i int, low, high uint64) {
		slots[0], slots[1] = low, high // The area has slots to spare.
		slots = slots[exec.SlotCount(types[i]):]
	})
}

// lowerList is like lowerAll, but returns the values.
func lowerList(s *vm.Store, what string, values []Value, types []wasm.ValType) ([]vm.Bits, error) {
	list := make([]vm.Bits, len(values))
	return list, lowerEach(s, what, values, types, func(i int, low, high uint64) { list[i] = vm.Bits{low, high} })
}

func lowerEach(s *vm.Store, what string, values []Value, types []wasm.ValType, put func(i int, low, high uint64)) error {
	if len(values) != len(types) {
		return fmt.Errorf("got %d %ss, need %d: %s", len(values), what, len(types), typeList(convertAll(types, valueType)))
	}
	s.Poll()
	for i, t := range types {
		low, high, err := values[i].convert(s, t)
		if err != nil {
			return fmt.Errorf("%s %d: %w", what, i+1, err)
		}
		put(i, low, high)
	}
	return nil
}

// liftAll reads values from the store's value area.
func liftAll(s *vm.Store, types []wasm.ValType) []Value {
	values, slots := make([]Value, len(types)), s.Thread().Slots()[:]
	for i, t := range types {
		if t.Kind == wasm.KindRef {
			values[i] = holdRef(s, t, slots[0])
		} else {
			values[i] = liftNumber(t, slots[0], slots[1]) // The area has slots to spare.
		}
		slots = slots[exec.SlotCount(t):]
	}
	return values
}
