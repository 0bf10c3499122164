package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// vectorAccesses gives, for each SIMD load and store that does more than move bytes, the operation
// that does the rest. The target folds the two together again where it has such an instruction.
var vectorAccesses = [wasm.NumOpcodes]wasm.Opcode{
	wasm.OpV128Load8x8S:    wasm.OpI16x8ExtendLowI8x16S,
	wasm.OpV128Load8x8U:    wasm.OpI16x8ExtendLowI8x16U,
	wasm.OpV128Load16x4S:   wasm.OpI32x4ExtendLowI16x8S,
	wasm.OpV128Load16x4U:   wasm.OpI32x4ExtendLowI16x8U,
	wasm.OpV128Load32x2S:   wasm.OpI64x2ExtendLowI32x4S,
	wasm.OpV128Load32x2U:   wasm.OpI64x2ExtendLowI32x4U,
	wasm.OpV128Load8Splat:  wasm.OpI8x16Splat,
	wasm.OpV128Load16Splat: wasm.OpI16x8Splat,
	wasm.OpV128Load32Splat: wasm.OpI32x4Splat,
	wasm.OpV128Load64Splat: wasm.OpI64x2Splat,
	wasm.OpV128Load8Lane:   wasm.OpI8x16ReplaceLane,
	wasm.OpV128Load16Lane:  wasm.OpI16x8ReplaceLane,
	wasm.OpV128Load32Lane:  wasm.OpI32x4ReplaceLane,
	wasm.OpV128Load64Lane:  wasm.OpI64x2ReplaceLane,
	wasm.OpV128Store8Lane:  wasm.OpI8x16ExtractLaneU,
	wasm.OpV128Store16Lane: wasm.OpI16x8ExtractLaneU,
	wasm.OpV128Store32Lane: wasm.OpI32x4ExtractLane,
	wasm.OpV128Store64Lane: wasm.OpI64x2ExtractLane,
}

// vector translates in if it is a SIMD instruction.
func (t *Translator) vector(in *wasm.Instr) bool {
	switch {
	case !in.Op.IsSIMD():
		return false
	case in.Op.AccessSize() > 0:
		t.vectorAccess(in)
	case in.Op == wasm.OpI8x16Shuffle:
		t.apply(in.Op, ir.Inst{Op: ir.OpVector, Imm: int64(in.Op), Args: [3]ir.Value{2: t.f.VectorConst(in.V128)}})
	case !t.relaxed(in.Op):
		t.vectorOp(in.Op, in.Lane)
	}
	return true
}

func (t *Translator) vectorOp(op wasm.Opcode, lane uint8) {
	t.apply(op, ir.Inst{Op: ir.OpVector, Imm: int64(op), Aux: lane})
}

func (t *Translator) vectorAccess(in *wasm.Instr) {
	params, result, _ := in.Op.Signature()
	size, rest := in.Op.AccessSize(), vectorAccesses[in.Op]
	switch {
	case result.Kind == 0:
		if rest != 0 {
			t.vectorOp(rest, in.Lane)
		}
		args := t.popN(2)
		t.store(size, placeOf(in, args[0]), args[1])
	case rest == 0:
		t.push(t.load(ir.V128, size, 0, placeOf(in, t.pop())))
	default:
		// The loaded value is the last operand of the rest, after the vector that a lane goes into.
		args := t.top(len(params))
		restParams, _, _ := rest.Signature()
		loaded := t.load(t.irType(restParams[len(restParams)-1]), size, 0, placeOf(in, args[0]))
		copy(args, args[1:])
		args[len(args)-1] = loaded
		t.vectorOp(rest, in.Lane)
	}
}
