package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// atomic translates in if it is an atomic instruction.
func (t *Translator) atomic(in *wasm.Instr) bool {
	switch in.Op.AtomicFamily() {
	case wasm.OpAtomicFence:
		t.emit(ir.Inst{Op: ir.OpFence})
	case wasm.OpAtomicNotify:
		t.futex(abi.ServiceNotify, in)
	case wasm.OpAtomicWait32:
		t.futex(abi.ServiceWait32, in)
	case wasm.OpAtomicWait64:
		t.futex(abi.ServiceWait64, in)
	case wasm.OpAtomicLoad:
		t.atomicAccess(ir.OpLoad, in)
	case wasm.OpAtomicStore:
		t.atomicAccess(ir.OpStore, in)
	case wasm.OpAtomicSub:
		x := t.pop()
		t.push(t.binary(ir.OpSub, t.f.Const(t.typeOf(x), 0), x))
		fallthrough
	case wasm.OpAtomicAdd:
		t.atomicAccess(ir.OpAtomicAdd, in)
	case wasm.OpAtomicAnd:
		t.atomicAccess(ir.OpAtomicAnd, in)
	case wasm.OpAtomicOr:
		t.atomicAccess(ir.OpAtomicOr, in)
	case wasm.OpAtomicXor:
		t.atomicAccess(ir.OpAtomicXor, in)
	case wasm.OpAtomicXchg:
		t.atomicAccess(ir.OpAtomicSwap, in)
	case wasm.OpAtomicCmpxchg:
		t.atomicAccess(ir.OpCompareAndSwap, in)
	default:
		return false
	}
	return true
}

func (t *Translator) atomicAccess(op ir.Op, in *wasm.Instr) {
	params, result, _ := in.Op.Signature()
	size := in.Op.AccessSize()
	access := ir.Inst{Op: op, Type: t.irType(result), Aux: uint8(size)}
	copy(access.Args[:], t.popN(len(params)))
	if size > 1 {
		t.checkAligned(access.Args[0], in.Imm, int64(size))
	}
	access.Args[0], access.Imm, access.Flags = t.locate(placeOf(in, access.Args[0]), size)
	access.Flags |= ir.Ordered
	if v := t.emit(access); access.Type != ir.Void {
		t.push(v)
	}
}

// checkAligned needs only the lowest bits of the address and the offset, since every memory starts at a multiple of 8.
func (t *Translator) checkAligned(address ir.Value, offset uint64, size int64) {
	if t.typeOf(address) == ir.I64 {
		address = t.unary(ir.OpWrap, ir.I32, address)
	}
	sum := t.withConst(ir.OpAdd, address, int64(offset)&(size-1))
	t.trapIf(t.withConst(ir.OpAnd, sum, size-1), abi.TrapUnaligned)
}

// futex leaves a wait or a notify to the runtime.
func (t *Translator) futex(s abi.Service, in *wasm.Instr) {
	t.push(t.f.Const(ir.I64, int64(in.Imm)))
	t.service(s, in.Index)
	t.push(t.unary(ir.OpWrap, ir.I32, t.pop()))
}
