package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file keeps the adapters of a module that switches stacks within its fiber's stack.

// guardStack precedes a public call of the reference register, and changes the first argument register.
func (m *Maker) guardStack() {
	if !m.plan.Switches {
		return
	}
	temp := m.arg[0]
	safe := m.jumpAhead(4, m.reference.at(abi.FuncRefUnchecked), ir.Eq, number(0))
	m.copy(temp, m.slot(abi.ContextStore))
	m.JumpIf(wordSize, temp.at(abi.FibersLimit), ir.LtS, number(0), safe)
	m.copy(temp, number(abi.WantGuard-1<<64))
	m.growTo(temp)
	m.Bind(safe)
}

// makeRoomFor precedes the saving of registers for a public call, and changes the first argument register.
func (m *Maker) makeRoomFor(saved regalloc.RegSet) {
	if !m.plan.Switches {
		return
	}
	wanted, size := m.arg[0], emit.SavedSize(saved, m.machine.StackAlign)
	m.copy(wanted, m.slot(abi.ContextStore))
	m.copy(wanted, wanted.at(abi.FibersLimit))
	m.Compute(ir.OpAdd, wordSize, wanted, number(int64(size)))
	fits := m.jumpAhead(wordSize, m.sp, ir.GeS, wanted)
	m.growTo(wanted)
	m.Bind(fits)
}

func (m *Maker) growTo(wanted Operand) {
	m.Push(m.reference.Reg.Set())
	m.copy(m.reference, wanted)
	m.CallTo(symbol(link.GrowStack.Symbol(0)))
	m.Pop(m.reference.Reg.Set())
}

// growStack is a link.GrowStack.
func (m *Maker) growStack() {
	kept := m.machine.Allocatable[regalloc.Int] &^ m.reference.Reg.Set()
	for _, r := range m.machine.Args[regalloc.Float] {
		kept |= r.Set()
	}
	m.keeping(kept, abi.FibersSaved, len(abi.Fibers{}.Saved), func() {
		m.copy(m.store.at(abi.FibersWanted), m.reference)
		m.callService(abi.ServiceGrowStack)
	})
}

// keeping writes an adapter whose call leaves some registers as they were. It keeps them in so many words of
// the store, as a fiber's stack has no room for them.
func (m *Maker) keeping(kept regalloc.RegSet, area int32, words int, call func()) {
	each := func(do func(size uint8, r, place Operand)) {
		offset := area
		for r := range (kept &^ m.store.Reg.Set()).All {
			size := uint8(wordSize)
			if m.machine.Allocatable[regalloc.Float].Has(r) {
				size *= 2
			}
			do(size, register(r), m.store.at(offset))
			offset += int32(size)
		}
		if int(offset-area) > wordSize*words {
			panic("stubs: the store has too little room for the target's registers")
		}
	}
	m.EnterFrame()
	m.Push(m.store.Reg.Set())
	m.copy(m.store, m.slot(abi.ContextStore))
	each(func(size uint8, r, place Operand) { m.Move(size, place, r) })
	m.saveMeter()
	call()
	m.selectMemory()
	m.copy(m.store, m.slot(abi.ContextStore))
	m.loadMeter(m.fp)
	each(m.Move)
	m.Pop(m.store.Reg.Set())
	m.leave()
}
