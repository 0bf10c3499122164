package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// reference translates in if it tests, casts or converts a reference.
func (t *Translator) reference(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpAnyConvertExtern, wasm.OpExternConvertAny:
	case wasm.OpRefEq:
		args := t.popN(2)
		t.push(t.compare(ir.Eq, args[0], args[1]))
	case wasm.OpRefAsNonNull:
		t.trapIf(t.isZero(t.top(1)[0]), abi.TrapNullReference)
	case wasm.OpBrOnNull:
		ref := t.pop()
		t.branchIf(t.isZero(ref), t.pass(t.labelAt(in.Index)))
		t.push(ref)
	case wasm.OpBrOnNonNull:
		t.branchIf(t.isZero(t.isZero(t.top(1)[0])), t.pass(t.labelAt(in.Index)))
		t.pop()
	case wasm.OpRefI31:
		t.push(t.unary(ir.OpBitcast, ir.Ref, t.withConst(ir.OpAdd, t.withConst(ir.OpShl, t.pop(), 1), 1)))
	case wasm.OpI31GetS:
		t.push(t.unbox(ir.OpShrS, t.pop()))
	case wasm.OpI31GetU:
		t.push(t.unbox(ir.OpShrU, t.pop()))
	case wasm.OpRefTest, wasm.OpRefTestNull:
		t.push(t.test(t.pop(), t.declaredType(), in.Type))
	case wasm.OpRefCast, wasm.OpRefCastNull:
		t.cast(t.top(1)[0], t.declaredType(), in.Type)
	case wasm.OpBrOnCast, wasm.OpBrOnCastFail:
		next := t.f.NewBlock()
		yes, no := t.pass(t.labelAt(in.Index)), next
		if in.Op == wasm.OpBrOnCastFail {
			yes, no = no, yes
		}
		t.branchOnType(t.top(1)[0], in.From, in.Type, yes, no)
		t.enter(next)
	default:
		return false
	}
	return true
}

// bits returns a reference as a number, which is good only until the next call: objects move.
func (t *Translator) bits(ref ir.Value) ir.Value { return t.unary(ir.OpBitcast, ir.I32, ref) }

func (t *Translator) unbox(shift ir.Op, ref ir.Value) ir.Value {
	t.trapIf(t.isZero(ref), abi.TrapNullReference)
	return t.withConst(shift, t.bits(ref), 1)
}

func (t *Translator) test(ref ir.Value, has, want wasm.ValType) ir.Value {
	result, yes, done := t.newVar(ir.I32), t.f.NewBlock(), t.f.NewBlock()
	t.set(result, t.f.Const(ir.I32, 0))
	t.branchOnType(ref, has, want, yes, done)
	t.enter(yes)
	t.set(result, t.f.Const(ir.I32, 1))
	t.enter(done)
	return t.get(result)
}

func (t *Translator) cast(ref ir.Value, has, want wasm.ValType) {
	yes, no := t.f.NewBlock(), t.f.NewBlock()
	t.branchOnType(ref, has, want, yes, no)
	t.enter(no)
	t.terminate(ir.Inst{Op: ir.OpTrap, Aux: uint8(abi.TrapCast)})
	t.enter(yes)
}

// branchOnType ends the block with a test of a reference's type, which takes constant time.
func (t *Translator) branchOnType(ref ir.Value, has, want wasm.ValType, yes, no ir.Block) {
	either := func(holds bool) ir.Block {
		if holds {
			return yes
		}
		return no
	}
	fail := func(cond ir.Value) { t.branchIf(cond, no) }
	t.mayHaveOrphans = true
	if has.Nullable {
		t.branchIf(t.isZero(ref), either(want.Nullable))
	}
	var holds ir.Value
	switch heap := want.Heap; {
	case heap == wasm.HeapAny, heap == wasm.HeapFunc, heap == wasm.HeapExtern, heap == wasm.HeapExn:
		holds = t.f.Const(ir.I32, 1)
	case heap == wasm.HeapNone, heap == wasm.HeapNoFunc, heap == wasm.HeapNoExtern, heap == wasm.HeapNoExn:
		holds = t.f.Const(ir.I32, 0)
	case heap == wasm.HeapI31:
		holds = t.withConst(ir.OpAnd, t.bits(ref), 1)
	case t.typeOf(ref) != ir.Ref:
		holds = t.isSubtype(t.loadNative(ir.I32, ref, abi.FuncRefType), wasm.TypeIndex(heap), fail)
	default:
		if mayBeI31(has) {
			t.branchIf(t.withConst(ir.OpAnd, t.bits(ref), 1), either(heap == wasm.HeapEq))
		}
		id := t.loadHeap(t.bits(ref))
		if heap >= 0 {
			holds = t.isSubtype(id, wasm.TypeIndex(heap), fail)
		} else {
			holds = t.withConst(ir.OpAnd, t.describe(id, abi.TypeKind), int64(kindsOf(heap)))
		}
	}
	t.terminate(ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{holds}}, yes, no)
}

func kindsOf(heap wasm.HeapType) abi.ObjectKind {
	switch heap {
	case wasm.HeapStruct:
		return abi.KindStruct
	case wasm.HeapArray:
		return abi.KindArray
	}
	return abi.KindStruct | abi.KindArray
}

// describe loads a field of a type's descriptor.
func (t *Translator) describe(id ir.Value, field int64) ir.Value {
	return t.loadNative(ir.I32, t.binary(ir.OpAdd, t.loadContext(ir.I64, t.plan.TypesSlot), t.widen(id)), field)
}

func (t *Translator) typeID(i wasm.TypeIndex) ir.Value {
	return t.loadContext(ir.I32, t.plan.TypeSlot(i))
}

// isSubtype looks for want in the display of a type. If a condition may rule it out first, failIf gets that.
func (t *Translator) isSubtype(id ir.Value, want wasm.TypeIndex, failIf func(ir.Value)) ir.Value {
	if !t.plan.Module.Types[want].Final {
		depth := t.plan.Depth(want)
		if depth >= abi.MinDisplay {
			failIf(t.compare(ir.LtU, t.describe(id, abi.TypeDepth), t.f.Const(ir.I32, depth)))
		}
		id = t.describe(id, abi.TypeDisplay+4*depth)
	}
	return t.compare(ir.Eq, id, t.typeID(want))
}
