package image

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Program is all that the runtime needs to instantiate a module: what the compiler hands to the
// writer, and what opening an image gives back. Index spaces are the module's own.
type Program struct {
	// CPU is the level of the processor that the code is for, or empty for the highest.
	CPU abi.CPU
	// Requires is what the code needs of the runtime.
	Requires []Feature

	// Code is mapped executable at an address aligned to CodeAlign. It holds, in order, fragments,
	// leaf stubs, adapters, functions and read-only data, and refers to nothing outside itself.
	Code           []byte
	StubsStart     uint32
	AdaptersStart  uint32
	FunctionsStart uint32
	ConstantsStart uint32

	// The context spans ContextScratch bytes below the context pointer and ContextSize from it.
	ContextScratch uint32
	ContextSize    uint32

	// Types is the module's type section. Only the types that other fields refer to matter.
	Types []wasm.SubType
	// TypeSlots are the types whose abi.TypeID the code reads, as 4 bytes of the context.
	TypeSlots []TypeSlot
	Services  []ServiceSlot
	// HeapSlot receives the address of the store's heap, and TypesSlot that of the type area. Either
	// may be NoSlot.
	HeapSlot, TypesSlot abi.ContextOffset
	// Safepoints is the table that frametable.EncodeSafepoints makes.
	Safepoints []byte

	Imports []wasm.Import
	Exports []wasm.Export
	// Funcs lists, by rising index, the imported functions and those that can be referred to
	// from outside the code: by an export, Start, a segment, an initialiser or ref.func.
	Funcs    []Func
	Tables   []Table
	Memories []Memory
	Globals  []Global
	Tags     []Tag
	Start    wasm.FuncIndex
	HasStart bool

	// Elems keeps the module's numbering. A segment that the compiler has built into the code,
	// or that only declares, is Declarative and empty here.
	Elems []wasm.Elem
	// Preloads are applied after Elems and before Datas. The compiler leaves them to the writer,
	// which moves active data segments there when that makes no difference to the module. What
	// it has moved is Passive and empty in Datas, or absent if the code refers to no segment.
	Preloads []Preload
	Datas    []wasm.Data
	// SegmentsSlot, unless it is NoSlot, receives the address of an abi.Segment for each of Datas.
	SegmentsSlot abi.ContextOffset

	// Manifest is the record of package component/manifest, if the module was made of a component.
	Manifest []byte

	// Snapshot, unless it is nil, is applied last.
	Snapshot *Snapshot

	// Recording matters only if RecordsFrames.
	Recording Recording
}

// CodeAlign is the alignment of Program.Code in memory.
const CodeAlign = 64

// NoSlot is in place of a context offset for something that the code never touches.
const NoSlot abi.ContextOffset = 0

// TypeSlot asks for a type's ID in the context.
type TypeSlot struct {
	Type wasm.TypeIndex
	Slot abi.ContextOffset
}

// ServiceSlot asks for the address of a service's abi.FuncRef in the context.
type ServiceSlot struct {
	Service abi.Service
	Slot    abi.ContextOffset
}

// Func is a function that needs an abi.FuncRef.
type Func struct {
	Index wasm.FuncIndex
	Type  wasm.TypeIndex
	// Slot, unless it is NoSlot, receives the address of the FuncRef.
	Slot abi.ContextOffset
	// Entry and Target are offsets in Program.Code for the FuncRef's fields of those names. They
	// mean nothing for an import.
	Entry, Target uint32
}

// Table is a table of the module.
type Table struct {
	wasm.Table
	// Constant marks a table that the compiler has built into the code because nothing can
	// change it or see it. The runtime creates nothing for it.
	Constant bool
	// Slot, unless it is NoSlot, receives the address of the abi.Table.
	Slot abi.ContextOffset
}

// Memory is a memory of the module.
type Memory struct {
	wasm.MemoryType
	// Slot receives the address of the abi.Memory, and BaseSlot a copy of its Base.
	Slot, BaseSlot abi.ContextOffset
	// Bounds are what explicit code compares addresses with.
	Bounds []Bound
	// MaskSlot receives the abi.AddressMask of its size, in 4 bytes.
	MaskSlot abi.ContextOffset
}

// A Bound is a slot with the number of addresses in a memory at which Reach bytes exist. The runtime keeps it up to date.
type Bound struct {
	Reach uint32
	Slot  abi.ContextOffset
}

// Global is a global of the module.
//
// Slot holds the value itself, in 4 bytes for an i32 or f32, 16 for a v128 and otherwise 8, with
// one exception: for a mutable import, it holds the address of the value. The Slot of an immutable
// global may be NoSlot.
type Global struct {
	wasm.Global
	Slot abi.ContextOffset
}

// Tag is a tag of the module. Slot receives its abi.TagID, in 4 bytes.
type Tag struct {
	Type wasm.TypeIndex
	Slot abi.ContextOffset
}
