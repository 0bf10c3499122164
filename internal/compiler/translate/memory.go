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
	if in.Op.AccessSize() > 0 && !in.Op.IsSIMD() {
		if _, result, _ := in.Op.Signature(); result.Kind != 0 {
			t.push(t.load(ir.TypeOf(result), in.Op.AccessSize(), extension(in.Op), t.pop(), in.Imm))
		} else {
			args := t.popN(2)
			t.store(in.Op.AccessSize(), args[0], in.Imm, args[1])
		}
		return true
	}
	switch in.Op {
	case wasm.OpMemorySize:
		size := t.loadNative(ir.I64, t.loadContext(ir.I64, t.plan.MemorySlot), abi.MemoryBytes)
		pages := t.binary(ir.OpShrU, size, t.f.Const(ir.I64, int64(bits.TrailingZeros(wasm.PageSize))))
		t.push(t.unary(ir.OpWrap, ir.I32, pages))
	case wasm.OpMemoryGrow:
		t.service(abi.ServiceMemoryGrow, in.Index)
	case wasm.OpMemoryInit:
		t.service(abi.ServiceMemoryInit, in.Index, in.Index2)
	case wasm.OpDataDrop:
		t.service(abi.ServiceDataDrop, in.Index)
	case wasm.OpMemoryCopy:
		t.memoryCopy()
	case wasm.OpMemoryFill:
		t.memoryFill()
	default:
		return false
	}
	return true
}

func extension(op wasm.Opcode) ir.Flags {
	switch op {
	case wasm.OpI32Load8S, wasm.OpI32Load16S, wasm.OpI64Load8S, wasm.OpI64Load16S, wasm.OpI64Load32S:
		return ir.Signed
	}
	return 0
}

func (t *Translator) load(typ ir.Type, size int, flags ir.Flags, addr ir.Value, offset uint64) ir.Value {
	addr, offset = t.withinGuard(addr, offset, size)
	return t.emit(ir.Inst{Op: ir.OpLoad, Type: typ, Aux: uint8(size), Flags: flags, Imm: int64(offset), Args: [3]ir.Value{addr}})
}

func (t *Translator) store(size int, addr ir.Value, offset uint64, v ir.Value) {
	addr, offset = t.withinGuard(addr, offset, size)
	t.emit(ir.Inst{Op: ir.OpStore, Aux: uint8(size), Imm: int64(offset), Args: [3]ir.Value{addr, v}})
}

// withinGuard moves an offset that could reach past the guard into the address, with a check.
func (t *Translator) withinGuard(addr ir.Value, offset uint64, size int) (ir.Value, uint64) {
	if offset+uint64(size) <= abi.MemoryGuard {
		return addr, offset
	}
	t.trapIf(t.compare(ir.GtU, addr, t.f.Const(ir.I32, int64(abi.MemoryReach-1-offset))), abi.TrapMemoryBounds)
	return t.binary(ir.OpAdd, addr, t.f.Const(ir.I32, int64(offset))), 0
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

func (t *Translator) memoryCopy() {
	p, ok := t.piecesOf(t.top(1)[0])
	if !ok {
		t.emitCall(ir.MemoryCopy, 3, nil)
		return
	}
	args := t.popN(3)
	var values [maxUnrolledBytes / 16]ir.Value
	for i := range p.count {
		values[i] = t.load(p.typ, p.size, 0, args[1], p.offset(i))
	}
	for i := range p.count {
		t.store(p.size, args[0], p.offset(i), values[i])
	}
}

func (t *Translator) memoryFill() {
	p, short := t.piecesOf(t.top(1)[0])
	fill, known := t.f.IntConst(t.top(2)[0])
	if !short || !known {
		t.emitCall(ir.MemoryFill, 3, nil)
		return
	}
	to, value := t.popN(3)[0], t.f.Const(p.typ, int64(uint8(fill))*0x0101010101010101)
	for i := range p.count {
		t.store(p.size, to, p.offset(i), value)
	}
}
