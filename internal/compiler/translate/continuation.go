package translate

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A switch of stacks is an ordinary call, whose values go through the store's value area. The
// collector does not look there, so the continuation that a suspension fills is allocated first.

// oneRef is the results of a call that gives a continuation.
var oneRef = []wasm.ValType{{Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapExtern}}

// continuation translates in if it belongs to stack switching.
func (t *Translator) continuation(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpContNew:
		t.emitCall(ir.ServiceCallee(abi.ServiceContNew), 1, oneRef)
	case wasm.OpContBind:
		t.bind(in.Index, in.Index2)
	case wasm.OpSuspend:
		m := t.plan.Module
		tag := &m.Types[m.Tags[in.Index]].Func
		t.leaveFiber(len(tag.Params), in.Index)
		t.emitCall(ir.SuspendCallee, 2, nil)
		t.receiveValues(tag.Results)
	case wasm.OpSwitch:
		params, target := t.contSignature(in.Index).Params, t.pop()
		t.leaveFiber(len(params)-1, in.Index2)
		t.push(target)
		t.emitCall(ir.SwitchCallee, 3, nil)
		t.receiveValues(t.contSignature(uint32(params[len(params)-1].Heap)).Params)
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

func (t *Translator) emptyContinuation() ir.Value {
	t.emitCall(ir.ServiceCallee(abi.ServiceContAllocate), 0, oneRef)
	return t.pop()
}

// leaveFiber sends n operands and then a new continuation, and pushes that and a tag's ID.
func (t *Translator) leaveFiber(n int, tag uint32) {
	k := t.emptyContinuation()
	t.push(k)
	t.sendValues(n+1, 0)
	t.stack = append(t.stack, k, t.loadContext(ir.I32, t.plan.Tags[tag].Slot))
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
	t.emitCall(ir.ResumeCallee(in.Offset), 1, []wasm.ValType{wasm.I32})
	chosen, height := t.pop(), len(t.stack)
	for i, h := range in.Handlers {
		if h.Switch {
			continue
		}
		next := t.f.NewBlock()
		t.branchIf(t.compare(ir.Ne, chosen, t.i32(int64(i+1))), next)
		t.receiveValues(slices.Concat(t.tagValues(h.Tag), oneRef))
		t.branch(t.labelAt(h.Label))
		t.stack = t.stack[:height]
		t.enter(next)
	}
	t.receiveValues(t.contSignature(in.Index).Results)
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

// receiveValues pushes values from the start of the value area.
func (t *Translator) receiveValues(types []wasm.ValType) {
	var slot int64
	for _, v := range types {
		t.push(t.caughtValue(t.irType(v), slot))
		slot += slotsOf(t.irType(v))
	}
}
