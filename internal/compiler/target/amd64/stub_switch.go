package amd64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Resume, suspend and switch are adapters whose frame is only a frame record. Each leaves that frame
// waiting and enters another fiber, as abi.Fibers says.
//
// A switch has no call and no ret: the processor would predict each such return wrongly, and then
// those of the callers too. The site pushes its return address and jumps, and is jumped back to. Each
// resume and each tag has an adapter of its own, so that those jumps are predicted separately. No
// register survives a switch, so it saves none.
//
// The site also makes the adapter's frame, and leaves it. A tool that follows frame pointers then sees
// the function twice at two instructions; otherwise it would not see it at all at three.
//
// A load that follows a store through a pointer is apt to wait until the pointer has been loaded, which
// can double the time of a switch. So each makes its loads first, and leaves alone what is already right.

// What the registers hold during a switch.
const (
	continuationReg = rax // the first argument, and the first result of a resume
	numberReg       = rdx // its second result
	storeReg        = rbx
	heapReg         = r13
	leftReg         = rsi // the fiber that is left
	enteredReg      = rdi // the fiber that is entered
	enteredFP       = r10
	enteredLimit    = r11
	adoptedReg      = r12 // the outermost of the fibers that are entered
	adoptedBase     = r14
)

// switchStacks encodes a call of a switch.
func (e *emitter) switchStacks() {
	e.legacyPrefixes(wide, high(referenceReg)<<2, false)
	e.bytes(byte(opLea), byte(referenceReg)&7<<3|5, 0, 0, 0, 0)
	afterLea := len(e.Code)
	e.push(referenceReg)
	e.push(rbp)
	e.op(opLoad|wide, rbp, direct(rsp))
	e.Span(e.Inst.Origin, frametable.Call)
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameCovered})
	e.Code = append(e.Code, x86.SwitchJump...)
	e.refer(relativeField, link.CalleeSymbol(e.Inst.Callee()), 0)
	e.Code[afterLea-4] = byte(len(e.Code) - afterLea)
	e.NoteCall()
	e.Span(e.Inst.Origin, frametable.Plain)
	e.Unwind(frametable.UnwindStep{Op: frametable.FrameCovered})
	e.Code = append(e.Code, x86.SwitchLeave...)
	e.pop(rcx)
}

// switcher writes one such adapter.
type switcher struct {
	*Stubs
	// asides encode what is off the usual path, and so goes last.
	asides []func()
}

func (s *Stubs) resume(site wasm.CodeOffset) link.Code {
	w := s.beginSwitch()
	w.open(continuationReg, w.raise)
	w.inspectEntered()
	w.adopt(leftReg, rbp)
	w.consume(continuationReg)
	w.op(opLea|wide, rcx, operand{kind: relative, base: noReg, index: noReg, target: link.OwnData.Symbol(0)})
	w.storeWord(leftReg, abi.FiberHandlers, rcx)
	code := w.endSwitch()
	code.Data = s.handlers(site)
	return code
}

func (s *Stubs) suspend(tag wasm.TagIndex) link.Code {
	w := s.beginSwitch()
	w.findRoom()
	w.findHandler(tag, 0, enteredReg)
	w.inspectEntered()
	w.capture()
	return w.endSwitch()
}

func (s *Stubs) switchTo(tag wasm.TagIndex) link.Code {
	const target, parent, parentFP = r8, r9, rdx
	w := s.beginSwitch()
	w.op(opLoad, target, direct(continuationReg))
	w.findRoom()
	null := w.NewLabel()
	w.ifZero(target, null)
	w.aside(func() { w.abandon(null, abi.TrapNullReference) })
	w.open(target, w.abandon)
	w.findHandler(tag, abi.HandlesSwitch, parent)
	w.loadWord(parentFP, parent, abi.FiberFP)
	w.inspectEntered()
	w.adopt(parent, parentFP)
	w.consume(target)
	w.capture()
	return w.endSwitch()
}

// handlers returns the table of the resume at an offset.
func (s *Stubs) handlers(site wasm.CodeOffset) (table []byte) {
	var r wasm.Reader
	r.ResetExpr(s.plan.Module.Code[site:])
	in, _ := r.Next() // It has been validated.
	for _, h := range in.Handlers {
		entry := uint32(s.plan.Tags[h.Tag].Slot)
		if h.Switch {
			entry += abi.HandlesSwitch
		}
		table = binary.LittleEndian.AppendUint32(table, entry)
	}
	return binary.LittleEndian.AppendUint32(table, 0)
}

func (w *switcher) aside(encode func()) { w.asides = append(w.asides, encode) }

// mend has encode make the code that runs first if any of the checks jumps to the label that it is given.
func (w *switcher) mend(checks func(wrong label), encode func()) {
	wrong := w.NewLabel()
	checks(wrong)
	right := w.LabelHere()
	w.aside(func() {
		w.Bind(wrong)
		encode()
		w.Jump(always, right)
	})
}

func (b *buffer) ifDifferent(r reg, o operand, l label) {
	b.op(opCmp|wide, r, o)
	b.Jump(ccNE, l)
}

// beginSwitch prepares the running fiber to wait in this instance.
func (s *Stubs) beginSwitch() *switcher {
	w := &switcher{Stubs: s}
	w.loadWord(storeReg, contextReg, int32(abi.ContextStore))
	w.loadWord(heapReg, contextReg, int32(s.plan.HeapSlot))
	w.loadWord(leftReg, storeReg, abi.FibersCurrent)
	w.mend(func(wrong label) { w.ifDifferent(contextReg, at(leftReg, abi.FiberContext), wrong) }, func() {
		w.op(opLea|wide, rcx, partArrive.entrance())
		w.storeWord(leftReg, abi.FiberPC, rcx)
		w.storeWord(leftReg, abi.FiberContext, contextReg)
	})
	return w
}

// endSwitch goes on in enteredReg. One that waits in this instance, with no flag, needs nothing that
// partArrive does.
func (w *switcher) endSwitch() link.Code {
	other := w.NewLabel()
	w.storeWord(leftReg, abi.FiberFP, rbp)
	w.makeCurrent()
	w.ifDifferent(contextReg, at(enteredReg, abi.FiberContext), other)
	w.jumpBack()
	w.Bind(other)
	w.jumpToPC()
	for i := 0; i < len(w.asides); i++ { // One may add another.
		w.asides[i]()
	}
	return w.done()
}

func fiberOf(k reg) operand { return indexed(heapReg, k, 0, abi.ContFiber) }

// open loads enteredReg from the continuation in k. A null faults.
func (w *switcher) open(k reg, raise func(label, abi.Trap)) {
	consumed := w.NewLabel()
	w.op(opLoad|wide, enteredReg, fiberOf(k))
	w.ifZero(enteredReg, consumed)
	w.aside(func() { raise(consumed, abi.TrapConsumed) })
}

func (w *switcher) consume(k reg) { w.opImm(opStoreImm|wide, 0, fiberOf(k), 0) }

// adopt hangs the fibers that end in enteredReg below a parent that waits at fp.
func (w *switcher) adopt(parent, fp reg) {
	w.op(opLoad|wide, adoptedReg, direct(enteredReg))
	w.mend(func(nested label) {
		w.testFlag(enteredReg, abi.FiberNested)
		w.Jump(ccNE, nested)
	}, func() { w.loadWord(adoptedReg, enteredReg, abi.FiberOutermost) })
	w.loadWord(adoptedBase, adoptedReg, abi.FiberBase)
	w.mend(func(wrong label) {
		w.ifDifferent(parent, at(adoptedReg, abi.FiberParent), wrong)
		w.ifDifferent(fp, at(adoptedBase, 0), wrong)
	}, func() {
		w.storeWord(adoptedReg, abi.FiberParent, parent)
		w.storeWord(adoptedBase, 0, fp)
	})
}

// findHandler finds the innermost handler of a kind for a tag, and sets numberReg and parent, the fiber
// that has it. It need not search if that is the first handler of the nearest resume, in this instance.
func (w *switcher) findHandler(tag wasm.TagIndex, kind int64, parent reg) {
	w.loadWord(parent, leftReg, abi.FiberParent)
	w.mend(func(other label) {
		w.ifZero(parent, other)
		w.loadWord(rcx, parent, abi.FiberHandlers)
		w.arithmeticImm(opCmp, at(rcx, 0), int64(w.plan.Tags[tag].Slot)+kind)
		w.Jump(ccNE, other)
		w.ifDifferent(contextReg, at(parent, abi.FiberContext), other)
		w.loadImm(numberReg, 1)
	}, func() { w.searchHandlers(tag, kind, parent) })
}

func (w *switcher) searchHandlers(tag wasm.TagIndex, kind int64, parent reg) {
	const id, table, entry, outermost = r10, r11, rcx, r12
	unhandled, alone := w.NewLabel(), w.NewLabel()
	w.op(opLoad, id, inContextAt(w.plan.Tags[tag].Slot))
	w.op(opLoad|wide, parent, direct(leftReg))
	outward := w.LabelHere()
	w.op(opLoad|wide, outermost, direct(parent))
	w.loadWord(parent, outermost, abi.FiberParent)
	w.ifZero(parent, unhandled)
	w.loadWord(table, parent, abi.FiberHandlers)
	w.op(opXor, numberReg, direct(numberReg))
	next := w.LabelHere()
	w.op(opLoad, entry, indexed(table, numberReg, 2, 0))
	w.ifZero(entry, outward)
	w.arithmeticImm(opAdd, direct(numberReg), 1)
	w.opImm(opTestImm.sized(1), 0, direct(entry), abi.HandlesSwitch)
	if kind == abi.HandlesSwitch {
		w.Jump(ccE, next)
	} else {
		w.Jump(ccNE, next)
	}
	w.op(opAdd|wide, entry, at(parent, abi.FiberContext))
	w.op(opCmp, id, at(entry, -int32(kind)))
	w.Jump(ccNE, next)

	w.op(opCmp|wide, outermost, direct(leftReg))
	w.Jump(ccE, alone)
	w.storeWord(leftReg, abi.FiberOutermost, outermost)
	w.arithmeticImm(opOr|wide, at(leftReg, abi.FiberContext), abi.FiberNested)
	w.Bind(alone)
	w.aside(func() { w.abandon(unhandled, abi.TrapUnhandled) })
}

// makeRoom is an ir.CallMakeRoom.
func (s *Stubs) makeRoom() {
	before, size, id := Convention.Args[regalloc.Int][0], Convention.Args[regalloc.Int][1], Convention.Args[regalloc.Int][2]
	s.loadWord(rcx, contextReg, int32(s.plan.HeapSlot))
	s.loadImm(size, abi.ContSize)
	s.op(opLoad, rax, at(rcx, abi.HeapNext))
	s.op(opAdd, rax, direct(size))
	s.op(opCmp, rax, at(rcx, abi.HeapLimit))
	full := s.JumpAhead(ccA)
	s.Return()
	s.Bind(full)
	s.loadImm(before, 0)
	s.loadWord(id, contextReg, int32(abi.ContextStore))
	s.op(opLoad, id, at(id, abi.FibersContType))
	s.service(abi.ServiceReserve, nil)
}

// findRoom loads continuationReg with the room that the site has made.
func (w *switcher) findRoom() { w.op(opLoad, continuationReg, at(heapReg, abi.HeapNext)) }

// allocate makes an empty continuation of the room at continuationReg.
func (w *switcher) allocate() {
	w.op(opLoad, rcx, at(storeReg, abi.FibersContType))
	w.op(opStore, rcx, indexed(heapReg, continuationReg, 0, 0))
	w.op(opLea, rcx, at(continuationReg, abi.ContSize))
	w.op(opStore, rcx, at(heapReg, abi.HeapNext))
}

// capture makes the continuation of the fiber that is left.
func (w *switcher) capture() {
	w.allocate()
	w.op(opStore|wide, leftReg, fiberOf(continuationReg))
}

// abandon binds a label to a trap. The room is taken all the same, as abi.ServiceReserve requires.
func (w *switcher) abandon(l label, t abi.Trap) {
	w.Bind(l)
	w.allocate()
	w.Code = x86.AppendTrap(w.Code, t)
}
