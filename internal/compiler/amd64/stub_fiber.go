package amd64

import (
	"encoding/binary"
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Resume, suspend and switch are adapters with one shape of frame, which holds the registers that a
// call keeps. Each leaves that frame waiting and enters another fiber, as abi.Fibers says.

// fiberPart is a piece of code that all of an image's switches share.
type fiberPart uint32

const (
	partResume fiberPart = iota
	partArrive
	partStart
	partGrow
)

// What the registers hold during a switch.
const (
	storeReg   = rbx
	heapReg    = r8
	leftReg    = rsi // the fiber that is left
	enteredReg = rdi // the fiber that is entered
	handledReg = r12 // the fiber whose resume has the handler
	numberReg  = rdx

	switchSaved = calleeSaved | 1<<contextReg
)

func (p fiberPart) target() Target { return indexTarget(ToFiber, uint32(p)) }

// entrance is the Fiber.PC of a part, which is entered with its frame already made. It begins with a
// set-up all the same, since unwind information assumes that of every adapter.
func (p fiberPart) entrance() operand {
	return operand{kind: relative, base: noReg, index: noReg, target: p.target(), disp: int32(len(abi.X86FrameSetup))}
}

func (s *Stubs) fiberPart(p fiberPart) (Code, abi.CodeKind, string) {
	switch p {
	case partResume:
		return s.resume(), abi.Adapter, "resume"
	case partArrive:
		return s.arrive(), abi.Adapter, "fiber"
	case partStart:
		return s.startFiber(), abi.Adapter, "fiber_start"
	}
	return s.grow(), abi.Adapter, "grow_stack"
}

func (b *buffer) loadWord(r, base reg, disp int32)      { b.op(opLoad|wide, r, at(base, disp)) }
func (b *buffer) storeWord(base reg, disp int32, r reg) { b.op(opStore|wide, r, at(base, disp)) }

// ifZero jumps to l if all of r is zero.
func (b *buffer) ifZero(r reg, l label) {
	b.op(opTest|wide, r, direct(r))
	b.jump(ccE, l)
}

// beforeService does the part of a service that is native.
func (s *Stubs) beforeService(service abi.Service) {
	switch service {
	case abi.ServiceContNew:
		s.op(opLea|wide, integerArgs[1], partStart.entrance())
	case abi.ServiceContAllocate:
		s.loadWord(rcx, contextReg, int32(abi.ContextStore))
		s.loadWord(heapReg, rcx, abi.FibersHeap)
		s.op(opLoad, rax, at(heapReg, abi.HeapNext))
		s.op(opLea, rdx, at(rax, abi.ContSize))
		s.op(opCmp, rdx, at(heapReg, abi.HeapLimit))
		full := s.jumpAhead(ccA)
		s.op(opStore, rdx, at(heapReg, abi.HeapNext))
		s.op(opLoad, rdx, at(rcx, abi.FibersContType))
		s.op(opStore, rdx, indexed(heapReg, rax, 0, 0))
		s.ret()
		s.bind(full)
	}
}

// resumeSite passes the handlers of one instruction to partResume.
func (s *Stubs) resumeSite(site wasm.CodeOffset) Code {
	var r wasm.Reader
	r.ResetExpr(s.plan.Module.Code[site:])
	in, _ := r.Next() // It has been validated.
	var table []byte
	for i, h := range in.Handlers {
		number := uint32(i + 1)
		if h.Switch {
			number = 0
		}
		table = binary.LittleEndian.AppendUint32(table, uint32(s.plan.Tags[h.Tag].Slot))
		table = binary.LittleEndian.AppendUint32(table, number)
	}
	s.op(opLea|wide, rdx, operand{kind: relative, base: noReg, index: noReg, target: Target{Kind: ToData}})
	s.jumpOut(partResume.target())
	code := s.done()
	code.Data = binary.LittleEndian.AppendUint32(table, 0)
	return code
}

// resume takes a continuation in rax and handlers in rdx.
func (s *Stubs) resume() Code {
	s.leaveFiber()
	s.open(rax)
	s.consume(rax)
	s.adopt(leftReg, rdx, contextReg, rbp)
	return s.enterFiber()
}

// suspend takes an empty continuation in rax and a tag's ID in edx.
func (s *Stubs) suspend() Code {
	s.leaveFiber()
	s.capture(false)
	s.op(opLoad, numberReg, direct(r10))
	s.loadWord(enteredReg, handledReg, abi.FiberParent)
	return s.enterFiber()
}

// switchTo is like suspend, and takes its target in rcx.
func (s *Stubs) switchTo() Code {
	s.leaveFiber()
	s.open(rcx)
	s.capture(true)
	s.consume(rcx)
	s.loadWord(rax, handledReg, abi.FiberParent)
	s.loadWord(rdx, handledReg, abi.FiberHandlers)
	s.loadWord(rcx, rax, abi.FiberFP)
	s.adopt(rax, rdx, r14, rcx)
	return s.enterFiber()
}

// leaveFiber makes the frame in which the running fiber will wait.
func (s *Stubs) leaveFiber() {
	s.begin()
	for r := range switchSaved.All {
		s.push(r)
	}
	s.loadWord(storeReg, contextReg, int32(abi.ContextStore))
	s.loadWord(heapReg, storeReg, abi.FibersHeap)
	s.loadWord(leftReg, storeReg, abi.FibersCurrent)
	s.storeWord(leftReg, abi.FiberFP, rbp)
	s.op(opLea|wide, r11, partArrive.entrance())
	s.storeWord(leftReg, abi.FiberPC, r11)
}

// trapIfZero raises t if all of r is zero.
func (s *Stubs) trapIfZero(r reg, t abi.Trap) {
	s.op(opTest|wide, r, direct(r))
	fine := s.jumpAhead(ccNE)
	s.code = abi.AppendX86Trap(s.code, t)
	s.bind(fine)
}

func fiberOf(k reg) operand { return indexed(heapReg, k, 0, abi.ContFiber) }

// open loads enteredReg from the continuation in k.
func (s *Stubs) open(k reg) {
	s.trapIfZero(k, abi.TrapNullReference)
	s.op(opLoad|wide, enteredReg, fiberOf(k))
	s.trapIfZero(enteredReg, abi.TrapConsumed)
}

func (s *Stubs) consume(k reg) { s.opImm(opStoreImm|wide, 0, fiberOf(k), 0) }

// adopt hangs the fibers that end in enteredReg below a parent that waits at fp. r11 has the mark's address.
func (s *Stubs) adopt(parent, handlers, context, fp reg) {
	s.loadWord(r9, enteredReg, abi.FiberOutermost)
	s.storeWord(r9, abi.FiberParent, parent)
	s.storeWord(r9, abi.FiberHandlers, handlers)
	s.storeWord(r9, abi.FiberContext, context)
	s.loadWord(r9, r9, abi.FiberBase)
	s.storeWord(r9, 0, fp)
	s.storeWord(r9, wordSize, r11)
}

// capture finds the innermost handler for the tag in edx, and gives the fibers inside it to the
// continuation in rax. It leaves the handler's number in r10, and its context in r14.
func (s *Stubs) capture(isSwitch bool) {
	const handler = r13
	outward, first := s.newLabel(), s.newLabel()
	s.op(opLoad|wide, handledReg, direct(leftReg))
	s.jump(always, first)
	s.bind(outward)
	s.loadWord(handledReg, handledReg, abi.FiberParent)
	s.bind(first)
	s.loadWord(handler, handledReg, abi.FiberHandlers)
	s.trapIfZero(handler, abi.TrapUnhandled)
	s.loadWord(r14, handledReg, abi.FiberContext)
	next := s.labelHere()
	s.op(opLoad, r9, at(handler, abi.HandlerSlot))
	s.ifZero(r9, outward)
	s.op(opLoad, r10, at(handler, abi.HandlerNumber))
	s.arithmeticImm(opAdd|wide, direct(handler), abi.HandlerSize)
	s.op(opCmp, rdx, indexed(r14, r9, 0, 0))
	s.jump(ccNE, next)
	if s.op(opTest, r10, direct(r10)); isSwitch {
		s.jump(ccNE, next)
	} else {
		s.jump(ccE, next)
	}
	s.storeWord(leftReg, abi.FiberOutermost, handledReg)
	s.op(opStore|wide, leftReg, fiberOf(rax))
}

// enterFiber ends a piece by going on in enteredReg.
func (s *Stubs) enterFiber() Code {
	s.storeWord(storeReg, abi.FibersCurrent, enteredReg)
	s.loadWord(rax, enteredReg, abi.FiberLimit)
	s.storeWord(storeReg, abi.FibersLimit, rax)
	s.loadWord(rbp, enteredReg, abi.FiberFP)
	s.opDigit(opJumpRM, at(enteredReg, abi.FiberPC), 0)
	return s.done()
}

// callService calls a service that has no arguments and no results, and saves no register.
func (s *Stubs) callService(service abi.Service) {
	s.loadWord(referenceReg, contextReg, int32(s.serviceSlot(service)))
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefEntry), 0)
}

// settle follows the entry to a fiber whose frame ends with a context, at the given offset. A fiber
// that has something pending was suspended, and so has no use for a handler's number.
func (s *Stubs) settle(context int32) {
	s.op(opLea|wide, rsp, at(rbp, context))
	s.loadWord(contextReg, rbp, context)
	s.loadWord(enteredReg, storeReg, abi.FibersCurrent)
	s.arithmeticImm(opCmp, at(enteredReg, abi.FiberPending), 0)
	ready := s.jumpAhead(ccE)
	s.callService(abi.ServiceArrive)
	s.bind(ready)
}

// arrive returns from the frame that leaveFiber made.
func (s *Stubs) arrive() Code {
	s.begin()
	s.code = append(s.code, abi.X86FiberMark...)
	s.settle(-wordSize * int32(bits.OnesCount64(uint64(switchSaved))))
	s.popAll(switchSaved)
	s.selectMemory()
	s.op(opLoad, rax, direct(numberReg))
	return s.end()
}

// startFiber calls a new fiber's function, and passes its results to the parent.
func (s *Stubs) startFiber() Code {
	s.begin()
	s.settle(abi.StartContext)
	s.loadWord(referenceReg, rbp, abi.StartFunc)
	s.guardStack()
	s.opDigit(opCallRM, at(referenceReg, abi.FuncRefEntry), 0)
	s.loadWord(storeReg, contextReg, int32(abi.ContextStore))
	s.loadWord(leftReg, storeReg, abi.FibersCurrent)
	s.loadWord(enteredReg, leftReg, abi.FiberParent)
	s.loadWord(rax, storeReg, abi.FibersFinished)
	s.storeWord(leftReg, abi.FiberParent, rax)
	s.storeWord(storeReg, abi.FibersFinished, leftReg)
	s.op(opXor, numberReg, direct(numberReg))
	return s.enterFiber()
}
