package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// state translates in if it acts on a global or a table, or makes a reference.
func (t *Translator) state(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpGlobalGet:
		t.push(t.getGlobal(wasm.GlobalIndex(in.Index)))
	case wasm.OpGlobalSet:
		t.setGlobal(wasm.GlobalIndex(in.Index), t.pop())
	case wasm.OpRefNull:
		t.push(t.f.Const(t.irType(in.Type), 0))
	case wasm.OpRefFunc:
		t.push(t.loadContext(ir.I64, t.plan.Funcs[in.Index].Slot))
	case wasm.OpTableSize:
		t.pushSize(t.tableSize(wasm.TableIndex(in.Index)), t.plan.Module.Tables[in.Index].Limits)
	case wasm.OpTableGet:
		typ := t.irType(t.plan.Module.Tables[in.Index].Elem)
		t.push(t.loadNative(typ, t.tableElement(wasm.TableIndex(in.Index), t.pop(), abi.TrapTableBounds), 0))
	case wasm.OpTableSet:
		args := t.popN(2)
		t.storeNative(t.tableElement(wasm.TableIndex(in.Index), args[0], abi.TrapTableBounds), args[1])
	case wasm.OpTableGrow:
		t.service(abi.ServiceTableGrow, in.Index)
		t.pushSize(t.pop(), t.plan.Module.Tables[in.Index].Limits)
	case wasm.OpTableFill:
		t.service(abi.ServiceTableFill, in.Index)
	case wasm.OpTableCopy:
		t.copyTable(wasm.TableIndex(in.Index), wasm.TableIndex(in.Index2))
	case wasm.OpTableInit:
		t.service(abi.ServiceTableInit, in.Index, in.Index2)
	case wasm.OpElemDrop:
		t.service(abi.ServiceElemDrop, in.Index)
	default:
		return false
	}
	return true
}

func (t *Translator) loadContext(typ ir.Type, slot abi.ContextOffset) ir.Value {
	return t.emit(ir.Inst{Op: ir.OpLoadContext, Type: typ, Imm: int64(slot)})
}

func (t *Translator) loadNative(typ ir.Type, addr ir.Value, offset int64) ir.Value {
	return t.emit(ir.Inst{Op: ir.OpLoadNative, Type: typ, Imm: offset, Args: [3]ir.Value{addr}})
}

func (t *Translator) storeNative(addr, v ir.Value) {
	t.emit(ir.Inst{Op: ir.OpStoreNative, Args: [3]ir.Value{addr, v}})
}

func (t *Translator) getGlobal(i wasm.GlobalIndex) ir.Value {
	g, typ := &t.plan.Globals[i], t.irType(t.plan.Module.Globals[i].Type)
	switch {
	case g.Constant != nil:
		return t.constant(g.Constant)
	case g.Indirect:
		return t.loadNative(typ, t.loadContext(ir.I64, g.Slot), 0)
	}
	return t.loadContext(typ, g.Slot)
}

func (t *Translator) setGlobal(i wasm.GlobalIndex, v ir.Value) {
	if g := &t.plan.Globals[i]; g.Indirect {
		t.storeNative(t.loadContext(ir.I64, g.Slot), v)
	} else {
		t.emit(ir.Inst{Op: ir.OpStoreContext, Imm: int64(g.Slot), Args: [3]ir.Value{v}})
	}
}

func (t *Translator) tableSize(i wasm.TableIndex) ir.Value {
	if t.plan.Tables[i].Constant {
		return t.f.Const(ir.I64, int64(t.plan.Module.Tables[i].Min))
	}
	return t.loadNative(ir.I64, t.loadContext(ir.I64, t.plan.Tables[i].Slot), abi.TableLen)
}

// tableElement checks an index and returns the address of its element.
func (t *Translator) tableElement(i wasm.TableIndex, index ir.Value, outside abi.Trap) ir.Value {
	index = t.checkIndex(t.widen(index), t.tableSize(i), outside)
	base := t.loadNative(ir.I64, t.loadContext(ir.I64, t.plan.Tables[i].Slot), abi.TableBase)
	offset := t.binary(ir.OpMul, index, t.f.Const(ir.I64, abi.TableElemSize))
	return t.binary(ir.OpAdd, base, offset)
}
