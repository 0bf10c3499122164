package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// fiberPart is a piece of code that all of an image's switches share.
type fiberPart uint32

const (
	partArrive fiberPart = iota
	partStart
	partGrow
)

func (p fiberPart) target() link.Symbol { return fiberAdapter.symbol(uint32(p)) }

// entrance is where partArrive or partStart is entered, with its frame already made. It is a return
// address, so a byte of the part comes before it.
func (p fiberPart) entrance() operand {
	return operand{kind: relative, base: noReg, index: noReg, target: p.target(), disp: 1}
}

func (s *Stubs) fiberPart(p fiberPart) (link.Code, abi.CodeKind, string) {
	switch p {
	case partArrive:
		return s.arrive(), abi.Adapter, "fiber"
	case partStart:
		return s.startFiber(), abi.Adapter, abi.FiberStartName
	}
	return s.grow(), abi.Adapter, "grow_stack"
}

func (b *buffer) loadWord(r, base reg, disp int32)      { b.op(opLoad|wide, r, at(base, disp)) }
func (b *buffer) storeWord(base reg, disp int32, r reg) { b.op(opStore|wide, r, at(base, disp)) }

// ifZero jumps to l if all of r is zero.
func (b *buffer) ifZero(r reg, l label) {
	b.op(opTest|wide, r, direct(r))
	b.Jump(ccE, l)
}

// restartFiber is the native part of abi.ServiceContNew, which serves if a fiber has finished.
func (s *Stubs) restartFiber() {
	const store, fiber, base, temp = r8, r9, r10, r11
	function, start, arrive, none := Convention.Args[regalloc.Int][0], Convention.Args[regalloc.Int][1], Convention.Args[regalloc.Int][2], s.NewLabel()
	s.op(opLea|wide, start, partStart.entrance())
	s.op(opLea|wide, arrive, partArrive.entrance())
	s.loadWord(store, contextReg, int32(abi.ContextStore))
	s.loadWord(fiber, store, abi.FibersFinished)
	s.ifZero(fiber, none)
	s.loadWord(base, fiber, abi.FiberLimit)
	s.op(opAdd|wide, base, at(store, abi.FibersRoom))
	s.op(opCmp|wide, base, at(fiber, abi.FiberBase))
	s.Jump(ccNE, none)
	s.loadWord(temp, fiber, abi.FiberParent)
	s.storeWord(store, abi.FibersFinished, temp)
	s.op(opLea|wide, temp, at(base, abi.StartFrame))
	s.storeWord(fiber, abi.FiberFP, temp)
	s.storeWord(fiber, abi.FiberPC, arrive)
	s.storeWord(fiber, abi.FiberContext, contextReg)
	s.storeWord(base, abi.StartFunc, function)
	s.storeWord(temp, wordSize, start)
	s.storeWord(temp, 0, base)
	s.op(opLoad|wide, Convention.Args[regalloc.Int][0], direct(fiber))
	s.Return()
	s.Bind(none)
}

func (s *Stubs) testFlag(fiber reg, flag int64) {
	s.opImm(opTestImm.sized(1), 0, at(fiber, abi.FiberContext), flag)
}

func (s *Stubs) inspectEntered() {
	s.loadWord(enteredFP, enteredReg, abi.FiberFP)
	s.loadWord(enteredLimit, enteredReg, abi.FiberLimit)
}

// makeCurrent does all of entering enteredReg but the jump.
func (s *Stubs) makeCurrent() {
	s.storeWord(storeReg, abi.FibersCurrent, enteredReg)
	s.storeWord(storeReg, abi.FibersLimit, enteredLimit)
	s.op(opLoad|wide, rbp, direct(enteredFP))
}

func (s *Stubs) jumpToPC() { s.opDigit(opJumpRM, at(enteredReg, abi.FiberPC), 0) }

// jumpBack goes to the return address in the frame of a switch.
func (s *Stubs) jumpBack() { s.opDigit(opJumpRM, at(rbp, wordSize), 0) }

// callService calls a service that has no arguments and no results, and saves no register.
func (s *Stubs) callService(service abi.Service) {
	s.loadWord(referenceReg, contextReg, int32(s.slots.Service(service)))
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefEntry), 0)
}

// arrive returns from the frame of a switch, whichever image's code has entered it. A fiber that has
// something pending was suspended, and so has no use for what a resume receives in registers.
func (s *Stubs) arrive() link.Code {
	s.bytes(int3)
	s.Code = append(s.Code, x86.FiberMark...)
	s.op(opLoad|wide, rsp, direct(rbp))
	s.loadWord(rcx, enteredReg, abi.FiberContext)
	s.arithmeticImm(opAnd|wide, direct(rcx), ^abi.FiberFlags)
	s.op(opLoad|wide, contextReg, direct(rcx))
	s.testFlag(enteredReg, abi.FiberPending)
	ready := s.JumpAhead(ccE)
	s.callService(abi.ServiceArrive)
	s.Bind(ready)
	s.op(opLoad, rsi, direct(continuationReg))
	s.selectMemory()
	s.op(opLoad, continuationReg, direct(rsi))
	s.jumpBack()
	return s.done()
}

// startFiber calls a new fiber's function, and passes its results to the parent.
func (s *Stubs) startFiber() link.Code {
	s.bytes(int3, leave)
	s.loadWord(referenceReg, rbp, abi.StartFunc)
	s.op(opLoad|wide, rsp, direct(rbp))
	s.guardStack()
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefEntry), 0)
	s.loadWord(storeReg, contextReg, int32(abi.ContextStore))
	s.loadWord(leftReg, storeReg, abi.FibersCurrent)
	s.loadWord(enteredReg, leftReg, abi.FiberParent)
	s.inspectEntered()
	s.loadWord(rax, storeReg, abi.FibersFinished)
	s.storeWord(leftReg, abi.FiberParent, rax)
	s.storeWord(storeReg, abi.FibersFinished, leftReg)
	s.op(opXor, continuationReg, direct(continuationReg))
	s.op(opXor, numberReg, direct(numberReg))
	s.makeCurrent()
	s.jumpToPC()
	return s.done()
}
