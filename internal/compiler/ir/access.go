package ir

import (
	"fmt"

	"github.com/pithwasm/pith/internal/wasm"
)

// Region is the memory that an access is in: one of the module's, or the heap. Two of a
// module's memories may be the same one, imported twice.
//
// The target keeps the base of one region, Func.Primary, at hand, and an address in that one is an
// I32 that counts from the base. An address in any other is an I64 to which the base has been added.
type Region int32

const (
	// Heap is the region of structs, arrays and continuations.
	Heap Region = -1
	// NoRegion is the primary region of a module that has nothing fit to be one.
	NoRegion Region = -2
)

// MemoryRegion returns the region of a linear memory.
func MemoryRegion(i wasm.MemoryIndex) Region { return Region(i) }

// Memory returns the linear memory that r is, if it is one.
func (r Region) Memory() (wasm.MemoryIndex, bool) { return wasm.MemoryIndex(r), r >= 0 }

func (r Region) String() string {
	switch r {
	case Heap:
		return "heap"
	case NoRegion:
		return "none"
	}
	return fmt.Sprintf("memory[%d]", int32(r))
}

// At gives what to put in the Imm of an access to r that has a static offset.
func (r Region) At(offset uint32) int64 { return int64(r)<<32 | int64(offset) }

// IsAccess reports whether the instruction touches a region.
func (in *Inst) IsAccess() bool { return ops[in.Op].properties&accesses != 0 }

// IsAtomic reports whether it is an access that other threads see whole, and in order.
func (in *Inst) IsAtomic() bool { return in.Flags&Ordered != 0 }

// Region returns the region of an access.
func (in *Inst) Region() Region { return Region(in.Imm >> 32) }

// Offset returns the static offset of an access, which is added to its address without wrapping.
func (in *Inst) Offset() uint32 { return uint32(in.Imm) }

// AddressType returns the type of an address in r.
func (f *Func) AddressType(r Region) Type {
	if r == f.Primary {
		return I32
	}
	return I64
}
