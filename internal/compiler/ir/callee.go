package ir

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Callee is what an OpCall calls: a kind, and up to two indexes. The linker gives each an address.
type Callee int64

// CalleeKind tells callees apart.
type CalleeKind uint8

// The kinds of callee.
const (
	// CallFunc is a function of the module, which may be imported.
	CallFunc CalleeKind = iota
	// CallIndirect is an element of a table. Its index is an extra, last argument.
	CallIndirect
	// CallService is a service of the runtime.
	CallService
	// CallMemoryCopy and CallMemoryFill take the operands of the instructions of those names.
	CallMemoryCopy
	CallMemoryFill
)

const (
	calleeKindShift  = 56
	calleeTableShift = 32
)

// MemoryCopyCallee stands for memory.copy between two memories.
func MemoryCopyCallee(to, from wasm.MemoryIndex) Callee {
	return Callee(CallMemoryCopy)<<calleeKindShift | Callee(to)<<calleeTableShift | Callee(from)
}

// MemoryFillCallee stands for memory.fill on a memory.
func MemoryFillCallee(to wasm.MemoryIndex) Callee {
	return Callee(CallMemoryFill)<<calleeKindShift | Callee(to)<<calleeTableShift
}

// FuncCallee stands for function f.
func FuncCallee(f wasm.FuncIndex) Callee { return Callee(f) }

// IndirectCallee stands for any function of the given canonical type in a table.
func IndirectCallee(table wasm.TableIndex, t wasm.TypeIndex) Callee {
	return Callee(CallIndirect)<<calleeKindShift | Callee(table)<<calleeTableShift | Callee(t)
}

// ServiceCallee stands for service s.
func ServiceCallee(s abi.Service) Callee { return Callee(CallService)<<calleeKindShift | Callee(s) }

// Kind returns what sort of thing c is.
func (c Callee) Kind() CalleeKind { return CalleeKind(c >> calleeKindShift) }

// Func returns the function of a CallFunc.
func (c Callee) Func() wasm.FuncIndex { return wasm.FuncIndex(c) }

// Type returns the type of a CallIndirect.
func (c Callee) Type() wasm.TypeIndex { return wasm.TypeIndex(c) }

// Table returns the table of a CallIndirect.
func (c Callee) Table() wasm.TableIndex {
	return wasm.TableIndex(c>>calleeTableShift) & (1<<(calleeKindShift-calleeTableShift) - 1)
}

// Memories returns the memories of a CallMemoryCopy or CallMemoryFill.
func (c Callee) Memories() (to, from wasm.MemoryIndex) {
	return wasm.MemoryIndex(c.Table()), wasm.MemoryIndex(c)
}

// Service returns the service of a CallService.
func (c Callee) Service() abi.Service { return abi.Service(c) }

func (c Callee) String() string {
	switch c.Kind() {
	case CallFunc:
		return fmt.Sprintf("func[%d]", c.Func())
	case CallIndirect:
		return fmt.Sprintf("table[%d].type[%d]", c.Table(), c.Type())
	case CallService:
		return c.Service().String()
	}
	to, from := c.Memories()
	if c.Kind() == CallMemoryCopy {
		return fmt.Sprintf("memory[%d].copy[%d]", to, from)
	}
	return fmt.Sprintf("memory[%d].fill", to)
}

// Callee returns what an OpCall calls.
func (in *Inst) Callee() Callee { return Callee(in.Imm) }
