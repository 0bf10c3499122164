package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// The stack has no wasm types. A cast nearly always follows the instruction that makes its operand,
// though, and that instruction's immediates give the type.

// producer is an instruction with its index immediates.
type producer struct {
	op            wasm.Opcode
	index, index2 uint32
}

func (p *producer) set(in *wasm.Instr) { p.index, p.op, p.index2 = in.Index, in.Op, in.Index2 }

// declaredType returns a type that the reference on top of the stack is known to have.
func (t *Translator) declaredType() wasm.ValType {
	m, p := t.plan.Module, t.previous
	var results []wasm.ValType
	switch p.op {
	case wasm.OpLocalGet, wasm.OpLocalTee:
		return t.known[t.calls[t.depth].locals+ir.Var(p.index)].declared
	case wasm.OpGlobalGet:
		return m.Globals[p.index].Type
	case wasm.OpStructGet:
		return m.Types[p.index].Fields[p.index2].Type
	case wasm.OpArrayGet:
		return t.elementType(wasm.TypeIndex(p.index))
	case wasm.OpCall:
		results = m.FuncType(wasm.FuncIndex(p.index)).Results
	case wasm.OpCallRef, wasm.OpCallIndirect:
		results = m.Types[p.index].Func.Results
	}
	if len(results) == 0 {
		return wasm.ValType{Kind: wasm.KindRef, Nullable: true, Heap: wasm.HeapAny}
	}
	return results[len(results)-1]
}

func mayBeI31(t wasm.ValType) bool {
	return t.Heap < 0 && t.Heap != wasm.HeapStruct && t.Heap != wasm.HeapArray
}
