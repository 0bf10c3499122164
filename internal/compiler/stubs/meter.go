package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file moves an abi.Meter between the store and its register. Each function does nothing in code that
// has none, and takes the store's address from its register.

func (m *Maker) count() Operand {
	if m.plan.Fuel {
		return m.store.at(abi.MeterFuel)
	}
	return m.store.at(abi.MeterCountdown)
}

func (m *Maker) saveMeter() {
	if m.plan.Metered() {
		m.copy(m.count(), m.meter)
	}
}

// loadMeter takes a register with the top of the stack's free part. It changes the third argument register.
func (m *Maker) loadMeter(top Operand) {
	if m.plan.Metered() {
		m.copy(m.meter, m.count())
	}
	if !m.plan.Explicit || m.plan.Fuel {
		return
	}
	room := m.arg[2] // On a stack that can grow the limit is positive, which makes this more than any count.
	m.copy(room, top)
	m.Compute(ir.OpAdd, wordSize, room, m.store.at(abi.FibersLimit))
	enough := m.jumpAhead(wordSize, m.meter, ir.LeS, room)
	m.copy(m.meter, room)
	m.Bind(enough)
}

// findStore fills the store's register, for a meter.
func (m *Maker) findStore() {
	if m.plan.Metered() {
		m.copy(m.store, m.slot(abi.ContextStore))
	}
}

// poll is a link.Poll.
func (m *Maker) poll() {
	all := m.machine.Allocatable[regalloc.Int] | m.machine.Allocatable[regalloc.Float]
	m.keeping(all, abi.MeterSaved, len(abi.Meter{}.Saved), func() { m.callService(abi.ServicePoll) })
}
