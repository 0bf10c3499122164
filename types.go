package pith

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// PageSize is the unit, in bytes, in which memories are sized and grown, unless their type has BytePages.
const PageSize = 65536

// A ValueType is the type of a value. Equivalent types are equal, whichever modules define them. One
// that has no constant is a handle, which means nothing to another process. It stands for its type while
// an open image or store uses that, or a host function has it in its signature.
type ValueType uint64

// The value types that no module has to define. All of these references may be null.
const (
	TypeI32 ValueType = iota + 1
	TypeI64
	TypeF32
	TypeF64
	TypeV128
	TypeFuncRef
	TypeExternRef
	TypeExnRef
	TypeAnyRef
	TypeEqRef
	TypeI31Ref
	TypeStructRef
	TypeArrayRef
)

var constantTypes = [...]wasm.ValType{
	TypeI32:       {Kind: wasm.KindI32},
	TypeI64:       {Kind: wasm.KindI64},
	TypeF32:       {Kind: wasm.KindF32},
	TypeF64:       {Kind: wasm.KindF64},
	TypeV128:      {Kind: wasm.KindV128},
	TypeFuncRef:   {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapFunc},
	TypeExternRef: {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapExtern},
	TypeExnRef:    {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapExn},
	TypeAnyRef:    {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapAny},
	TypeEqRef:     {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapEq},
	TypeI31Ref:    {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapI31},
	TypeStructRef: {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapStruct},
	TypeArrayRef:  {Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapArray},
}

// A handle packs a wasm.ValType, clear of the constants.
const (
	kindShift   = 16
	nullableBit = 1 << 24
	heapShift   = 32
)

func valueType(t wasm.ValType) ValueType {
	if i := slices.Index(constantTypes[:], t); i >= 0 {
		return ValueType(i)
	}
	handle := ValueType(t.Kind)<<kindShift | ValueType(uint32(t.Heap))<<heapShift
	if t.Nullable {
		handle |= nullableBit
	}
	return handle
}

func (t ValueType) wasm() wasm.ValType {
	if t < ValueType(len(constantTypes)) {
		return constantTypes[t]
	}
	return wasm.ValType{Kind: wasm.Kind(t >> kindShift), Nullable: t&nullableBit != 0, Heap: wasm.HeapType(t >> heapShift)}
}

// check refuses bits that this package did not give out.
func (t ValueType) check() error {
	switch w := t.wasm(); {
	case valueType(w) != t:
	case vm.IsValueType(w):
		return nil
	case w.Kind == wasm.KindRef && w.Heap >= 0:
		return fmt.Errorf("%#x is not a value type, or %w", uint64(t), heap.ErrTypeGone)
	}
	return fmt.Errorf("%#x is not a value type", uint64(t))
}

// String returns the type's name in the text format, such as "i32". A type that a module defines
// has a number that holds only in this process, as in "(ref struct#7)".
func (t ValueType) String() string {
	if t == 0 {
		return "no value"
	}
	return vm.TypeName(t.wasm())
}

// Nullable reports whether t is a reference type that includes null.
func (t ValueType) Nullable() bool { return t.wasm().Nullable }

// NonNull returns t without null.
func (t ValueType) NonNull() ValueType {
	w := t.wasm()
	w.Nullable = false
	return valueType(w)
}

// Matches reports whether every value of type t is also one of type super.
func (t ValueType) Matches(super ValueType) bool {
	return t.check() == nil && super.check() == nil && heap.Matches(t.wasm(), super.wasm())
}

// An ExternType is the type of an import or export: a [FuncType], [MemoryType], [TableType],
// [GlobalType] or [TagType].
type ExternType interface {
	fmt.Stringer
	isExternType()
}

// A FuncType is a function's signature.
type FuncType struct {
	Params, Results []ValueType
}

// A MemoryType gives the size of a memory in pages. Max counts only if HasMax is set.
type MemoryType struct {
	Min, Max uint64
	HasMax   bool
	Is64     bool // addressed by i64
	// Shared lets instances in any stores import the memory, and use it at once. It needs a maximum.
	Shared bool
	// BytePages says that a page is one byte, not [PageSize].
	BytePages bool
}

// A TableType gives the type of a table's elements and their number. Max counts only if HasMax is
// set.
type TableType struct {
	Elem     ValueType
	Min, Max uint64
	HasMax   bool
	Is64     bool // addressed by i64
}

// A GlobalType gives the type of a global's value, and whether it can change.
type GlobalType struct {
	Value   ValueType
	Mutable bool
}

// A TagType gives the types of the values that a tag's exceptions carry.
type TagType struct {
	Params []ValueType
}

func (TagType) isExternType()    {}
func (FuncType) isExternType()   {}
func (MemoryType) isExternType() {}
func (TableType) isExternType()  {}
func (GlobalType) isExternType() {}

// String returns a form such as "func(i32, i32) -> (i64)".
func (t FuncType) String() string {
	if len(t.Results) == 0 {
		return "func" + typeList(t.Params)
	}
	return "func" + typeList(t.Params) + " -> " + typeList(t.Results)
}

// String returns a form such as "memory(min 1, max 16)".
func (t MemoryType) String() string {
	text := limitsText(t.Min, t.Max, t.HasMax, t.Is64)
	if t.Shared {
		text += ", shared"
	}
	if t.BytePages {
		text += ", page size 1"
	}
	return "memory(" + text + ")"
}

// String returns a form such as "table(funcref, min 10)".
func (t TableType) String() string {
	return "table(" + t.Elem.String() + ", " + limitsText(t.Min, t.Max, t.HasMax, t.Is64) + ")"
}

// String returns a form such as "global(mut i32)".
func (t GlobalType) String() string {
	if t.Mutable {
		return "global(mut " + t.Value.String() + ")"
	}
	return "global(" + t.Value.String() + ")"
}

// String returns a form such as "tag(i32)".
func (t TagType) String() string {
	return "tag" + typeList(t.Params)
}

func typeList(types []ValueType) string {
	return "(" + strings.Join(convertAll(types, ValueType.String), ", ") + ")"
}

func limitsText(lo, hi uint64, hasMax, is64 bool) string {
	text := fmt.Sprintf("min %d", lo)
	if hasMax {
		text += fmt.Sprintf(", max %d", hi)
	}
	if is64 {
		return "i64, " + text
	}
	return text
}

func externType(t vm.ExternType) ExternType {
	switch t.Kind {
	case wasm.ExternFunc:
		return funcType(t.Func)
	case wasm.ExternTag:
		return TagType{funcType(t.Func).Params}
	case wasm.ExternMemory:
		return MemoryType(t.Limits)
	case wasm.ExternTable:
		return TableType{valueType(t.Value), t.Limits.Min, t.Limits.Max, t.Limits.HasMax, t.Limits.Is64}
	default:
		return GlobalType{valueType(t.Value), t.Mutable}
	}
}

func funcType(t *wasm.FuncType) FuncType {
	return FuncType{convertAll(t.Params, valueType), convertAll(t.Results, valueType)}
}

func (t FuncType) wasm() wasm.FuncType {
	return wasm.FuncType{Params: convertAll(t.Params, ValueType.wasm), Results: convertAll(t.Results, ValueType.wasm)}
}

func convertAll[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, v := range list {
		converted[i] = convert(v)
	}
	return converted
}
