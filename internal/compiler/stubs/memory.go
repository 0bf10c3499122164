package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// The stubs for memory.copy, memory.fill and memory.init check their whole range first, as a trap must leave
// memory untouched. Their arguments are the target, the source or the value, and the count.

func (m *Maker) memoryCopy(to, from wasm.MemoryIndex) {
	outside := m.NewLabel()
	m.leaveLongTo(abi.ServiceMemoryCopy, to, from)
	m.locateRange(m.arg[0], to, outside)
	m.locateRange(m.arg[1], from, outside)
	m.CopyBytes()
	m.raise(outside, abi.TrapMemoryBounds)
}

func (m *Maker) memoryFill(to wasm.MemoryIndex) {
	outside := m.NewLabel()
	m.leaveLongTo(abi.ServiceMemoryFill, to)
	m.locateRange(m.arg[0], to, outside)
	m.FillBytes()
	m.raise(outside, abi.TrapMemoryBounds)
}

// memoryInit has the index of the segment as a fourth argument.
func (m *Maker) memoryInit(to wasm.MemoryIndex) {
	from, count, segment, end, outside := m.arg[1], m.arg[2], m.arg[3], m.arg[4], m.NewLabel()
	m.leaveLongTo(abi.ServiceMemoryInit, to)
	m.Compute(ir.OpAdd, 4, segment, segment)
	m.copy(end, m.slot(m.plan.SegmentsSlot))
	m.Address(wordSize, segment, end.indexed(segment, 3, 0))
	m.Address(wordSize, end, from.indexed(count, 0, 0))
	m.JumpIf(wordSize, end, ir.GtU, segment.at(abi.SegmentBytes), outside, count, from)
	m.Compute(ir.OpAdd, wordSize, from, segment.at(abi.SegmentBase))
	m.locateRange(m.arg[0], to, outside)
	m.CopyBytes()
	m.raise(outside, abi.TrapMemoryBounds)
}

// longestUnstoppable is the most bytes that explicit code copies or fills by itself. No signal stops it meanwhile.
const longestUnstoppable = 64 << 10

// leaveLongTo passes more than that to a service, and counts the time for less.
func (m *Maker) leaveLongTo(service abi.Service, memories ...wasm.MemoryIndex) {
	if !m.plan.Explicit {
		return
	}
	count := m.arg[2]
	short := m.jumpAhead(wordSize, count, ir.LeU, number(longestUnstoppable))
	params, _ := service.Arity()
	for i, memory := range memories {
		m.Move(4, m.arg[params-len(memories)+i], number(int64(memory)))
	}
	m.service(service, nil)
	m.Bind(short)
	if !m.plan.Fuel {
		m.Compute(ir.OpSub, wordSize, m.meter, count)
	}
}

// locateRange jumps to outside unless the range from start is in a memory, and then makes start a native address.
func (m *Maker) locateRange(start Operand, memory wasm.MemoryIndex, outside emit.Label) {
	count, state, end := m.arg[2], m.arg[3], m.arg[4]
	m.copy(state, m.slot(m.plan.Memories[memory].Slot))
	guarded := []Operand{count}
	if m.plan.Memories[memory].Is64 || m.plan.Explicit {
		guarded = append(guarded, start)
	}
	if m.plan.Memories[memory].Is64 {
		m.copy(end, start)
		m.JumpIfCarry(end, count, outside, guarded...)
	} else {
		// The sum of two i32 cannot carry, and any start is within a guarded memory's reach.
		m.Address(wordSize, end, start.indexed(count, 0, 0))
	}
	m.JumpIf(wordSize, end, ir.GtU, state.at(abi.MemoryBytes), outside, guarded...)
	m.Compute(ir.OpAdd, wordSize, start, state.at(abi.MemoryBase))
}
