package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A switch of stacks is a call, whose values go through the store's value area. The collector does not
// look there, nor at a fiber's address, so the room for the continuation that goes with one is made first.

// contRef is the type of any continuation, as far as the IR cares.
var contRef = wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapExtern}

// continuation translates in if it belongs to stack switching.
func (t *Translator) continuation(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpContNew:
		t.trapIf(t.isZero(t.top(1)[0]), abi.TrapNullReference)
		k := t.emptyContinuation()
		t.emitCall(ir.ServiceCallee(abi.ServiceContNew), 1, []wasm.ValType{wasm.I64})
		t.initField(field{address: t.bits(k), offset: abi.ContFiber, typ: wasm.I64, flags: ir.Safe}, t.pop())
		t.push(k)
	case wasm.OpContBind:
		t.bind(in.Index, in.Index2)
	case wasm.OpSuspend:
		tag := &t.plan.Module.Types[t.plan.Module.Tags[in.Index]].Func
		t.makeRoom()
		t.sendValues(len(tag.Params), 0)
		t.emitCall(ir.SuspendCallee(wasm.TagIndex(in.Index)), 0, nil)
		t.receiveValues(tag.Results, 0)
	case wasm.OpSwitch:
		params, target := t.contSignature(in.Index).Params, t.pop()
		t.makeRoom()
		t.push(t.widen(t.heapState(abi.HeapNext)))
		t.sendValues(len(params), 0)
		t.push(target)
		t.emitCall(ir.SwitchCallee(wasm.TagIndex(in.Index2)), 1, nil)
		t.receiveValues(t.contSignature(uint32(params[len(params)-1].Heap)).Params, 0)
	case wasm.OpResume:
		k := t.pop()
		t.sendValues(len(t.contSignature(in.Index).Params), 0)
		t.resume(in, k)
	case wasm.OpResumeThrow:
		k := t.pop()
		t.sendValues(len(t.tagValues(wasm.TagIndex(in.Index2))), abi.ContValues)
		t.push(k)
		t.service(abi.ServiceContThrow, in.Index2)
		t.resume(in, k)
	case wasm.OpResumeThrowRef:
		k := t.top(1)[0]
		t.service(abi.ServiceContThrowRef)
		t.resume(in, k)
	default:
		return false
	}
	return true
}

func (t *Translator) contSignature(typ uint32) *wasm.FuncType {
	m := t.plan.Module
	return &m.Types[m.ContFunc(wasm.TypeIndex(typ))].Func
}

func (t *Translator) contTypeID() ir.Value {
	return t.loadNative(ir.I32, t.loadContext(ir.I64, abi.ContextStore), abi.FibersContType)
}

// makeRoom makes sure that a continuation fits at abi.HeapNext, where it must be put before any other call.
func (t *Translator) makeRoom() {
	if t.affordsFastPath() {
		t.checkRoom()
	} else {
		t.emitCall(ir.MakeRoomCallee, 0, nil)
	}
}

// checkRoom is makeRoom with a fast path.
func (t *Translator) checkRoom() {
	slow, done := t.newColdBlock(), t.f.NewBlock()
	full := t.compare(ir.GtU, t.withConst(ir.OpAdd, t.heapState(abi.HeapNext), abi.ContSize), t.heapState(abi.HeapLimit))
	t.terminate(ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{full}}, slow, done)
	t.enter(slow)
	t.emitCall(ir.MakeRoomCallee, 0, nil)
	t.enter(done)
}

// emptyContinuation allocates one that has no fiber.
func (t *Translator) emptyContinuation() ir.Value {
	if !t.affordsFastPath() {
		t.push(t.i32(0))
		return t.objectFrom(abi.ServiceAllocate, t.contTypeID())
	}
	t.checkRoom()
	k := t.heapState(abi.HeapNext)
	t.storeHeap(k, t.contTypeID())
	t.setHeapState(abi.HeapNext, t.withConst(ir.OpAdd, k, abi.ContSize))
	return t.unary(ir.OpBitcast, ir.Ref, k)
}

func (t *Translator) bind(from, to uint32) {
	old, k := t.pop(), t.emptyContinuation()
	n := len(t.contSignature(from).Params) - len(t.contSignature(to).Params)
	t.sendValues(n, abi.ContValues)
	t.push(t.binary(ir.OpOr, t.widen(t.bits(old)), t.withConst(ir.OpShl, t.widen(t.bits(k)), 32)))
	t.push(t.f.Const(ir.I64, int64(t.plan.Module.ContFunc(wasm.TypeIndex(from)))|int64(n)<<32))
	t.service(abi.ServiceContBind)
	t.push(k)
}

func (t *Translator) resume(in *wasm.Instr, k ir.Value) {
	t.push(k)
	t.emitCall(ir.ResumeCallee(in.Offset), 1, []wasm.ValType{contRef, wasm.I32})
	chosen, suspended := t.pop(), t.pop()
	height := len(t.stack)
	for i, h := range in.Handlers {
		if h.Switch {
			continue
		}
		next := t.f.NewBlock()
		t.branchIf(t.compare(ir.Ne, chosen, t.i32(int64(i+1))), next)
		t.receiveValues(t.tagValues(h.Tag), 0)
		t.push(suspended)
		t.branch(t.labelAt(h.Label))
		t.stack = t.stack[:height]
		t.enter(next)
	}
	t.receiveValues(t.contSignature(in.Index).Results, 0)
}

func slotsOf(typ ir.Type) int64 { return max(int64(typ.Size())/abi.SlotSize, 1) }

// sendValues moves n operands to the value area, from the given slot.
func (t *Translator) sendValues(n int, slot int64) {
	for _, v := range t.popN(n) {
		if t.typeOf(v) == ir.Ref {
			v = t.widen(t.bits(v))
		}
		t.storeNative(t.withConst(ir.OpAdd, t.loadContext(ir.I64, abi.ContextStore), abi.StoreValues+slot*abi.SlotSize), v)
		slot += slotsOf(t.typeOf(v))
	}
}

// receiveValues pushes values from the value area, from the given slot.
func (t *Translator) receiveValues(types []wasm.ValType, slot int64) {
	for _, v := range types {
		t.push(t.caughtValue(t.irType(v), slot))
		slot += slotsOf(t.irType(v))
	}
}
