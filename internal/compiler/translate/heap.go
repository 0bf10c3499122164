package translate

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A field is read by an ordinary load in the heap's region, from the bits of its object's reference. A
// null then faults, and only explicit code needs a check.

// object translates in if it acts on a struct or an array.
func (t *Translator) object(in *wasm.Instr) bool {
	typ := wasm.TypeIndex(in.Index)
	switch in.Op {
	case wasm.OpStructNew, wasm.OpStructNewDefault:
		t.newStruct(typ, in.Op == wasm.OpStructNew)
	case wasm.OpStructGet, wasm.OpStructGetS, wasm.OpStructGetU:
		t.push(t.getField(t.fieldOf(typ, in.Index2, t.pop()), in.Op == wasm.OpStructGetS))
	case wasm.OpStructSet:
		args := t.popN(2)
		t.setField(t.fieldOf(typ, in.Index2, args[0]), args[1])
	case wasm.OpArrayNew, wasm.OpArrayNewDefault:
		t.newArray(typ, in.Op == wasm.OpArrayNew)
	case wasm.OpArrayNewFixed:
		t.newFixedArray(typ, int(in.Index2))
	case wasm.OpArrayGet, wasm.OpArrayGetS, wasm.OpArrayGetU:
		args := t.popN(2)
		t.push(t.getField(t.checkedElement(typ, args[0], args[1]), in.Op == wasm.OpArrayGetS))
	case wasm.OpArraySet:
		args := t.popN(3)
		t.setField(t.checkedElement(typ, args[0], args[1]), args[2])
	case wasm.OpArrayLen:
		t.push(t.arrayLength(t.pop()))
	case wasm.OpArrayFill:
		t.fillArray(typ, false)
	case wasm.OpArrayCopy:
		t.copyArray(typ, wasm.TypeIndex(in.Index2))
	case wasm.OpArrayNewData:
		t.push(t.f.Const(ir.I64, int64(in.Index2)))
		t.push(t.objectFrom(abi.ServiceArrayNewData, t.typeID(typ)))
	case wasm.OpArrayNewElem:
		t.push(t.f.Const(ir.I64, int64(in.Index2)))
		t.push(t.objectFrom(abi.ServiceArrayNewElem, t.typeID(typ)))
	case wasm.OpArrayInitData:
		t.service(abi.ServiceArrayInitData, in.Index2)
	case wasm.OpArrayInitElem:
		t.service(abi.ServiceArrayInitElem, in.Index2)
	default:
		return false
	}
	return true
}

// field is a place in an object.
type field struct {
	object, address ir.Value
	offset          int64
	typ             wasm.ValType
	// flags has ir.Safe if the object is known not to be null.
	flags ir.Flags
}

func (t *Translator) fieldSize(typ wasm.ValType) uint8 {
	return uint8(abi.FieldSize(typ, t.plan.Module.Types))
}

func (t *Translator) fieldOf(typ wasm.TypeIndex, i uint32, object ir.Value) field {
	return field{object, t.bits(object), int64(t.plan.Structs[typ].Offsets[i]), t.plan.Module.Types[typ].Fields[i].Type, 0}
}

func (t *Translator) elementType(typ wasm.TypeIndex) wasm.ValType {
	return t.plan.Module.Types[typ].Fields[0].Type
}

// scaled returns the bytes that n elements take.
func (t *Translator) scaled(typ wasm.TypeIndex, n ir.Value) ir.Value {
	return t.withConst(ir.OpShl, n, int64(bits.TrailingZeros8(t.fieldSize(t.elementType(typ)))))
}

func (t *Translator) element(typ wasm.TypeIndex, array, i ir.Value) field {
	address := t.withConst(ir.OpAdd, t.binary(ir.OpAdd, t.bits(array), t.scaled(typ, i)), abi.ArrayElements)
	return field{array, address, 0, t.elementType(typ), ir.Safe}
}

// checkedElement needs no guard against speculation in guarded code, where any 32-bit address is in the store's own heap.
func (t *Translator) checkedElement(typ wasm.TypeIndex, array, i ir.Value) field {
	if t.plan.Explicit {
		return t.element(typ, array, t.checkIndex(i, t.arrayLength(array), abi.TrapArrayBounds))
	}
	t.trapIf(t.compare(ir.GeU, i, t.arrayLength(array)), abi.TrapArrayBounds)
	return t.element(typ, array, i)
}

// checkNull precedes an access to f.
func (t *Translator) checkNull(f *field) {
	if t.plan.Explicit && f.flags&ir.Safe == 0 {
		t.trapIf(t.isZero(f.object), abi.TrapNullReference)
		f.flags |= ir.Safe
	}
}

func (t *Translator) arrayLength(array ir.Value) ir.Value {
	return t.getField(field{array, t.bits(array), abi.ArrayLength, wasm.I32, 0}, false)
}

func (t *Translator) getField(f field, signed bool) ir.Value {
	if signed {
		f.flags |= ir.Signed
	}
	t.checkNull(&f)
	address, at := t.addressIn(ir.Heap, f.address), ir.Heap.At(uint32(f.offset))
	return t.emit(ir.Inst{Op: ir.OpLoad, Type: t.irType(f.typ), Aux: t.fieldSize(f.typ), Flags: f.flags, Imm: at, Args: [3]ir.Value{address}})
}

// initField stores in an object that is young, and so needs no log.
func (t *Translator) initField(f field, v ir.Value) {
	t.checkNull(&f)
	address, at := t.addressIn(ir.Heap, f.address), ir.Heap.At(uint32(f.offset))
	t.emit(ir.Inst{Op: ir.OpStore, Aux: t.fieldSize(f.typ), Flags: f.flags, Imm: at, Args: [3]ir.Value{address, v}})
}

// loadHeap and storeHeap access four bytes that are known to exist.
func (t *Translator) loadHeap(address ir.Value) ir.Value {
	return t.getField(field{address: address, typ: wasm.I32, flags: ir.Safe}, false)
}

func (t *Translator) storeHeap(address, v ir.Value) {
	t.initField(field{address: address, typ: wasm.I32, flags: ir.Safe}, v)
}

// heapState and setHeapState access a word of the allocator's, such as abi.HeapNext. Unless the heap is
// primary they are not accesses to its region: one with that offset from its base would seem to prove
// the fields of null safe, and adding the offset first takes an instruction.
func (t *Translator) heapState(offset int64) ir.Value {
	if t.plan.Primary == ir.Heap {
		return t.loadHeap(t.i32(offset))
	}
	return t.loadNative(ir.I32, t.loadContext(ir.I64, t.plan.HeapSlot), offset)
}

func (t *Translator) setHeapState(offset int64, v ir.Value) {
	if t.plan.Primary == ir.Heap {
		t.storeHeap(t.i32(offset), v)
		return
	}
	t.emit(ir.Inst{Op: ir.OpStoreNative, Imm: offset, Args: [3]ir.Value{t.loadContext(ir.I64, t.plan.HeapSlot), v}})
}

func (t *Translator) i32(n int64) ir.Value { return t.f.Const(ir.I32, n) }

// setField stores v. It logs the field first, if the store may make an old object point to a young one.
func (t *Translator) setField(f field, v ir.Value) {
	if _, null := t.f.IntConst(v); !null && t.typeOf(v) == ir.Ref {
		t.logField(f, v)
	}
	t.initField(f, v)
}

func (t *Translator) logField(f field, v ir.Value) {
	done, full := t.f.NewBlock(), t.newColdBlock()
	t.branchIf(t.compare(ir.LtU, t.bits(f.object), t.i32(abi.HeapYoungEnd)), done)
	t.branchIf(t.compare(ir.GeU, t.bits(v), t.i32(abi.HeapYoungEnd)), done)
	t.f.Blocks[t.block].Cold = true
	slot, next := t.withConst(ir.OpAdd, f.address, f.offset), t.heapState(abi.HeapLogNext)
	t.branchIf(t.compare(ir.GeU, next, t.heapState(abi.HeapLogEnd)), full)
	t.storeHeap(next, slot)
	t.setHeapState(abi.HeapLogNext, t.withConst(ir.OpAdd, next, 4))
	t.terminate(ir.Inst{Op: ir.OpJump}, done)
	t.enter(full)
	t.push(slot)
	t.service(abi.ServiceRemember)
	t.enter(done)
}

func (t *Translator) callArrayFill() {
	args := t.popN(4)
	array, to, v, count := args[0], args[1], args[2], args[3]
	high := t.f.Const(ir.I64, 0)
	switch t.typeOf(v) {
	case ir.F32:
		v = t.unary(ir.OpBitcast, ir.I32, v)
	case ir.F64:
		v = t.unary(ir.OpBitcast, ir.I64, v)
	case ir.V128:
		t.stack = append(t.stack, v, v)
		t.vectorOp(wasm.OpI64x2ExtractLane, 1)
		high = t.pop()
		t.vectorOp(wasm.OpI64x2ExtractLane, 0)
		v = t.pop()
	}
	t.stack = append(t.stack, array, to, count, v, high)
	t.service(abi.ServiceArrayFill)
}
