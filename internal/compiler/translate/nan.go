package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// Processors differ in the sign and the payload of the NaNs that arithmetic gives. With canonical NaNs, each
// such result is compared with itself, and replaced if it is one. Arithmetic cannot tell one NaN from another
// then, so it takes its operands from before their replacement, and only the end of a chain pays.

// The NaNs whose sign and payload are zero, but for the bit that makes them quiet.
const canonicalF32, canonicalF64 = 0x7fc00000, 0x7ff8000000000000

// lanes is the shape of an operand or a result of floating-point arithmetic.
type lanes uint8

const (
	notArithmetic lanes = iota
	scalar
	f32x4
	f64x2
)

// arithmeticOf returns the shapes that op takes and gives, if it can make a NaN. What only moves bits or
// changes a sign, pmin and pmax included, is the same on every processor.
func arithmeticOf(op wasm.Opcode) (takes, gives lanes) {
	switch op {
	case wasm.OpF32Add, wasm.OpF32Sub, wasm.OpF32Mul, wasm.OpF32Div, wasm.OpF32Min, wasm.OpF32Max,
		wasm.OpF32Sqrt, wasm.OpF32Ceil, wasm.OpF32Floor, wasm.OpF32Trunc, wasm.OpF32Nearest, wasm.OpF32DemoteF64,
		wasm.OpF64Add, wasm.OpF64Sub, wasm.OpF64Mul, wasm.OpF64Div, wasm.OpF64Min, wasm.OpF64Max,
		wasm.OpF64Sqrt, wasm.OpF64Ceil, wasm.OpF64Floor, wasm.OpF64Trunc, wasm.OpF64Nearest, wasm.OpF64PromoteF32:
		return scalar, scalar
	case wasm.OpF32x4Add, wasm.OpF32x4Sub, wasm.OpF32x4Mul, wasm.OpF32x4Div, wasm.OpF32x4Min, wasm.OpF32x4Max,
		wasm.OpF32x4Sqrt, wasm.OpF32x4Ceil, wasm.OpF32x4Floor, wasm.OpF32x4Trunc, wasm.OpF32x4Nearest:
		return f32x4, f32x4
	case wasm.OpF64x2Add, wasm.OpF64x2Sub, wasm.OpF64x2Mul, wasm.OpF64x2Div, wasm.OpF64x2Min, wasm.OpF64x2Max,
		wasm.OpF64x2Sqrt, wasm.OpF64x2Ceil, wasm.OpF64x2Floor, wasm.OpF64x2Trunc, wasm.OpF64x2Nearest:
		return f64x2, f64x2
	case wasm.OpF32x4DemoteF64x2Zero:
		return f64x2, f32x4
	case wasm.OpF64x2PromoteLowF32x4:
		return f32x4, f64x2
	}
	return notArithmetic, notArithmetic
}

// canonical emits inst, which stands for op, so that it makes no NaN but the canonical one.
func (t *Translator) canonical(op wasm.Opcode, inst ir.Inst) ir.Value {
	takes, gives := arithmeticOf(op)
	if gives == notArithmetic {
		return t.emit(inst)
	}
	for i, arg := range inst.Args {
		if int(arg) < len(t.rawResults) && t.rawResults[arg].lanes == takes {
			inst.Args[i] = t.rawResults[arg].value
		}
	}
	raw := t.emit(inst)
	result := t.replaceNaNs(raw, gives)
	t.rawResults = append(t.rawResults, make([]rawResult, int(result)-len(t.rawResults))...)
	t.rawResults = append(t.rawResults, rawResult{raw, gives})
	return result
}

// rawResult is what a value was before its NaNs were replaced.
type rawResult struct {
	value ir.Value
	lanes lanes
}

func (t *Translator) replaceNaNs(x ir.Value, shape lanes) ir.Value {
	typ := t.typeOf(x)
	bits, differs := int64(canonicalF64), wasm.OpF64x2Ne
	if typ == ir.F32 || shape == f32x4 {
		bits, differs = canonicalF32<<32|canonicalF32, wasm.OpF32x4Ne
	}
	nan := t.f.Const(typ, bits)
	if shape == scalar {
		return t.emit(ir.Inst{Op: ir.OpSelect, Type: typ, Args: [3]ir.Value{t.compare(ir.FNe, x, x), nan, x}})
	}
	mask := t.emit(ir.Inst{Op: ir.OpVector, Type: typ, Imm: int64(differs), Args: [3]ir.Value{x, x}})
	return t.emit(ir.Inst{Op: ir.OpVector, Type: typ, Imm: int64(wasm.OpV128Bitselect), Args: [3]ir.Value{nan, x, mask}})
}
