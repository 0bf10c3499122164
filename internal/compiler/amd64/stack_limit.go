package amd64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file keeps the code of a module that switches stacks within its fiber's stack.
//
// The deepest use of abi.FiberSlack is a call to another instance whose function then has to grow:
// 152 bytes of adapters and frame records, 16 of a record, and 32 for growing.

// checkStack is the part of a prologue that makes room for the frame, of which made bytes exist. It
// returns how many exist afterwards.
func (e *emitter) checkStack(made int32) int32 {
	if size := roundUpTo(e.source.Record.Size, wordSize); made == 0 && size > 0 {
		made = size // The caller has written the record, where a call would overwrite it.
		e.arithmeticImm(opAdd|wide, direct(rsp), -int64(size))
	}
	const r = referenceReg
	e.loadWord(r, contextReg, int32(abi.ContextStore))
	e.loadWord(r, r, abi.FibersLimit)
	if need := e.frame.size - made + wordSize*int32(bits.OnesCount64(uint64(e.frame.saved))); need > 0 {
		e.arithmeticImm(opAdd|wide, direct(r), int64(need))
	}
	e.op(opCmp|wide, rsp, direct(r))
	const callSize = 5
	e.bytes(0x70|byte(ccAE), callSize) // Labels are numbered as blocks are, so none may come before theirs.
	origin := frametable.Origin{Offset: e.source.Body}
	e.span(origin, frametable.Call)
	e.call(partGrow.target())
	e.span(origin, frametable.Plain)
	return made
}

// guardStack precedes a public call of the reference register, and changes rax.
func (s *Stubs) guardStack() {
	if !s.plan.Switches {
		return
	}
	s.arithmeticImm(opCmp, at(referenceReg, abi.FuncRefUnchecked), 0)
	safe := s.jumpAhead(ccE)
	s.loadWord(rax, contextReg, int32(abi.ContextStore))
	s.arithmeticImm(opCmp|wide, at(rax, abi.FibersLimit), 0)
	s.jump(ccE, safe)
	s.push(referenceReg)
	s.loadImm(referenceReg, abi.WantGuard)
	s.call(partGrow.target())
	s.pop(referenceReg)
	s.bind(safe)
}

// grow calls abi.ServiceGrowStack for what the reference register wants. It keeps the arguments and
// the registers that a call keeps, in the store, as the stack has no room for them.
func (s *Stubs) grow() Code {
	each := func(integer, vector opcode) {
		s.loadWord(storeReg, contextReg, int32(abi.ContextStore))
		place := at(storeReg, abi.FibersSaved)
		for r := range (integerRegs &^ (1<<storeReg | 1<<referenceReg)).All {
			s.op(integer|wide, r, place)
			place.disp += wordSize
		}
		for r := range reg(vectorArgs) {
			s.op(vector, xmm0+r, place)
			place.disp += 2 * wordSize
		}
	}
	s.begin()
	s.push(storeReg)
	each(opStore, opMovupsStore)
	s.storeWord(storeReg, abi.FibersWanted, referenceReg)
	s.callService(abi.ServiceGrowStack)
	s.selectMemory()
	each(opLoad, opMovups)
	s.pop(storeReg)
	return s.end()
}
