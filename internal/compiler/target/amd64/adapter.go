package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/image"
)

// Adapters convert between the public convention and the private one. Each serves all the functions
// of one signature. In them, rbx points to the store's value area.

// entryMark is at the return address of an entry adapter's call, and of no other. It is "nop".
const entryMark = 0x90

// entry returns the adapter that an abi.FuncRef of the image has as its Entry.
func (s *Stubs) entry(id SignatureID) link.Code {
	sig := s.signatures[id]
	s.begin()
	s.op(opLoad|wide, contextReg, at(referenceReg, abi.FuncRefContext))
	s.selectMemory()
	s.op(opLoad|wide, rbx, inContextAt(abi.ContextStore))
	s.transfer(sig.params, false)
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefTarget), 0)
	s.bytes(entryMark)
	s.transfer(sig.results, true)
	return s.end()
}

// exit calls the abi.FuncRef in the reference register, with arguments by the private convention.
func (s *Stubs) exit(sig signature) link.Code {
	s.begin()
	s.push(rbx)
	s.op(opLoad|wide, rbx, inContextAt(abi.ContextStore))
	s.transfer(sig.params, true)
	s.Call(switchAdapter.symbol(0))
	s.transfer(sig.results, false)
	s.pop(rbx)
	return s.end()
}

// tailExit is like exit, for a tail call. If the function that has left was called by an entry
// adapter, the callee's entry takes that one's place, so tail calls between instances pile nothing up.
func (s *Stubs) tailExit(id SignatureID) link.Code {
	s.begin()
	s.push(rbx)
	s.op(opLoad|wide, rbx, at(rbp, wordSize))
	s.arithmeticImm(opCmp.sized(1), at(rbx, 0), entryMark)
	ordinary := s.JumpAhead(ccNE)
	s.op(opLoad|wide, rbx, inContextAt(abi.ContextStore))
	s.transfer(s.signatures[id].params, true)
	s.guardStack()
	s.bytes(leave, leave)
	s.opDigit(opJumpRM|wide, at(referenceReg, abi.FuncRefEntry), 0)
	s.Bind(ordinary)
	s.pop(rbx)
	s.pop(rbp)
	s.TailCall(exitAdapter.symbol(uint32(id)))
	return s.done()
}

// switchOut makes the public call of an exit, and restores all that it may change.
func (s *Stubs) switchOut() link.Code {
	const kept = calleeSaved | 1<<contextReg
	s.begin()
	s.guardStack()
	s.makeRoomFor(kept)
	for r := range kept.All {
		s.push(r)
	}
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefEntry), 0)
	s.popAll(kept)
	s.selectMemory()
	return s.end()
}

func (s *Stubs) begin() { s.Code = append(s.Code, x86.FrameSetup...) }

func (s *Stubs) end() link.Code {
	s.pop(rbp)
	s.Return()
	return s.done()
}

// selectMemory points GS at the instance's primary memory. It seldom needs to, and reading the base is many
// times faster than writing it.
func (s *Stubs) selectMemory() {
	if s.plan.PrimarySlot() == image.NoSlot {
		return
	}
	s.op(opLoad|wide, rax, inContextAt(s.plan.PrimarySlot()))
	s.opDigit(opRdgsbase, direct(rcx), 0)
	s.op(opCmp|wide, rax, direct(rcx))
	same := s.JumpAhead(ccE)
	s.opDigit(opWrgsbase, direct(rax), 0)
	s.Bind(same)
}

// transfer moves values between their private places and the value area.
func (s *Stubs) transfer(types typeList, toArea bool) {
	p := Convention.Passing()
	slot := at(rbx, abi.StoreValues)
	for i := range len(types) {
		t := ir.Type(types[i])
		switch r, place := p.Next(t); {
		case r != noReg && toArea && t == ir.Ref:
			s.op(opStore|wide, r, slot)
		case r != noReg && toArea:
			s.op(storeOpcode(t, t.Size()), r, slot)
		case r != noReg:
			s.op(loadOpcode(t, t.Size(), false), r, slot)
		case toArea:
			s.op(loadOpcode(ir.V128, t.Size(), false), scratchXMM, inContextAt(place))
			s.op(storeOpcode(ir.V128, max(t.Size(), abi.SlotSize)), scratchXMM, slot)
		default:
			s.copyBytes(inContextAt(place), slot, t.Size())
		}
		slot.disp += max(int32(t.Size()), abi.SlotSize)
	}
}

// copyBytes copies from memory to memory, through scratchXMM.
func (b *buffer) copyBytes(to, from operand, size uint8) {
	b.op(loadOpcode(ir.V128, size, false), scratchXMM, from)
	b.op(storeOpcode(ir.V128, size), scratchXMM, to)
}
