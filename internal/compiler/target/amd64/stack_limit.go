package amd64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// This file keeps the code of a module that switches stacks within its fiber's stack.
//
// Between two checks, code goes at most 80 bytes into abi.FiberSlack. There are two ways: 24 of an exit,
// 16 of the adapter that those share, and 40 for growing from there; or 16 of an entry, 16 of a frame
// record, 16 of a recorded frame's header, and 32 for growing.

// checkStack is the part of a prologue that makes room for the frame, of which made bytes exist. It
// returns how many exist afterwards.
func (e *emitter) checkStack(made int32) int32 {
	unfinished := made > 0
	if size := emit.RoundUp(e.Source.Record.Size, wordSize); made == 0 && size > 0 {
		made = size // The caller has written the record, where a call would overwrite it.
		e.arithmeticImm(opAdd|wide, direct(rsp), -int64(size))
	}
	e.compareWithLimit(referenceReg, e.Frame.Size-made+savedSize(e.Frame.Saved)+e.calleeRecordsSize())
	fits := e.JumpAhead(ccGE)
	origin := frametable.Origin{Offset: e.Source.Body}
	e.Span(origin, frametable.Call)
	e.Call(partGrow.target())
	e.Span(origin, frametable.Plain)
	if unfinished {
		e.Code = append(e.Code, x86.PrologueMark...)
	}
	e.Bind(fits)
	return made
}

func savedSize(set regalloc.RegSet) int32 { return wordSize * int32(bits.OnesCount64(uint64(set))) }

// calleeRecordsSize returns how far below the stack pointer the function writes.
func (e *emitter) calleeRecordsSize() (size int32) {
	for i := range e.insts {
		if in := &e.insts[i]; in.space == onStack {
			size = max(size, -in.disp)
		}
	}
	return size
}

// compareWithLimit compares the stack pointer with the least that leaves room for need bytes, which
// it puts in r. The comparison is signed.
func (b *buffer) compareWithLimit(r reg, need int32) {
	b.loadWord(r, contextReg, int32(abi.ContextStore))
	b.loadWord(r, r, abi.FibersLimit)
	if need > 0 {
		b.arithmeticImm(opAdd|wide, direct(r), int64(need))
	}
	b.op(opCmp|wide, rsp, direct(r))
}

// guardStack precedes a public call of the reference register, and changes rax.
func (s *Stubs) guardStack() {
	if !s.plan.Switches {
		return
	}
	s.arithmeticImm(opCmp, at(referenceReg, abi.FuncRefUnchecked), 0)
	safe := s.JumpAhead(ccE)
	s.loadWord(rax, contextReg, int32(abi.ContextStore))
	s.arithmeticImm(opCmp|wide, at(rax, abi.FibersLimit), 0)
	s.Jump(ccL, safe)
	s.loadImm(rax, abi.WantGuard)
	s.growAsRaxWants()
	s.Bind(safe)
}

// makeRoomFor precedes the saving of registers for a public call, and changes rax.
func (s *Stubs) makeRoomFor(saved regalloc.RegSet) {
	if !s.plan.Switches {
		return
	}
	s.compareWithLimit(rax, savedSize(saved))
	fits := s.JumpAhead(ccGE)
	s.growAsRaxWants()
	s.Bind(fits)
}

func (s *Stubs) growAsRaxWants() {
	s.push(referenceReg)
	s.op(opLoad|wide, referenceReg, direct(rax))
	s.Call(partGrow.target())
	s.pop(referenceReg)
}

// grow calls abi.ServiceGrowStack for what the reference register wants. It keeps the arguments and
// the registers that a call keeps, in the store, as the stack has no room for them.
func (s *Stubs) grow() link.Code {
	each := func(integer, vector opcode) {
		s.loadWord(storeReg, contextReg, int32(abi.ContextStore))
		place := at(storeReg, abi.FibersSaved)
		for r := range (integerRegs &^ (1<<storeReg | 1<<referenceReg)).All {
			s.op(integer|wide, r, place)
			place.disp += wordSize
		}
		for r := range reg(len(Convention.Args[regalloc.Float])) {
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
