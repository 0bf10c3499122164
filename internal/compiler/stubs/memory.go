package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// The stubs for memory.copy and memory.fill check their whole range first, as a trap must leave
// memory untouched. Their arguments are the target, the source or the value, and the count.

func (m *Maker) memoryCopy(to, from wasm.MemoryIndex) {
	outside := m.NewLabel()
	m.locateRange(m.arg[0], to, outside)
	m.locateRange(m.arg[1], from, outside)
	m.CopyBytes()
	m.raise(outside, abi.TrapMemoryBounds)
}

func (m *Maker) memoryFill(to wasm.MemoryIndex) {
	outside := m.NewLabel()
	m.locateRange(m.arg[0], to, outside)
	m.FillBytes()
	m.raise(outside, abi.TrapMemoryBounds)
}

// locateRange jumps to outside unless the range from start is in a memory, and then makes start a native address.
func (m *Maker) locateRange(start Operand, memory wasm.MemoryIndex, outside emit.Label) {
	count, state, end := m.arg[2], m.arg[3], m.arg[4]
	m.copy(state, m.slot(m.plan.Memories[memory].Slot))
	guarded := []Operand{count}
	if m.plan.Memories[memory].Is64 {
		guarded = append(guarded, start)
		m.copy(end, start)
		m.JumpIfCarry(end, count, outside, guarded...)
	} else {
		// The sum of two i32 cannot carry, and any start is within the memory's reach.
		m.Address(wordSize, end, start.indexed(count, 0, 0))
	}
	m.JumpIf(wordSize, end, ir.GtU, state.at(abi.MemoryBytes), outside, guarded...)
	m.Compute(ir.OpAdd, wordSize, start, state.at(abi.MemoryBase))
}
