package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// wide translates in if it is wide arithmetic. Each half is a value of its own, so one that is not used costs nothing.
// A carry is a comparison, as in code that is built without the proposal, and targets select it from that.
func (t *Translator) wide(in *wasm.Instr) bool {
	var low, high ir.Value
	switch in.Op {
	case wasm.OpI64Add128:
		x := [4]ir.Value(t.popN(4))
		low = t.binary(ir.OpAdd, x[0], x[2])
		high = t.binary(ir.OpAdd, t.binary(ir.OpAdd, x[1], x[3]), t.widen(t.compare(ir.LtU, low, x[2])))
	case wasm.OpI64Sub128:
		x := [4]ir.Value(t.popN(4))
		high = t.binary(ir.OpSub, t.binary(ir.OpSub, x[1], x[3]), t.widen(t.compare(ir.LtU, x[0], x[2])))
		low = t.binary(ir.OpSub, x[0], x[2])
	case wasm.OpI64MulWideS:
		x := [2]ir.Value(t.popN(2))
		high, low = t.binary(ir.OpMulHighS, x[0], x[1]), t.binary(ir.OpMul, x[0], x[1])
	case wasm.OpI64MulWideU:
		x := [2]ir.Value(t.popN(2))
		high, low = t.binary(ir.OpMulHighU, x[0], x[1]), t.binary(ir.OpMul, x[0], x[1])
	default:
		return false
	}
	t.push(low)
	t.push(high)
	return true
}
