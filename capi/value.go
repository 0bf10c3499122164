package main

// #include "bridge.h"
import "C"

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/pithwasm/pith"
)

// A value is a pith_value, whose union cgo shows only as bytes. Its type has the number that Go gives it.
type value struct {
	typ  C.pith_type
	bits [2]uint64
}

var valueTypes = []pith.ValueType{pith.TypeI32, pith.TypeI64, pith.TypeF32, pith.TypeF64, pith.TypeV128}

func valueAt(array *C.pith_value, i int) *value {
	return (*value)(unsafe.Add(unsafe.Pointer(array), i*C.sizeof_pith_value))
}

func typeName(t C.pith_type) string {
	if t < C.PITH_I32 || t > C.PITH_V128 {
		return "type " + strconv.Itoa(int(t))
	}
	return pith.ValueType(t).String()
}

func (v *value) vector() *[16]byte { return (*[16]byte)(unsafe.Pointer(&v.bits)) }

// narrow reads no more than C has written of a 32-bit number. A wider load would wait for that store.
func (v *value) narrow() uint32 { return *(*uint32)(unsafe.Pointer(&v.bits)) }

func fromValue(from pith.Value) value {
	v := value{typ: C.pith_type(from.Type())}
	switch v.typ {
	case C.PITH_I32:
		v.bits[0] = uint64(uint32(from.I32()))
	case C.PITH_I64:
		v.bits[0] = uint64(from.I64())
	case C.PITH_F32:
		v.bits[0] = uint64(math.Float32bits(from.F32()))
	case C.PITH_F64:
		v.bits[0] = math.Float64bits(from.F64())
	case C.PITH_V128:
		*v.vector() = from.V128()
	}
	return v
}

// toValue gives the zero Value, which nothing accepts, for a type that is none.
func (v *value) toValue() pith.Value {
	switch v.typ {
	case C.PITH_I32:
		return pith.I32(int32(v.narrow()))
	case C.PITH_I64:
		return pith.I64(int64(v.bits[0]))
	case C.PITH_F32:
		return pith.F32(math.Float32frombits(v.narrow()))
	case C.PITH_F64:
		return pith.F64(math.Float64frombits(v.bits[0]))
	case C.PITH_V128:
		return pith.V128(*v.vector())
	}
	return pith.Value{}
}

// putWords writes the value from words[i], as pith.BindBits takes it, and returns the index after it.
func (v *value) putWords(words []uint64, i int) int {
	switch v.typ {
	case C.PITH_I32, C.PITH_F32:
		words[i] = uint64(v.narrow())
	case C.PITH_V128:
		words[i], words[i+1] = v.bits[0], v.bits[1]
		return i + 2
	default:
		words[i] = v.bits[0]
	}
	return i + 1
}

// takeWords is the inverse.
func (v *value) takeWords(t pith.ValueType, words []uint64, i int) int {
	v.typ, v.bits[0] = C.pith_type(t), words[i]
	if t == pith.TypeV128 {
		v.bits[1] = words[i+1]
		return i + 2
	}
	return i + 1
}
