package translate

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// maxUnrolledBytes is the longest copy or fill that becomes plain accesses, at most four of them.
const maxUnrolledBytes = 64

// memory translates in if it is a scalar load or store, or acts on a whole memory.
func (t *Translator) memory(in *wasm.Instr) bool {
	if in.Op.AccessSize() > 0 && !in.Op.IsSIMD() && !in.Op.IsAtomic() {
		if _, result, _ := in.Op.Signature(); result.Kind != 0 {
			t.push(t.load(t.irType(result), in.Op.AccessSize(), extension(in.Op), placeOf(in, t.pop())))
		} else {
			args := t.popN(2)
			t.store(in.Op.AccessSize(), placeOf(in, args[0]), args[1])
		}
		return true
	}
	switch in.Op {
	case wasm.OpMemorySize:
		t.pushSize(t.pages(wasm.MemoryIndex(in.Index)), t.plan.Memories[in.Index].Limits)
	case wasm.OpMemoryGrow:
		t.service(abi.ServiceMemoryGrow, in.Index)
		t.pushSize(t.pop(), t.plan.Memories[in.Index].Limits)
	case wasm.OpMemoryInit:
		t.memoryInit(in.Index, wasm.MemoryIndex(in.Index2))
	case wasm.OpDataDrop:
		t.service(abi.ServiceDataDrop, in.Index)
	case wasm.OpMemoryCopy:
		t.memoryCopy(wasm.MemoryIndex(in.Index), wasm.MemoryIndex(in.Index2))
	case wasm.OpMemoryFill:
		t.memoryFill(wasm.MemoryIndex(in.Index))
	default:
		return false
	}
	return true
}

// pages returns the size of a memory. Growing a shared one by nothing gives that in order with other threads' growth.
func (t *Translator) pages(i wasm.MemoryIndex) ir.Value {
	memory := &t.plan.Memories[i]
	if memory.Shared {
		t.push(t.f.Const(ir.I64, 0))
		t.service(abi.ServiceMemoryGrow, uint32(i))
		return t.pop()
	}
	size := t.loadNative(ir.I64, t.loadContext(ir.I64, memory.Slot), abi.MemoryBytes)
	return t.withConst(ir.OpShrU, size, int64(bits.TrailingZeros64(memory.PageSize())))
}

func extension(op wasm.Opcode) ir.Flags {
	switch op {
	case wasm.OpI32Load8S, wasm.OpI32Load16S, wasm.OpI64Load8S, wasm.OpI64Load16S, wasm.OpI64Load32S:
		return ir.Signed
	}
	return 0
}

// place is an address in a memory, with its static offset.
type place struct {
	memory  wasm.MemoryIndex
	address ir.Value
	offset  uint64
}

func placeOf(in *wasm.Instr, address ir.Value) place {
	return place{wasm.MemoryIndex(in.Index), address, in.Imm}
}

func (t *Translator) load(typ ir.Type, size int, flags ir.Flags, p place) ir.Value {
	address, at, safe := t.locate(p, size)
	v, in := t.start(ir.OpLoad, typ, address, ir.None)
	in.Aux, in.Flags, in.Imm = uint8(size), flags|safe, at
	return v
}

func (t *Translator) store(size int, p place, v ir.Value) {
	address, at, safe := t.locate(p, size)
	_, in := t.start(ir.OpStore, ir.Void, address, v)
	in.Aux, in.Flags, in.Imm = uint8(size), safe, at
}

// locate returns the address and the Imm of an access that cannot get past the guard. That takes a check for a
// 64-bit address, and for an offset that is too large, which then moves into the address.
//
// Explicit code gets its checks of the primary memory from package instrument, and those of any other here, where
// the address has no base yet. The flags are then ir.Safe.
func (t *Translator) locate(p place, size int) (address ir.Value, at int64, _ ir.Flags) {
	memory, typ := &t.plan.Memories[p.memory], t.typeOf(p.address)
	reach, moved := abi.Reach(memory.Is64), uint64(0)
	if p.offset > abi.MemoryGuard-uint64(size) {
		moved, p.offset = min(p.offset, reach), 0
	}
	address = p.address
	if memory.Is64 || moved != 0 {
		address = t.checkIndex(address, t.f.Const(typ, int64(reach-moved)), abi.TrapMemoryBounds)
		address = t.binary(ir.OpAdd, address, t.f.Const(typ, int64(moved)))
	}
	region := ir.MemoryRegion(p.memory)
	if !t.plan.Explicit || region == t.plan.Primary {
		return t.addressIn(region, address), region.At(uint32(p.offset)), 0
	}
	slot, more := t.plan.Bound(p.memory, uint32(size))
	args := [3]ir.Value{t.withConst(ir.OpAdd, t.widen(address), int64(p.offset)), t.loadContext(ir.I64, slot), t.f.Const(ir.I64, more)}
	address = t.emit(ir.Inst{Op: ir.OpCheckBounds, Type: ir.I64, Aux: uint8(size), Imm: region.At(0), Args: args})
	return t.addressIn(region, address), region.At(0), ir.Safe
}

// addressIn returns the operand for an access at an address that counts from the start of a region.
func (t *Translator) addressIn(r ir.Region, address ir.Value) ir.Value {
	if r == t.plan.Primary {
		return address
	}
	return t.binary(ir.OpAdd, t.loadContext(ir.I64, t.plan.BaseSlot(r)), t.widen(address))
}

// pieces divides a short range of constant length into equal accesses, of which the last may
// overlap its neighbour.
type pieces struct {
	length, size, count int
	typ                 ir.Type
}

func (t *Translator) piecesOf(length ir.Value) (pieces, bool) {
	n, ok := t.f.IntConst(length)
	if !ok || n < 1 || n > maxUnrolledBytes {
		return pieces{}, false
	}
	p := pieces{length: int(n), size: min(1<<(bits.Len(uint(n))-1), 16), typ: ir.I32}
	p.count = (p.length + p.size - 1) / p.size
	switch p.size {
	case 8:
		p.typ = ir.I64
	case 16:
		p.typ = ir.V128
	}
	return p, true
}

// offset returns where the i'th piece starts, counting from the end of the range: if that one is
// stored first, a range out of bounds traps before anything is written.
func (p pieces) offset(i int) uint64 {
	return uint64(max(p.length-(i+1)*p.size, 0))
}

func (t *Translator) memoryCopy(to, from wasm.MemoryIndex) {
	p, ok := t.piecesOf(t.top(1)[0])
	if !ok {
		t.emitCall(ir.MemoryCopyCallee(to, from), 3, nil)
		return
	}
	args := t.popN(3)
	var values [maxUnrolledBytes / 16]ir.Value
	for i := range p.count {
		values[i] = t.load(p.typ, p.size, 0, place{from, args[1], p.offset(i)})
	}
	for i := range p.count {
		t.store(p.size, place{to, args[0], p.offset(i)}, values[i])
	}
}

func (t *Translator) memoryFill(to wasm.MemoryIndex) {
	p, short := t.piecesOf(t.top(1)[0])
	fill, known := t.f.IntConst(t.top(2)[0])
	if !short || !known {
		t.emitCall(ir.MemoryFillCallee(to), 3, nil)
		return
	}
	address, value := t.popN(3)[0], t.f.Const(p.typ, int64(uint8(fill))*0x0101010101010101)
	for i := range p.count {
		t.store(p.size, place{to, address, p.offset(i)}, value)
	}
}
