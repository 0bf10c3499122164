package stubs

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// This file keeps the adapters of a module that switches stacks within its fiber's stack.

// GrowStack names the adapter that a prologue calls if its frame would end below abi.Fibers.Limit. It takes
// abi.Fibers.Wanted in the reference register, and keeps the arguments and the callee-saved registers.
func GrowStack() link.Symbol { return stackGrowth.symbol() }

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
	wanted, size := m.arg[0], emit.RoundUp(wordSize*int32(bits.OnesCount64(uint64(saved))), m.machine.StackAlign)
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
	m.CallTo(symbol(GrowStack()))
	m.Pop(m.reference.Reg.Set())
}

// growStack calls abi.ServiceGrowStack. It keeps registers in the store, as the stack has no room for them.
func (m *Maker) growStack() {
	each := func(do func(size uint8, r, place Operand)) {
		m.copy(m.store, m.slot(abi.ContextStore))
		offset := int32(abi.FibersSaved)
		for r := range (m.machine.Allocatable[regalloc.Int] &^ (m.store.Reg.Set() | m.reference.Reg.Set())).All {
			do(wordSize, register(r), m.store.at(offset))
			offset += wordSize
		}
		for _, r := range m.machine.Args[regalloc.Float] {
			do(2*wordSize, register(r), m.store.at(offset))
			offset += 2 * wordSize
		}
		if int(offset-abi.FibersSaved) > wordSize*len(abi.Fibers{}.Saved) {
			panic("stubs: abi.Fibers.Saved is too small for the target's registers")
		}
	}
	m.EnterFrame()
	m.Push(m.store.Reg.Set())
	each(func(size uint8, r, place Operand) { m.Move(size, place, r) })
	m.copy(m.store.at(abi.FibersWanted), m.reference)
	m.callService(abi.ServiceGrowStack)
	m.selectMemory()
	each(m.Move)
	m.Pop(m.store.Reg.Set())
	m.leave()
}
