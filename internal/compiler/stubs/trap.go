package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// Explicit code raises a trap through leaf stubs that each add an argument of abi.ServiceTrap, so that a site is only a call.

// Trap takes the place of the Assembler's. The trap belongs to the call that led to the stub.
func (m *Maker) Trap(t abi.Trap) {
	to := symbol(link.Trap.Symbol(uint32(abi.Raised(t) | abi.RaisedByCall)))
	switch {
	case !m.plan.Explicit:
		m.Assembler.Trap(t)
	case m.kind == abi.Adapter:
		m.CallTo(to)
	default:
		m.JumpTo(to)
	}
}

// fault is a link.Fault.
func (m *Maker) fault(a link.Access) {
	m.Address(wordSize, m.arg[1], register(regalloc.Reg(a.Register)).at(int32(a.Offset)))
	m.JumpTo(symbol(link.Trap.Symbol(uint32(abi.RaisedIn(a.Memory)))))
}

// trap is a link.Trap.
func (m *Maker) trap(r abi.Raised) {
	m.Move(4, m.arg[0], number(int64(r)))
	m.JumpTo(symbol(raising.symbol()))
}

// callTrapService needs no adapter, since nothing comes back.
func (m *Maker) callTrapService() {
	m.findStore()
	m.saveMeter()
	m.copy(m.store.at(abi.StoreValues), m.arg[0])
	m.copy(m.store.at(abi.StoreValues+abi.SlotSize), m.arg[1])
	m.copy(m.reference, m.slot(m.slots.Service(abi.ServiceTrap)))
	m.JumpTo(m.reference.at(abi.FuncRefEntry))
}
