package vm

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// C, C++, Rust and Zig keep a stack in linear memory, as WebAssembly's C ABI describes. It grows down from
// the first value of a global, and nothing guards its bottom. Rust and Zig put it first in memory, so it
// overflows past address 0, which faults. C's lies above the program's data, and destroys that on its way there.
const (
	// linearRedZone is how much a function that calls none may use without moving the pointer.
	linearRedZone = 128
	// smallestLinearStack is a depth that is taken to fit in any program's stack.
	smallestLinearStack = 4096
)

// A linearStack is the state of one that has overflowed, or may have.
type linearStack struct {
	module *Module
	// pointer is negative once it has passed address 0.
	pointer, top int64
	overflowed   bool
}

// linearStack returns the instance's stack, if that may be what caused the stop.
func (inst *Instance) linearStack(stop *Stop) *linearStack {
	if inst == nil || len(inst.memories) == 0 {
		return nil
	}
	index, top, ok := inst.module.stackPointer()
	size := inst.memories[0].Size()
	if !ok || top > size {
		return nil
	}
	global := inst.globals[index]
	var span int64 // what addresses wrap around at
	if global.typ.Type == wasm.I32 {
		span = 1 << 32
	}
	s := &linearStack{module: inst.module, pointer: int64(global.Get()[0]), top: int64(top)}
	if uint64(s.pointer) > size && s.pointer >= span/2 {
		s.pointer -= span
	}
	if s.pointer >= s.top || s.pointer%wasm.StackAlign != 0 {
		return nil
	}
	if fault := stop.Causes.fault; fault != nil {
		address := int64(fault.Address) - span
		s.overflowed = s.pointer < linearRedZone && s.pointer-linearRedZone <= address && address < s.top
	} else {
		s.overflowed = s.pointer < 0 && stop.Reason == exec.Trapped && stop.Trap == abi.TrapMemoryBounds
	}
	if !s.overflowed && s.pointer >= 0 && (s.top-s.pointer <= smallestLinearStack || inst.module.program.DataEnd() > top) {
		return nil
	}
	return s
}

// stackPointer returns the global that would be the stack pointer, and its first value.
func (m *Module) stackPointer() (index int, top uint64, ok bool) {
	for _, im := range m.program.Imports {
		if im.Kind == wasm.ExternGlobal {
			index++
		}
	}
	if index < len(m.program.Globals) {
		top, ok = m.program.Globals[index].StackTop()
	}
	return index, top, ok
}

func (s *linearStack) describe(t *trace.Trace) {
	t.LinearStack = &trace.LinearStack{BuildID: s.module.image.BuildID.String(), Pointer: s.pointer, Top: s.top, Overflowed: s.overflowed}
	s.module.code.Symbolizer().ExplainLinearStack(t)
}
