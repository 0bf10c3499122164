package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// resumePoint is where the arrival or the start of a fiber is entered, with its frame already made. It is
// a return address, so an instruction of the adapter comes before it.
func (m *Maker) resumePoint(adapter support) Operand {
	return Operand{Kind: Symbol, Symbol: adapter.symbol(), Value: int64(len(m.machine.Filler))}
}

// restartFiber is the native part of abi.ServiceContNew, which serves if a fiber has finished.
func (m *Maker) restartFiber() {
	function, start, arrive := m.arg[0], m.arg[1], m.arg[2]
	store, fiber, base, temp, none := m.arg[3], m.arg[4], m.arg[5], m.reference, m.NewLabel()
	m.Address(wordSize, start, m.resumePoint(fiberStart))
	m.Address(wordSize, arrive, m.resumePoint(arrival))
	m.copy(store, m.slot(abi.ContextStore))
	m.copy(fiber, store.at(abi.FibersFinished))
	m.ifZero(fiber, none)
	m.copy(base, fiber.at(abi.FiberLimit))
	m.Compute(ir.OpAdd, wordSize, base, store.at(abi.FibersRoom))
	m.ifDifferent(base, fiber.at(abi.FiberBase), none)
	m.copy(temp, fiber.at(abi.FiberParent))
	m.copy(store.at(abi.FibersFinished), temp)
	m.Address(wordSize, temp, base.at(abi.StartFrame))
	m.copy(fiber.at(abi.FiberFP), temp)
	m.copy(fiber.at(abi.FiberPC), arrive)
	m.copy(fiber.at(abi.FiberContext), m.context)
	m.copy(base.at(abi.StartFunc), function)
	m.copy(temp.at(wordSize), start)
	m.copy(temp.at(0), base)
	m.copy(m.arg[0], fiber)
	m.Return()
	m.Bind(none)
}

// makeRoom is an ir.CallMakeRoom.
func (m *Maker) makeRoom() {
	before, size, id := m.arg[0], m.arg[1], m.arg[2]
	end, heap := before, id
	m.copy(heap, m.slot(m.plan.HeapSlot))
	m.Move(4, size, number(abi.ContSize))
	m.Move(4, end, heap.at(abi.HeapNext))
	m.Compute(ir.OpAdd, 4, end, size)
	full := m.jumpAhead(4, end, ir.GtU, heap.at(abi.HeapLimit))
	m.Return()
	m.Bind(full)
	m.Move(4, before, number(0))
	m.copy(id, m.slot(abi.ContextStore))
	m.Move(4, id, id.at(abi.FibersContType))
	m.service(abi.ServiceReserve, nil)
}

// callService calls a service that has no arguments and no results, and saves no register.
func (m *Maker) callService(service abi.Service) {
	m.copy(m.reference, m.slot(m.slots.Service(service)))
	m.CallTo(m.reference.at(abi.FuncRefEntry))
}

// arrive returns from the frame of a switch, whichever image's code has entered it. A fiber that has
// something pending was suspended, and so has no use for what a resume receives in registers.
func (m *Maker) arrive() {
	w, ready := m.newSwitcher(), m.NewLabel()
	m.Append(m.machine.Filler + m.machine.FiberMark)
	m.copy(m.sp, m.fp)
	m.copy(w.temp, w.entered.at(abi.FiberContext))
	m.Compute(ir.OpAnd, wordSize, w.temp, number(^abi.FiberFlags))
	m.copy(m.context, w.temp)
	m.JumpIfBits(w.entered.at(abi.FiberContext), abi.FiberPending, ir.Eq, ready)
	m.callService(abi.ServiceArrive)
	m.Bind(ready)
	m.Move(4, w.left, w.continuation)
	m.selectMemory()
	m.findStore()
	m.loadMeter(m.fp)
	m.Move(4, w.continuation, w.left)
	w.jumpBack()
}

// startFiber calls a new fiber's function, and passes its results to the parent.
func (m *Maker) startFiber() {
	w := m.newSwitcher()
	finished := w.continuation
	m.Append(m.machine.Filler)
	m.DropFrame()
	m.copy(m.reference, m.fp.at(abi.StartFunc))
	m.copy(m.sp, m.fp)
	m.guardStack()
	m.CallTo(m.reference.at(abi.FuncRefEntry))
	m.copy(m.store, m.slot(abi.ContextStore))
	m.copy(w.left, m.store.at(abi.FibersCurrent))
	m.copy(w.entered, w.left.at(abi.FiberParent))
	w.inspectEntered()
	m.copy(finished, m.store.at(abi.FibersFinished))
	m.copy(w.left.at(abi.FiberParent), finished)
	m.copy(m.store.at(abi.FibersFinished), w.left)
	m.clear(w.continuation)
	m.clear(w.handler)
	w.makeCurrent()
	w.jumpToPC()
}
