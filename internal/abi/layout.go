package abi

// ContextOffset is a distance in bytes from an instance's context pointer.
//
// A context starts with the header below. The image chooses and states the place of everything
// else, and may claim scratch space at negative offsets. The runtime aligns a context to 16 bytes
// and zeroes it.
type ContextOffset int32

// The header of a context. Each field takes 8 bytes.
const (
	// ContextStore holds the address of the store's state.
	ContextStore ContextOffset = 0
	// ContextCode holds the address of the first byte of the image's code.
	ContextCode ContextOffset = 8
	// ContextRuntime is the runtime's own.
	ContextRuntime ContextOffset = 16
	// ContextHeaderSize is the first offset that an image may assign.
	ContextHeaderSize ContextOffset = 24
)

// The state of a store is the runtime's own, but for its value area and its [Fibers].
const (
	// StoreValues is the offset of the value area from the address in ContextStore.
	StoreValues = 0
	// MaxValueSlots is the size of the value area in slots: 1,000 values of type v128, after the
	// slots that describe an exception.
	MaxValueSlots = CaughtValues + 2000
	// SlotSize is the size of one slot of the value area.
	SlotSize = 8
)

// TypeID identifies a type within a store: equivalent types have the same one. Zero is no type.
type TypeID uint32

// FuncRef is what a function reference points to; the null reference is address zero.
//
// Every other reference is a [Ref]. In a table, a global or the value area, a reference of either
// kind takes 8 bytes and is zero-extended.
type FuncRef struct {
	// Entry is the address to call, by the public convention.
	Entry uint64
	// Context is the context of the instance that defines the function. For a host function or
	// a service it is no instance's context.
	Context uint64
	// Target belongs to Entry. For a compiled function it is the address of the function's code,
	// which code running in the same context may call by its private convention.
	Target uint64
	Type   TypeID
	// Unchecked is not zero for a compiled function that relies on the stack's guard: see [Fibers].
	Unchecked uint32
}

// The layout of a FuncRef.
const (
	FuncRefEntry     = 0
	FuncRefContext   = 8
	FuncRefTarget    = 16
	FuncRefType      = 24
	FuncRefUnchecked = 28
)

// Memory is the state of a linear memory. Base changes only if all the code that uses it is explicit. That of a shared
// memory never does, but its Bytes and the copies in contexts may rise at any time: first each mask, then the bounds, then Bytes.
type Memory struct {
	Base  uint64
	Bytes uint64
}

// The layout of a Memory.
const (
	MemoryBase  = 0
	MemoryBytes = 8
)

// Table is the state of a table: Len references from address Base. Growth may change both.
type Table struct {
	Base uint64
	Len  uint64
}

// The layout of a Table.
const (
	TableBase     = 0
	TableLen      = 8
	TableElemSize = 8
)

// Segment is what memory.init can read of a data segment: nothing, once that has been applied or dropped.
type Segment struct {
	Base  uint64
	Bytes uint64
}

// The layout of a Segment.
const (
	SegmentBase  = 0
	SegmentBytes = 8
)
