package wasm

import "math"

// A module's index spaces each have a type of index. Imports come first in each space.
type (
	// TypeIndex identifies a defined type.
	TypeIndex uint32
	// FuncIndex identifies a function.
	FuncIndex uint32
	// TableIndex identifies a table.
	TableIndex uint32
	// MemoryIndex identifies a memory.
	MemoryIndex uint32
	// GlobalIndex identifies a global.
	GlobalIndex uint32
	// TagIndex identifies an exception tag.
	TagIndex uint32
)

// CodeOffset counts bytes from the start of the code section's contents, as a module's DWARF
// does. Unlike a file offset, it stays the same when custom sections are stripped.
type CodeOffset uint32

// PageSize is the unit in which memories are sized, unless they have BytePages.
const PageSize = 1 << 16

// Kind is the outermost constructor of a value type.
type Kind uint8

// The kinds of value. KindI8 and KindI16 occur only in the fields of structs and arrays.
const (
	KindI32 Kind = iota + 1
	KindI64
	KindF32
	KindF64
	KindV128
	KindRef
	KindI8
	KindI16
)

// HeapType is what a reference points to: a TypeIndex if it is not negative, and otherwise an
// abstract type with the value that the binary format gives it.
type HeapType int32

// The abstract heap types.
const (
	HeapNoCont   HeapType = -0x0b
	HeapNoExn    HeapType = -0x0c
	HeapNoFunc   HeapType = -0x0d
	HeapNoExtern HeapType = -0x0e
	HeapNone     HeapType = -0x0f
	HeapFunc     HeapType = -0x10
	HeapExtern   HeapType = -0x11
	HeapAny      HeapType = -0x12
	HeapEq       HeapType = -0x13
	HeapI31      HeapType = -0x14
	HeapStruct   HeapType = -0x15
	HeapArray    HeapType = -0x16
	HeapExn      HeapType = -0x17
	HeapCont     HeapType = -0x18
)

// ValType is a value type. Nullable and Heap are set only for KindRef.
type ValType struct {
	Kind     Kind
	Nullable bool
	Heap     HeapType
}

// The value types that have a short name.
var (
	I32       = ValType{Kind: KindI32}
	I64       = ValType{Kind: KindI64}
	F32       = ValType{Kind: KindF32}
	F64       = ValType{Kind: KindF64}
	V128      = ValType{Kind: KindV128}
	FuncRef   = ValType{Kind: KindRef, Nullable: true, Heap: HeapFunc}
	ExternRef = ValType{Kind: KindRef, Nullable: true, Heap: HeapExtern}
)

// FuncType is a function's signature.
type FuncType struct {
	Params, Results []ValType
}

// FieldType is a field of a struct, or the element of an array.
type FieldType struct {
	Type    ValType
	Mutable bool
}

// Form tells the composite types apart.
type Form uint8

// The forms of a defined type.
const (
	FormFunc Form = iota
	FormStruct
	FormArray
	FormCont
)

// SubType is one entry of the type index space.
type SubType struct {
	Form   Form
	Func   FuncType    // for FormFunc
	Fields []FieldType // for FormStruct; an array has exactly one, and a continuation one that refers to its function type

	Final    bool
	HasSuper bool
	Super    TypeIndex

	// The recursion group that defines it: GroupLen types from GroupStart.
	GroupStart TypeIndex
	GroupLen   uint32
}

// Limits bounds the size of a memory in pages, or of a table in elements.
type Limits struct {
	Min, Max uint64
	HasMax   bool
	Is64     bool // addressed by i64
	// Only a memory can be Shared by threads, or have pages of one byte.
	Shared, BytePages bool
}

// PageSize returns the bytes in each of a memory's pages.
func (l Limits) PageSize() uint64 {
	if l.BytePages {
		return 1
	}
	return PageSize
}

// Bytes returns the size of that many of a memory's pages, or the greatest number if it is more.
func (l Limits) Bytes(pages uint64) uint64 {
	return min(pages, math.MaxUint64/l.PageSize()) * l.PageSize()
}

// MaxPages returns the most pages that the specification lets a memory have. Its addresses must cover them, and count them.
func (l Limits) MaxPages() uint64 {
	greatest := uint64(math.MaxUint32)
	if l.Is64 {
		greatest = math.MaxUint64
	}
	if l.BytePages {
		return greatest
	}
	return greatest/PageSize + 1
}

// MemoryType describes a linear memory.
type MemoryType struct{ Limits }

// TableType describes a table.
type TableType struct {
	Limits
	Elem ValType
}

// GlobalType describes a global.
type GlobalType struct {
	Type    ValType
	Mutable bool
}

// ExternKind is the kind of thing that is imported or exported, numbered as in the binary format.
type ExternKind uint8

// The kinds of import and export.
const (
	ExternFunc ExternKind = iota
	ExternTable
	ExternMemory
	ExternGlobal
	ExternTag
)

// IsFuncRef reports whether t refers to functions, given the types that its index refers to.
func (t ValType) IsFuncRef(types []SubType) bool {
	return t.Kind == KindRef && (t.Heap == HeapFunc || t.Heap == HeapNoFunc || t.Heap >= 0 && types[t.Heap].Form == FormFunc)
}
