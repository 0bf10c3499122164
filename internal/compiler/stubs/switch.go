package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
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

// switcher writes one such adapter.
type switcher struct {
	*Maker
	// These are what the registers hold during a switch. The first three mean something at an abi.Fiber.PC.
	continuation Operand // the first argument, and the first result of a resume
	handler      Operand // its second result, the handler's number
	entered      Operand // the fiber that is entered
	left         Operand // the fiber that is left
	adopted      Operand // the outermost of the fibers that are entered

	enteredFP, enteredLimit, adoptedBase, heap, temp Operand

	// asides write what is off the usual path, and so goes last.
	asides []func()
}

func (m *Maker) newSwitcher() *switcher {
	return &switcher{
		Maker:        m,
		continuation: m.arg[0], handler: m.arg[1], temp: m.arg[2], enteredFP: m.arg[5], enteredLimit: m.reference,
		left: m.saved[1], entered: m.saved[2], adopted: m.saved[3], heap: m.saved[4], adoptedBase: m.saved[5],
	}
}

func (m *Maker) switchStacks(c ir.Callee) link.Code {
	w := m.newSwitcher()
	w.begin()
	var handlers []byte
	switch c.Kind() {
	case ir.CallResume:
		w.resume()
		handlers = m.handlers(c.Site())
	case ir.CallSuspend:
		w.suspend(c.Tag())
	default:
		w.switchTo(c.Tag())
	}
	w.end()
	code := m.Done()
	code.Data = handlers
	return code
}

func (w *switcher) resume() {
	w.open(w.continuation, w.raise)
	w.inspectEntered()
	w.adopt(w.left, w.fp)
	w.consume(w.continuation)
	w.Address(wordSize, w.temp, symbol(link.OwnData.Symbol(0)))
	w.copy(w.left.at(abi.FiberHandlers), w.temp)
}

func (w *switcher) suspend(tag wasm.TagIndex) {
	w.findRoom()
	w.findHandler(tag, 0, w.entered)
	w.inspectEntered()
	w.capture()
}

func (w *switcher) switchTo(tag wasm.TagIndex) {
	next, parent, parentFP := w.arg[3], w.arg[4], w.handler
	w.Move(4, next, w.continuation)
	w.findRoom()
	null := w.NewLabel()
	w.ifZero(next, null)
	w.aside(func() { w.abandon(null, abi.TrapNullReference) })
	w.open(next, w.abandon)
	w.findHandler(tag, abi.HandlesSwitch, parent)
	w.copy(parentFP, parent.at(abi.FiberFP))
	w.inspectEntered()
	w.adopt(parent, parentFP)
	w.consume(next)
	w.capture()
}

func (w *switcher) aside(write func()) { w.asides = append(w.asides, write) }

// mend has write make the code that runs first if any of the checks jumps to the label that it is given.
func (w *switcher) mend(checks func(wrong emit.Label), write func()) {
	wrong := w.NewLabel()
	checks(wrong)
	right := w.labelHere()
	w.aside(func() {
		w.Bind(wrong)
		write()
		w.Goto(right)
	})
}

// begin prepares the running fiber to wait in this instance.
func (w *switcher) begin() {
	w.copy(w.store, w.slot(abi.ContextStore))
	w.saveMeter() // Its register may be one of those that a switch needs, and so may the base's.
	w.copy(w.heap, w.slot(w.plan.HeapSlot))
	w.copy(w.left, w.store.at(abi.FibersCurrent))
	w.mend(func(wrong emit.Label) { w.ifDifferent(w.context, w.left.at(abi.FiberContext), wrong) }, func() {
		w.Address(wordSize, w.temp, w.resumePoint(arrival))
		w.copy(w.left.at(abi.FiberPC), w.temp)
		w.copy(w.left.at(abi.FiberContext), w.context)
	})
}

// end goes on in the fiber that is entered. One that waits in this instance, with no flag, needs nothing
// that its arrival does.
func (w *switcher) end() {
	other := w.NewLabel()
	w.copy(w.left.at(abi.FiberFP), w.fp)
	w.makeCurrent()
	w.ifDifferent(w.context, w.entered.at(abi.FiberContext), other)
	w.loadMeter(w.fp)
	if w.plan.Explicit {
		w.selectMemory()
	}
	w.jumpBack()
	w.Bind(other)
	w.jumpToPC()
	for i := 0; i < len(w.asides); i++ { // One may add another.
		w.asides[i]()
	}
}

func (w *switcher) inspectEntered() {
	w.copy(w.enteredFP, w.entered.at(abi.FiberFP))
	w.copy(w.enteredLimit, w.entered.at(abi.FiberLimit))
}

// makeCurrent does all of entering a fiber but the jump.
func (w *switcher) makeCurrent() {
	w.copy(w.store.at(abi.FibersCurrent), w.entered)
	w.copy(w.store.at(abi.FibersLimit), w.enteredLimit)
	w.copy(w.fp, w.enteredFP)
}

func (w *switcher) jumpToPC() { w.JumpTo(w.entered.at(abi.FiberPC)) }

// jumpBack goes to the return address in the frame of a switch.
func (w *switcher) jumpBack() { w.JumpTo(w.fp.at(wordSize)) }

func (w *switcher) fiberOf(k Operand) Operand { return w.heap.indexed(k, 0, abi.ContFiber) }

// open takes the fiber that is entered from the continuation in k. A null faults, unless
// the meter is out of its register.
func (w *switcher) open(k Operand, raise func(emit.Label, abi.Trap)) {
	if w.plan.Metered() {
		null := w.jumpAhead(4, k, ir.Eq, number(0))
		w.aside(func() { raise(null, abi.TrapNullReference) })
	}
	consumed := w.NewLabel()
	w.copy(w.entered, w.fiberOf(k))
	w.ifZero(w.entered, consumed)
	w.aside(func() { raise(consumed, abi.TrapConsumed) })
}

func (w *switcher) consume(k Operand) { w.copy(w.fiberOf(k), number(0)) }

// adopt hangs the fibers that are entered below a parent that waits at fp.
func (w *switcher) adopt(parent, fp Operand) {
	w.copy(w.adopted, w.entered)
	w.mend(func(nested emit.Label) {
		w.JumpIfBits(w.entered.at(abi.FiberContext), abi.FiberNested, ir.Ne, nested)
	}, func() { w.copy(w.adopted, w.entered.at(abi.FiberOutermost)) })
	w.copy(w.adoptedBase, w.adopted.at(abi.FiberBase))
	w.mend(func(wrong emit.Label) {
		w.ifDifferent(parent, w.adopted.at(abi.FiberParent), wrong)
		w.ifDifferent(fp, w.adoptedBase.at(0), wrong)
	}, func() {
		w.copy(w.adopted.at(abi.FiberParent), parent)
		w.copy(w.adoptedBase.at(0), fp)
	})
}

// findRoom takes for the continuation the room that the site has made.
func (w *switcher) findRoom() { w.Move(4, w.continuation, w.heap.at(abi.HeapNext)) }

// allocate makes an empty continuation of that room.
func (w *switcher) allocate() {
	w.Move(4, w.temp, w.store.at(abi.FibersContType))
	w.Move(4, w.heap.indexed(w.continuation, 0, 0), w.temp)
	w.Address(4, w.temp, w.continuation.at(abi.ContSize))
	w.Move(4, w.heap.at(abi.HeapNext), w.temp)
}

// capture makes the continuation of the fiber that is left.
func (w *switcher) capture() {
	w.allocate()
	w.copy(w.fiberOf(w.continuation), w.left)
}

// abandon binds a label to a trap. The room is taken all the same, as abi.ServiceReserve requires.
func (w *switcher) abandon(l emit.Label, t abi.Trap) {
	w.Bind(l)
	w.allocate()
	w.loadMeter(w.fp)
	w.Trap(t)
}

// raise is abandon for a resume, which has no room to take.
func (w *switcher) raise(l emit.Label, t abi.Trap) {
	w.Bind(l)
	w.loadMeter(w.fp)
	w.Trap(t)
}
