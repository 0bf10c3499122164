package stubs

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// Adapters convert between the public convention and the private one. Each serves all the functions
// of one signature.

// entry is the adapter that an abi.FuncRef of the image has as its Entry.
func (m *Maker) entry(sig signature) {
	m.EnterFrame()
	m.copy(m.context, m.reference.at(abi.FuncRefContext))
	m.selectMemory()
	m.copy(m.store, m.slot(abi.ContextStore))
	m.loadMeter(m.fp)
	m.transfer(sig.params, false)
	m.CallTo(m.reference.at(abi.FuncRefTarget))
	m.Append(m.machine.EntryMark)
	m.saveMeter()
	m.transfer(sig.results, true)
	m.leave()
}

// exit calls the abi.FuncRef in the reference register, with arguments by the private convention.
func (m *Maker) exit(sig signature) {
	m.EnterFrame()
	m.Push(m.store.Reg.Set())
	m.copy(m.store, m.slot(abi.ContextStore))
	m.transfer(sig.params, true)
	m.CallTo(symbol(publicCall.symbol()))
	m.transfer(sig.results, false)
	m.Pop(m.store.Reg.Set())
	m.leave()
}

// tailExit is like exit, for a tail call. If the function that has left was called by an entry
// adapter, the callee's entry takes that one's place, so tail calls between instances pile nothing up.
func (m *Maker) tailExit(id signatureID) {
	var mark [wordSize]byte
	size := copy(mark[:], m.machine.EntryMark)
	returnAddress := m.store
	m.EnterFrame()
	m.Push(m.store.Reg.Set())
	m.copy(returnAddress, m.fp.at(wordSize))
	ordinary := m.jumpAhead(uint8(size), returnAddress.at(0), ir.Ne, number(int64(binary.LittleEndian.Uint64(mark[:]))))
	m.copy(m.store, m.slot(abi.ContextStore))
	m.transfer(m.signatures[id].params, true)
	m.guardStack()
	m.saveMeter()
	m.DropFrame()
	m.DropFrame()
	m.TailJumpTo(m.reference.at(abi.FuncRefEntry))
	m.Bind(ordinary)
	m.Pop(m.store.Reg.Set())
	m.LeaveFrame()
	m.TailJumpTo(symbol(exitAdapter.with(id)))
}

// publicCall makes the call of an exit, and restores all that it may change.
func (m *Maker) publicCall() {
	kept := m.machine.CalleeSaved | m.context.Reg.Set()
	m.EnterFrame()
	m.guardStack()
	m.makeRoomFor(kept)
	m.Push(kept)
	m.saveMeter()
	m.CallTo(m.reference.at(abi.FuncRefEntry))
	m.Pop(kept)
	m.loadMeter(m.fp)
	m.selectMemory()
	m.leave()
}

// transfer moves values between their private places and the value area.
func (m *Maker) transfer(types typeList, toArea bool) {
	p, offset := m.machine.Passing(), int32(abi.StoreValues)
	for i := range len(types) {
		t, slot := ir.Type(types[i]), m.store.at(offset)
		slotSize := max(t.Size(), abi.SlotSize)
		switch r, place := p.Next(t); {
		case r != regalloc.NoReg && toArea && t == ir.Ref:
			m.Move(slotSize, slot, register(r))
		case r != regalloc.NoReg && toArea:
			m.Move(t.Size(), slot, register(r))
		case r != regalloc.NoReg:
			m.Move(t.Size(), register(r), slot)
		case toArea:
			m.Move(t.Size(), m.scratch, m.slot(place))
			m.Move(slotSize, slot, m.scratch)
		default:
			m.copyBytes(t.Size(), m.slot(place), slot)
		}
		offset += int32(slotSize)
	}
}
