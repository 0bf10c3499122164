package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
)

// This file has the short ways of saying what many stubs say.

func (m *Maker) slot(offset abi.ContextOffset) Operand { return m.context.at(int32(offset)) }

// copy moves a word.
func (m *Maker) copy(to, from Operand) { m.Move(wordSize, to, from) }

// copyBytes moves from memory to memory.
func (m *Maker) copyBytes(size uint8, to, from Operand) {
	m.Move(size, m.scratch, from)
	m.Move(size, to, m.scratch)
}

func (m *Maker) clear(r Operand) { m.Compute(ir.OpXor, 4, r, r) }

func (m *Maker) labelHere() emit.Label {
	l := m.NewLabel()
	m.Bind(l)
	return l
}

// jumpAhead is JumpIf to a new label, which the caller binds.
func (m *Maker) jumpAhead(size uint8, a Operand, cond ir.Cond, b Operand) emit.Label {
	l := m.NewLabel()
	m.JumpIf(size, a, cond, b, l)
	return l
}

func (m *Maker) ifZero(word Operand, l emit.Label) { m.JumpIf(wordSize, word, ir.Eq, number(0), l) }

func (m *Maker) ifDifferent(a, b Operand, l emit.Label) { m.JumpIf(wordSize, a, ir.Ne, b, l) }

// raise binds a label to a trap.
func (m *Maker) raise(l emit.Label, t abi.Trap) {
	m.Bind(l)
	m.Trap(t)
}

// leave ends an adapter.
func (m *Maker) leave() {
	m.LeaveFrame()
	m.Return()
}

// selectMemory makes the instance's primary memory the current one, if it has any.
func (m *Maker) selectMemory() {
	if slot := m.plan.PrimarySlot(); slot != image.NoSlot {
		m.SelectMemory(m.slot(slot))
	}
}
