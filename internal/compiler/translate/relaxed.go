package translate

import "github.com/pithwasm/pith/internal/wasm"

// A relaxed SIMD instruction may give any of a few results. Pith gives the deterministic one, by
// spelling the instruction with ordinary ones, so that a program behaves alike on every processor.

var relaxedTwins = [wasm.NumOpcodes]wasm.Opcode{
	wasm.OpI8x16RelaxedSwizzle:         wasm.OpI8x16Swizzle,
	wasm.OpI32x4RelaxedTruncF32x4S:     wasm.OpI32x4TruncSatF32x4S,
	wasm.OpI32x4RelaxedTruncF32x4U:     wasm.OpI32x4TruncSatF32x4U,
	wasm.OpI32x4RelaxedTruncF64x2SZero: wasm.OpI32x4TruncSatF64x2SZero,
	wasm.OpI32x4RelaxedTruncF64x2UZero: wasm.OpI32x4TruncSatF64x2UZero,
	wasm.OpI8x16RelaxedLaneselect:      wasm.OpV128Bitselect,
	wasm.OpI16x8RelaxedLaneselect:      wasm.OpV128Bitselect,
	wasm.OpI32x4RelaxedLaneselect:      wasm.OpV128Bitselect,
	wasm.OpI64x2RelaxedLaneselect:      wasm.OpV128Bitselect,
	wasm.OpF32x4RelaxedMin:             wasm.OpF32x4Min,
	wasm.OpF32x4RelaxedMax:             wasm.OpF32x4Max,
	wasm.OpF64x2RelaxedMin:             wasm.OpF64x2Min,
	wasm.OpF64x2RelaxedMax:             wasm.OpF64x2Max,
	wasm.OpI16x8RelaxedQ15mulrS:        wasm.OpI16x8Q15mulrSatS,
}

// relaxed translates op if it is a relaxed SIMD instruction.
func (t *Translator) relaxed(op wasm.Opcode) bool {
	switch op {
	case wasm.OpF32x4RelaxedMadd:
		t.accumulate(wasm.OpF32x4Add, wasm.OpF32x4Mul)
	case wasm.OpF32x4RelaxedNmadd:
		t.accumulate(wasm.OpF32x4Sub, wasm.OpF32x4Mul)
	case wasm.OpF64x2RelaxedMadd:
		t.accumulate(wasm.OpF64x2Add, wasm.OpF64x2Mul)
	case wasm.OpF64x2RelaxedNmadd:
		t.accumulate(wasm.OpF64x2Sub, wasm.OpF64x2Mul)
	case wasm.OpI16x8RelaxedDotI8x16I7x16S:
		t.dotBytes()
	case wasm.OpI32x4RelaxedDotI8x16I7x16AddS:
		t.sinkTop()
		t.dotBytes()
		t.vectorOp(wasm.OpI32x4ExtaddPairwiseI16x8S, 0)
		t.vectorOp(wasm.OpI32x4Add, 0)
	default:
		if relaxedTwins[op] == 0 {
			return false
		}
		t.vectorOp(relaxedTwins[op], 0)
	}
	return true
}

// sinkTop moves the top operand below the two under it.
func (t *Translator) sinkTop() {
	args := t.top(3)
	args[0], args[1], args[2] = args[2], args[0], args[1]
}

// accumulate combines the third operand with the product of the first two.
func (t *Translator) accumulate(combine, multiply wasm.Opcode) {
	t.sinkTop()
	t.vectorOp(multiply, 0)
	t.vectorOp(combine, 0)
}

func (t *Translator) dotBytes() {
	y, x := t.pop(), t.pop()
	for _, half := range [...]wasm.Opcode{wasm.OpI16x8ExtmulLowI8x16S, wasm.OpI16x8ExtmulHighI8x16S} {
		t.stack = append(t.stack, x, y)
		t.vectorOp(half, 0)
		t.vectorOp(wasm.OpI32x4ExtaddPairwiseI16x8S, 0)
	}
	t.vectorOp(wasm.OpI16x8NarrowI32x4S, 0)
}
