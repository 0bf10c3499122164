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
	// CallMemoryInit takes those of memory.init, and then the index of the data segment.
	CallMemoryInit
	// CallMakeRoom makes sure that a continuation fits at abi.HeapNext.
	CallMakeRoom
	// CallRef is a function reference, which is an extra, last argument. CallTailRef is one for a
	// tail call, and must not be null.
	CallRef
	CallTailRef
	// CallThrow throws an exception. Its arguments are the tag's index and the values.
	CallThrow
	// CallResume runs the continuation that is its argument. It returns another and the number of the
	// handler that gets it, or zeros. CallSuspend makes that continuation in the room at abi.HeapNext,
	// and so does CallSwitch, which takes its target. All pass other values in the store's value area.
	CallResume
	CallSuspend
	CallSwitch

	numCalleeKinds
)

var calleeKinds = [numCalleeKinds]struct{ dynamic, throws, switches bool }{
	CallFunc:     {throws: true},
	CallIndirect: {dynamic: true, throws: true},
	CallRef:      {dynamic: true, throws: true},
	CallTailRef:  {dynamic: true, throws: true},
	CallThrow:    {throws: true},
	CallResume:   {throws: true, switches: true},
	CallSuspend:  {throws: true, switches: true},
	CallSwitch:   {throws: true, switches: true},
}

const (
	calleeKindShift  = 56
	calleeTableShift = 32
)

// MakeRoomCallee is the one CallMakeRoom.
const MakeRoomCallee = Callee(CallMakeRoom) << calleeKindShift

// MemoryCopyCallee stands for memory.copy between two memories.
func MemoryCopyCallee(to, from wasm.MemoryIndex) Callee {
	return Callee(CallMemoryCopy)<<calleeKindShift | Callee(to)<<calleeTableShift | Callee(from)
}

// MemoryFillCallee stands for memory.fill on a memory.
func MemoryFillCallee(to wasm.MemoryIndex) Callee {
	return Callee(CallMemoryFill)<<calleeKindShift | Callee(to)<<calleeTableShift
}

// MemoryInitCallee stands for memory.init on a memory.
func MemoryInitCallee(to wasm.MemoryIndex) Callee {
	return Callee(CallMemoryInit)<<calleeKindShift | Callee(to)<<calleeTableShift
}

// FuncCallee stands for function f.
func FuncCallee(f wasm.FuncIndex) Callee { return Callee(f) }

// IndirectCallee stands for any function of the given canonical type in a table.
func IndirectCallee(table wasm.TableIndex, t wasm.TypeIndex) Callee {
	return Callee(CallIndirect)<<calleeKindShift | Callee(table)<<calleeTableShift | Callee(t)
}

// ServiceCallee stands for service s.
func ServiceCallee(s abi.Service) Callee { return Callee(CallService)<<calleeKindShift | Callee(s) }

// RefCallee stands for any reference to a function of the given canonical type.
func RefCallee(t wasm.TypeIndex, tail bool) Callee {
	if tail {
		return Callee(CallTailRef)<<calleeKindShift | Callee(t)
	}
	return Callee(CallRef)<<calleeKindShift | Callee(t)
}

// ThrowCallee stands for throwing an exception with the given tag.
func ThrowCallee(tag wasm.TagIndex) Callee { return Callee(CallThrow)<<calleeKindShift | Callee(tag) }

// ResumeCallee stands for resuming with the handlers of the instruction at an offset.
func ResumeCallee(site wasm.CodeOffset) Callee {
	return Callee(CallResume)<<calleeKindShift | Callee(site)
}

// SuspendCallee stands for suspending with the given tag.
func SuspendCallee(tag wasm.TagIndex) Callee {
	return Callee(CallSuspend)<<calleeKindShift | Callee(tag)
}

// SwitchCallee stands for switching with the given tag.
func SwitchCallee(tag wasm.TagIndex) Callee { return Callee(CallSwitch)<<calleeKindShift | Callee(tag) }

// SwitchesStacks reports whether c is one of those three.
func (c Callee) SwitchesStacks() bool { return calleeKinds[c.Kind()].switches }

// Site returns the offset of a CallResume's instruction.
func (c Callee) Site() wasm.CodeOffset { return wasm.CodeOffset(c) }

// Tag returns the tag of a CallThrow, a CallSuspend or a CallSwitch.
func (c Callee) Tag() wasm.TagIndex { return wasm.TagIndex(c) }

// IsDynamic reports whether the last argument says which function is called.
func (c Callee) IsDynamic() bool { return calleeKinds[c.Kind()].dynamic }

// MayThrow reports whether an exception can come out of a call to c.
func (c Callee) MayThrow() bool {
	return calleeKinds[c.Kind()].throws || c == ServiceCallee(abi.ServiceThrowRef)
}

// Kind returns what sort of thing c is.
func (c Callee) Kind() CalleeKind { return CalleeKind(c >> calleeKindShift) }

// Func returns the function of a CallFunc.
func (c Callee) Func() wasm.FuncIndex { return wasm.FuncIndex(c) }

// Type returns the type of a callee that IsDynamic.
func (c Callee) Type() wasm.TypeIndex { return wasm.TypeIndex(c) }

// Table returns the table of a CallIndirect.
func (c Callee) Table() wasm.TableIndex {
	return wasm.TableIndex(c>>calleeTableShift) & (1<<(calleeKindShift-calleeTableShift) - 1)
}

// Memories returns the memories of a CallMemoryCopy, a CallMemoryFill or a CallMemoryInit.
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
	case CallRef:
		return fmt.Sprintf("ref.type[%d]", c.Type())
	case CallTailRef:
		return fmt.Sprintf("tail.type[%d]", c.Type())
	case CallThrow:
		return fmt.Sprintf("throw[%d]", c.Tag())
	case CallResume:
		return fmt.Sprintf("resume[%#x]", c.Site())
	case CallSuspend:
		return fmt.Sprintf("suspend[%d]", c.Tag())
	case CallSwitch:
		return fmt.Sprintf("switch[%d]", c.Tag())
	case CallMakeRoom:
		return "make_room"
	case CallService:
		return c.Service().String()
	}
	to, from := c.Memories()
	switch c.Kind() {
	case CallMemoryCopy:
		return fmt.Sprintf("memory[%d].copy[%d]", to, from)
	case CallMemoryInit:
		return fmt.Sprintf("memory[%d].init", to)
	}
	return fmt.Sprintf("memory[%d].fill", to)
}

// Callee returns what an OpCall calls.
func (in *Inst) Callee() Callee { return Callee(in.Imm) }
