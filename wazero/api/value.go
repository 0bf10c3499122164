package api

import (
	"fmt"
	"math"
)

// An ExternType is the kind of an import or an export, by its byte in the binary format.
type ExternType = byte

// The kinds of import and export.
const (
	ExternTypeFunc ExternType = iota
	ExternTypeTable
	ExternTypeMemory
	ExternTypeGlobal
)

// Their keywords in the text format.
const (
	ExternTypeFuncName   = "func"
	ExternTypeTableName  = "table"
	ExternTypeMemoryName = "memory"
	ExternTypeGlobalName = "global"
)

// ExternTypeName returns the keyword for a kind, or its number if there is none.
func ExternTypeName(et ExternType) string {
	if names := [...]string{ExternTypeFuncName, ExternTypeTableName, ExternTypeMemoryName, ExternTypeGlobalName}; int(et) < len(names) {
		return names[et]
	}
	return fmt.Sprintf("%#x", et)
}

// A ValueType is the type of a parameter, a result or a global, by its byte in the binary format. A value
// travels as a uint64, which the Encode and Decode functions convert. A vector takes two.
type ValueType = byte

// The types that a host function can have. An externref is a uintptr, and null is zero.
const (
	ValueTypeI32       ValueType = 0x7f
	ValueTypeI64       ValueType = 0x7e
	ValueTypeF32       ValueType = 0x7d
	ValueTypeF64       ValueType = 0x7c
	ValueTypeExternref ValueType = 0x6f
)

var valueTypeNames = map[ValueType]string{
	ValueTypeI32: "i32", ValueTypeI64: "i64", ValueTypeF32: "f32", ValueTypeF64: "f64", ValueTypeExternref: "externref",
}

// ValueTypeName returns the keyword for one of those types, or "unknown".
func ValueTypeName(t ValueType) string {
	if name, ok := valueTypeNames[t]; ok {
		return name
	}
	return "unknown"
}

// EncodeI32 returns the word for an i32.
func EncodeI32(input int32) uint64 { return uint64(uint32(input)) }

// DecodeI32 returns the i32 in a word.
func DecodeI32(input uint64) int32 { return int32(input) }

// EncodeU32 returns the word for an unsigned i32.
func EncodeU32(input uint32) uint64 { return uint64(input) }

// DecodeU32 returns the i32 in a word, as unsigned.
func DecodeU32(input uint64) uint32 { return uint32(input) }

// EncodeI64 returns the word for an i64.
func EncodeI64(input int64) uint64 { return uint64(input) }

// EncodeF32 returns the word for an f32.
func EncodeF32(input float32) uint64 { return uint64(math.Float32bits(input)) }

// DecodeF32 returns the f32 in a word.
func DecodeF32(input uint64) float32 { return math.Float32frombits(uint32(input)) }

// EncodeF64 returns the word for an f64.
func EncodeF64(input float64) uint64 { return math.Float64bits(input) }

// DecodeF64 returns the f64 in a word.
func DecodeF64(input uint64) float64 { return math.Float64frombits(input) }

// EncodeExternref returns the word for an externref.
func EncodeExternref(input uintptr) uint64 { return uint64(input) }

// DecodeExternref returns the externref in a word.
func DecodeExternref(input uint64) uintptr { return uintptr(input) }
