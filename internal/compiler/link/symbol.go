package link

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// Symbol names something that the linker places. It is packed, as an image may have millions: one that is
// not negative is an ir.Callee, and any other has a kind and an index.
type Symbol int64

// SymbolKind tells symbols apart.
type SymbolKind uint8

// The kinds of symbol.
const (
	// Callee is what an ir.OpCall calls: a compiled function, or a stub.
	Callee SymbolKind = iota
	// OwnConstant is an element of the Constants of the code that refers to it.
	OwnConstant
	// OwnData is the start of that code's Data.
	OwnData
	// Table is the entries of a constant table.
	Table
	// Entrance is a function, for a caller that cannot write its record.
	Entrance
	// Fragment is outlined code.
	Fragment
	// Landing is the stub with which a landing pad selects the primary memory.
	Landing
	// GrowStack is the adapter that a prologue calls if its frame would end below abi.Fibers.Limit. It takes
	// abi.Fibers.Wanted in the reference register, and keeps the arguments and the callee-saved registers.
	GrowStack
	// Poll is the adapter that calls abi.ServicePoll, and keeps every register.
	Poll
	// Trap is what explicit code calls to raise a trap. Its index is an abi.Raised.
	Trap
	// Fault is the same for an access. Its index is an Access.
	Fault
	// Support is any other stub or adapter. Its index means something only to the [Stubs].
	Support
)

const kindShift = 32

// CalleeSymbol names what a call calls.
func CalleeSymbol(c ir.Callee) Symbol { return Symbol(c) }

// FuncSymbol names a function for a direct call.
func FuncSymbol(f wasm.FuncIndex) Symbol { return CalleeSymbol(ir.FuncCallee(f)) }

// EntranceSymbol names a function for a table, a reference or a tail call.
func EntranceSymbol(f wasm.FuncIndex) Symbol { return Entrance.Symbol(uint32(f)) }

// Symbol names the one of any kind but Callee that has the given index.
func (k SymbolKind) Symbol(index uint32) Symbol {
	return math.MinInt64 | Symbol(k)<<kindShift | Symbol(index)
}

// Access says where the address is that has failed its check: at an offset from a register, in a memory.
type Access struct {
	Memory   wasm.MemoryIndex
	Register uint8
	// Offset is less than abi.MemorySlack.
	Offset uint16
}

const accessOffsetShift, accessMemoryShift = 5, 21

// Symbol names the Fault for a.
func (a Access) Symbol() Symbol {
	return Fault.Symbol(uint32(a.Memory)<<accessMemoryShift | uint32(a.Offset)<<accessOffsetShift | uint32(a.Register))
}

// Access returns that of a Fault.
func (s Symbol) Access() Access {
	i := s.Index()
	return Access{wasm.MemoryIndex(i >> accessMemoryShift), uint8(i % (1 << accessOffsetShift)), uint16(i % (1 << accessMemoryShift) >> accessOffsetShift)}
}

// Kind returns what sort of thing s names.
func (s Symbol) Kind() SymbolKind {
	if s >= 0 {
		return Callee
	}
	return SymbolKind(s >> kindShift)
}

// Callee returns the callee of a symbol of that kind.
func (s Symbol) Callee() ir.Callee { return ir.Callee(s) }

// Index returns the index that goes with the other kinds.
func (s Symbol) Index() uint32 { return uint32(s) }
