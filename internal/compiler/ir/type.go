package ir

import "github.com/pithwasm/pith/internal/wasm"

// Type is the type of a value. A function reference is an address, and so an I64.
type Type uint8

// The types.
const (
	Void Type = iota
	I32
	I64
	// Ref is an abi.Ref, which the collector must be able to find and change during a call.
	Ref
	F32
	F64
	V128
)

var types = [...]struct {
	name     string
	size     uint8
	inVector bool
}{
	Void: {"void", 0, false},
	I32:  {"i32", 4, false},
	I64:  {"i64", 8, false},
	Ref:  {"ref", 4, false},
	F32:  {"f32", 4, true},
	F64:  {"f64", 8, true},
	V128: {"v128", 16, true},
}

func (t Type) String() string { return types[t].name }

// Size returns the number of bytes that a value of the type takes in memory.
func (t Type) Size() uint8 { return types[t].size }

// Bits returns the width of the type.
func (t Type) Bits() int64 { return 8 * int64(t.Size()) }

// InVectorRegister reports whether t is a floating-point or vector type.
func (t Type) InVectorRegister() bool { return types[t].inVector }

// Unsigned returns the bits of a constant of type t, without the extension of their sign.
func (t Type) Unsigned(bits int64) uint64 {
	if t.Size() == 4 {
		return uint64(uint32(bits))
	}
	return uint64(bits)
}

// TypeOf returns the type that represents t, whose index, if it has one, is into types.
func TypeOf(t wasm.ValType, types []wasm.SubType) Type {
	if t.Kind == wasm.KindRef && t.IsFuncRef(types) {
		return I64
	}
	return typesByKind[t.Kind]
}

var typesByKind = [...]Type{
	wasm.KindI32: I32, wasm.KindI64: I64, wasm.KindF32: F32, wasm.KindF64: F64,
	wasm.KindV128: V128, wasm.KindRef: Ref, wasm.KindI8: I32, wasm.KindI16: I32,
}
