package translate

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// group is a run of struct allocations, with no call, trap or branch between them, that share one
// check of the limit. Each has a call of its own in the slow path, and so is a site of its own.
type group struct {
	// block is where the run is, and seen how many of its instructions are known to be harmless.
	block ir.Block
	seen  int
	// slow is the slow path, and tail how many instructions follow its calls: they load the start again,
	// set it and jump.
	slow ir.Block
	tail int
	// end is the addition that the check makes, and first the first call in the slow path.
	end, first ir.Value
	// start is where the first struct goes, and size the bytes of those so far.
	start ir.Value
	size  int64
}

// An allocation can be two bytes of wasm, and its fast path is several blocks. A function gets freeFastPaths
// of them, and one more for every bytesPerFastPath of its body. Any others are only a call.
const freeFastPaths, bytesPerFastPath = 1024, 32

// affordsFastPath reports whether the next allocation gets one.
func (t *Translator) affordsFastPath() bool {
	t.allocations++
	return t.allocations <= freeFastPaths+t.bodySize(t.f.Index)/bytesPerFastPath
}

// maxGroupSize is the size from which a group takes no more structs.
const maxGroupSize = 512

func (t *Translator) joinsGroup() bool {
	g := &t.group
	return g.block == t.block && g.size < maxGroupSize &&
		!slices.ContainsFunc(t.f.Blocks[g.block].Insts[g.seen:], func(v ir.Value) bool { return t.f.Insts[v].CanTrap() })
}

// startGroup makes a check for no bytes yet, whose slow path is still empty.
func (t *Translator) startGroup() {
	g, start := group{slow: t.newColdBlock(), block: t.f.NewBlock()}, t.newVar(ir.I32)
	t.set(start, t.heapState(abi.HeapNext))
	g.end = t.withConst(ir.OpAdd, t.get(start), 0)
	full := t.compare(ir.GtU, g.end, t.heapState(abi.HeapLimit))
	t.terminate(ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{full}}, g.slow, g.block)
	t.enter(g.slow)
	t.set(start, t.heapState(abi.HeapNext))
	t.enter(g.block)
	g.start, g.tail = t.get(start), len(t.f.Blocks[g.slow].Insts)
	t.group = g
}

// growGroup adds a struct to the group's check and to its slow path.
func (t *Translator) growGroup(typ wasm.TypeIndex, size int64) {
	g, slow := &t.group, &t.f.Blocks[t.group.slow]
	calls := len(slow.Insts) - g.tail
	t.moved = append(t.moved[:0], slow.Insts[calls:]...)
	t.block, slow.Insts = g.slow, slow.Insts[:calls]
	before := t.f.Const(ir.I64, g.size)
	t.stack = append(t.stack, before, before, t.typeID(typ))
	t.service(abi.ServiceReserve)
	if g.size == 0 {
		g.first = slow.Insts[len(slow.Insts)-1]
	}
	t.block, slow.Insts = g.block, append(slow.Insts, t.moved...)
	g.size += size
	narrow, wide := t.i32(g.size), t.f.Const(ir.I64, g.size)
	t.f.Insts[g.end].Args[1], t.f.Args(g.first)[1] = narrow, wide
}

// allocateStruct returns a zeroed struct with its header.
func (t *Translator) allocateStruct(typ wasm.TypeIndex, size int64) ir.Value {
	if !t.affordsFastPath() {
		t.push(t.i32(0))
		return t.objectFrom(abi.ServiceAllocate, t.typeID(typ))
	}
	if !t.joinsGroup() {
		t.startGroup()
	}
	start := t.withConst(ir.OpAdd, t.group.start, t.group.size)
	t.growGroup(typ, size)
	object := t.take(typ, start, t.withConst(ir.OpAdd, t.group.start, t.group.size))
	t.group.seen = len(t.f.Blocks[t.block].Insts)
	return object
}

// take makes an object of the free bytes from start up to end.
func (t *Translator) take(typ wasm.TypeIndex, start, end ir.Value) ir.Value {
	t.setHeapState(abi.HeapNext, end)
	t.storeHeap(start, t.typeID(typ))
	return t.unary(ir.OpBitcast, ir.Ref, start)
}

// objectFrom calls a service that takes a TypeID after the operands on the stack, and makes an object.
func (t *Translator) objectFrom(s abi.Service, id ir.Value) ir.Value {
	t.push(id)
	t.service(s)
	return t.unary(ir.OpBitcast, ir.Ref, t.unary(ir.OpWrap, ir.I32, t.pop()))
}

func (t *Translator) maxYoungLength(typ wasm.TypeIndex) int64 {
	return abi.MaxYoungArray / int64(t.fieldSize(t.elementType(typ)))
}

// allocateArray returns a zeroed array with its header and its length.
func (t *Translator) allocateArray(typ wasm.TypeIndex, length ir.Value) ir.Value {
	if !t.affordsFastPath() {
		t.push(length)
		return t.objectFrom(abi.ServiceAllocate, t.typeID(typ))
	}
	array, slow, done := t.newVar(ir.Ref), t.newColdBlock(), t.f.NewBlock()
	t.branchIf(t.compare(ir.GtU, length, t.i32(t.maxYoungLength(typ))), slow)
	size := t.withConst(ir.OpAdd, t.scaled(typ, length), abi.ArrayElements)
	if t.fieldSize(t.elementType(typ)) < abi.ObjectAlign {
		size = t.withConst(ir.OpAnd, t.withConst(ir.OpAdd, size, abi.ObjectAlign-1), -abi.ObjectAlign)
	}
	start := t.heapState(abi.HeapNext)
	end := t.binary(ir.OpAdd, start, size)
	t.branchIf(t.compare(ir.GtU, end, t.heapState(abi.HeapLimit)), slow)
	t.set(array, t.take(typ, start, end))
	t.initField(field{address: start, offset: abi.ArrayLength, typ: wasm.I32, flags: ir.Safe}, length)
	t.terminate(ir.Inst{Op: ir.OpJump}, done)
	t.enter(slow)
	t.push(length)
	t.set(array, t.objectFrom(abi.ServiceAllocate, t.typeID(typ)))
	t.enter(done)
	return t.get(array)
}

// isDefault reports whether v is what a new object has in its fields already.
func (t *Translator) isDefault(v ir.Value) bool { return v == t.f.Const(t.typeOf(v), 0) }

func (t *Translator) newStruct(typ wasm.TypeIndex, hasValues bool) {
	layout := &t.plan.Structs[typ]
	object := t.allocateStruct(typ, int64(layout.Size))
	if hasValues {
		for i, v := range t.popN(len(layout.Offsets)) {
			f := t.fieldOf(typ, uint32(i), object)
			if !t.isDefault(v) {
				f.flags = ir.Safe
				t.initField(f, v)
			}
		}
	}
	t.push(object)
}

func (t *Translator) newArray(typ wasm.TypeIndex, hasValue bool) {
	length := t.pop()
	array := t.allocateArray(typ, length)
	if hasValue {
		v := t.pop()
		if !t.isDefault(v) {
			t.stack = append(t.stack, array, t.i32(0), v, length)
			t.fillArray(typ, true)
		}
	}
	t.push(array)
}

func (t *Translator) newFixedArray(typ wasm.TypeIndex, n int) {
	array, first := t.allocateArray(typ, t.i32(int64(n))), len(t.stack)-n
	for i := range n {
		switch v := t.stack[first+i]; {
		case t.isDefault(v):
		case int64(n) <= t.maxYoungLength(typ):
			t.initField(t.element(typ, array, t.i32(int64(i))), v)
		default:
			t.setField(t.element(typ, array, t.i32(int64(i))), v)
		}
	}
	t.stack = append(t.stack[:first], array)
}
