package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

func (t *Translator) call(callee wasm.FuncIndex) error {
	if t.inlines(callee) {
		return t.inline(callee)
	}
	sig := t.plan.Module.FuncType(callee)
	t.emitCall(ir.FuncCallee(callee), len(sig.Params), sig.Results)
	if t.plan.Funcs[callee].NoReturn {
		t.terminate(ir.Inst{Op: ir.OpNoReturn})
	}
	return nil
}

func (t *Translator) callIndirect(table wasm.TableIndex, typ wasm.TypeIndex) error {
	m := t.plan.Module
	typ = m.CanonicalType(typ)
	if i, ok := t.f.IntConst(t.top(1)[0]); ok {
		if callee, ok := t.plan.Tables[table].Lookup(uint32(i)); ok && t.plan.TypeOf(callee) == typ {
			t.pop()
			return t.call(callee)
		}
	}
	return t.callLikeliest(table, typ)
}

// checkedCallee returns the element of a table that an indirect tail call may call.
func (t *Translator) checkedCallee(table wasm.TableIndex, typ wasm.TypeIndex, index ir.Value) ir.Value {
	ref := t.loadNative(ir.I64, t.tableElement(table, index, abi.TrapUndefinedElement), 0)
	t.trapIf(t.isZero(ref), abi.TrapNullElement)
	fail := func(cond ir.Value) { t.trapIf(cond, abi.TrapSignature) }
	fail(t.isZero(t.isSubtype(t.loadNative(ir.I32, ref, abi.FuncRefType), typ, fail)))
	return ref
}

func (t *Translator) callRef(typ wasm.TypeIndex) {
	m := t.plan.Module
	sig := &m.Types[typ].Func
	t.emitCall(ir.RefCallee(m.CanonicalType(typ), false), len(sig.Params)+1, sig.Results)
}

// tailCall makes all its checks first, while the frame that a trap belongs to is still there.
func (t *Translator) tailCall(in *wasm.Instr) {
	m, f, typ := t.plan.Module, wasm.FuncIndex(in.Index), wasm.TypeIndex(in.Index)
	leave := func(callee ir.Callee, args int) {
		t.terminate(ir.Inst{Op: ir.OpTailCall, Imm: int64(callee), Args: t.f.List(t.popN(args))})
	}
	switch {
	case in.Op == wasm.OpReturnCallRef:
		t.trapIf(t.isZero(t.top(1)[0]), abi.TrapNullReference)
	case in.Op == wasm.OpReturnCallIndirect:
		t.push(t.checkedCallee(wasm.TableIndex(in.Index2), typ, t.pop()))
	case m.IsImportedFunc(f):
		t.push(t.loadContext(ir.I64, t.plan.Funcs[f].Slot))
		typ = m.Funcs[f]
	default:
		leave(ir.FuncCallee(f), len(m.FuncType(f).Params))
		return
	}
	leave(ir.RefCallee(m.CanonicalType(typ), true), len(m.Types[typ].Func.Params)+1)
}

func (t *Translator) emitCall(callee ir.Callee, args int, results []wasm.ValType) {
	call := t.emit(ir.Inst{Op: ir.OpCall, Imm: int64(callee), Args: t.f.List(t.popN(args))})
	for i, r := range results {
		t.push(t.emit(ir.Inst{Op: ir.OpResult, Type: t.irType(r), Imm: int64(i), Args: [3]ir.Value{call}}))
	}
	if callee.MayThrow() {
		t.catchFromCall()
	}
}

// service calls the runtime with the operands of an instruction and then its immediates. A result
// is an I64.
func (t *Translator) service(s abi.Service, immediates ...uint32) {
	params, results := s.Arity()
	operands := t.top(params - len(immediates))
	for i, v := range operands {
		if t.typeOf(v) == ir.Ref {
			v = t.bits(v)
		}
		operands[i] = t.widen(v)
	}
	for _, imm := range immediates {
		t.push(t.f.Const(ir.I64, int64(imm)))
	}
	t.emitCall(ir.ServiceCallee(s), params, []wasm.ValType{wasm.I64}[:results])
}

// pushSize pushes an I64 as the type of the addresses of a memory or a table.
func (t *Translator) pushSize(v ir.Value, of wasm.Limits) {
	if !of.Is64 {
		v = t.unary(ir.OpWrap, ir.I32, v)
	}
	t.push(v)
}

func (t *Translator) widen(v ir.Value) ir.Value {
	if t.typeOf(v) == ir.I32 {
		return t.unary(ir.OpZeroExtend, ir.I64, v)
	}
	return v
}
