package abi

import "github.com/pithwasm/pith/internal/wasm"

// Ref is a reference to anything but a function: zero for null, (n<<1)|1 for the i31 n, and otherwise
// the offset of an object in the store's heap. Values of the host and exceptions are objects too, so
// converting between extern and any changes nothing.
//
// Objects move, but only during a call. At each call, code has its references in the stack slots
// that the image lists for it, and in no register.
type Ref uint32

// The heap is one reservation of MemoryReach and MemoryGuard, with these fixed offsets.
const (
	// HeapNullGuard is inaccessible at its start, so that reading any field of null faults.
	HeapNullGuard = 1 << 18

	// Code allocates by moving the uint32 at HeapNext up, no farther than the one at HeapLimit. The
	// bytes between them are young and zero. Otherwise it calls ServiceReserve or ServiceAllocate.
	HeapNext  = HeapNullGuard
	HeapLimit = HeapNullGuard + 4

	// Before storing a reference below HeapYoungEnd in an object above it, code writes the field's
	// offset to the uint32 that HeapLogNext points to and advances that, unless it has reached
	// HeapLogEnd. Then it calls ServiceRemember, which moves no object. It may log a null or an i31 too.
	HeapLogNext = HeapNullGuard + 8
	HeapLogEnd  = HeapNullGuard + 12

	// HeapYoungEnd divides the generations: young objects are below it, and old ones above.
	HeapYoungEnd = 1 << 26
)

// An object starts with its TypeID, and takes a multiple of ObjectAlign bytes.
const (
	ObjectAlign      = 4
	ObjectHeaderSize = 4
	// An array has its length as a uint32, and then its elements.
	ArrayLength   = 4
	ArrayElements = 8
	// MaxYoungArray is the most bytes of elements for which a new array is sure to be young, as every
	// new struct is. Code initialises such objects without logging.
	MaxYoungArray = 1 << 14
)

// FieldSize returns the bytes that a field or an element takes. A function reference is the address
// of its FuncRef, which the collector leaves alone.
func FieldSize(t wasm.ValType, types []wasm.SubType) uint32 {
	if t.IsFuncRef(types) {
		return 8
	}
	return [...]uint32{
		wasm.KindI8: 1, wasm.KindI16: 2, wasm.KindI32: 4, wasm.KindF32: 4, wasm.KindRef: 4,
		wasm.KindI64: 8, wasm.KindF64: 8, wasm.KindV128: 16,
	}[t.Kind]
}

// StructLayout returns the offset of each field of a struct, and the size of the object. Fields stay
// in order, so that a subtype extends its supertype.
func StructLayout(fields []wasm.FieldType, types []wasm.SubType) (offsets []uint32, size uint32) {
	offsets, size = make([]uint32, len(fields)), ObjectHeaderSize
	for i, f := range fields {
		n := FieldSize(f.Type, types)
		offsets[i] = alignUp(size, min(n, ObjectAlign))
		size = offsets[i] + n
	}
	return offsets, alignUp(size, ObjectAlign)
}

func alignUp(n, unit uint32) uint32 { return (n + unit - 1) &^ (unit - 1) }

// A TypeID is the offset of the type's descriptor in the type area, and a multiple of four. The
// descriptor starts with these uint32 fields; what comes before it is the runtime's own.
const (
	// TypeKind holds an ObjectKind.
	TypeKind = 0
	// TypeDepth holds the number of its supertypes.
	TypeDepth = 4
	// TypeDisplay has the TypeID of each supertype, the root first, and then its own. Zeros fill it
	// up to MinDisplay entries, so that a test for a shallow type need not read TypeDepth.
	TypeDisplay = 8
	MinDisplay  = 8
)

// ObjectKind is a set of the abstract types that a type belongs to.
type ObjectKind uint32

// The kinds. Functions, exceptions and values of the host have neither.
const (
	KindStruct ObjectKind = 1 << iota
	KindArray
)
