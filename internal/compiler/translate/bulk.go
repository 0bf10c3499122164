package translate

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// A service costs as much as copying some dozens of elements one by one. So a copy or a fill of an array or a table
// is a loop if it is short and in bounds. The service gets all others, and with them the traps.
const maxLoopedElements = 24

// A shortRun is one such instruction, while it is being translated.
type shortRun struct {
	t     *Translator
	count ir.Value
	slow  ir.Block
}

// loopOrCall translates one that has so many operands on the stack, of which the last is its count. They stay there for call.
func (t *Translator) loopOrCall(operands int, loop func(b shortRun, args []ir.Value), call func()) {
	count := t.top(1)[0]
	n, isKnown := t.f.IntConst(count)
	if isKnown && uint64(n) > maxLoopedElements || t.isCold() || !t.affordsFastPath() {
		call()
		return
	}
	b, done := shortRun{t, count, t.newColdBlock()}, t.f.NewBlock()
	t.branchIf(t.compare(ir.GtU, count, t.f.Const(t.typeOf(count), maxLoopedElements)), b.slow)
	loop(b, slices.Clone(t.top(operands)))
	t.terminate(ir.Inst{Op: ir.OpJump}, done)
	t.enter(b.slow)
	call()
	t.enter(done)
}

// within leaves for the service unless the range from start ends by a limit.
func (b shortRun) within(start, limit ir.Value) {
	t := b.t
	if t.typeOf(start) == ir.I64 { // The sum could wrap.
		t.branchIf(t.compare(ir.GtU, start, limit), b.slow)
	}
	t.branchIf(t.compare(ir.GtU, t.binary(ir.OpAdd, t.widen(start), t.widen(b.count)), t.widen(limit)), b.slow)
}

// each makes the loop, which counts down from the last element. Where forwards holds, if it is given, i counts up instead.
func (b shortRun) each(count, forwards ir.Value, step func(i ir.Value)) {
	t, typ := b.t, b.t.typeOf(count)
	left, again, done := t.newVar(typ), t.f.NewBlock(), t.f.NewBlock()
	t.branchIf(t.isZero(count), done)
	flip, base := t.f.Const(typ, 0), t.f.Const(typ, 0)
	if forwards != ir.None { // count + ^i is count - 1 - i.
		flip = t.emit(ir.Inst{Op: ir.OpSelect, Type: typ, Args: [3]ir.Value{forwards, t.f.Const(typ, -1), flip}})
		base = t.binary(ir.OpAnd, flip, count)
	}
	t.set(left, count)
	t.enter(again)
	i := t.withConst(ir.OpSub, t.get(left), 1)
	t.set(left, i)
	step(t.binary(ir.OpAdd, t.binary(ir.OpXor, i, flip), base))
	t.branchIf(t.compare(ir.Ne, i, t.f.Const(typ, 0)), again)
	t.enter(done)
}

// knownElement is for an index that has been checked, though not against speculation.
func (t *Translator) knownElement(typ wasm.TypeIndex, array, i ir.Value) field {
	if t.plan.Explicit {
		return t.checkedElement(typ, array, i)
	}
	return t.element(typ, array, i)
}

func (t *Translator) copyArray(toType, fromType wasm.TypeIndex) {
	t.loopOrCall(5, func(b shortRun, args []ir.Value) {
		target, to, source, from := args[0], args[1], args[2], args[3]
		targetLength, sourceLength := t.arrayLength(target), t.arrayLength(source)
		b.within(to, targetLength)
		b.within(from, sourceLength)
		b.each(b.count, t.compare(ir.LtU, to, from), func(i ir.Value) {
			v := t.getField(t.knownElement(fromType, source, t.binary(ir.OpAdd, from, i)), false)
			t.setField(t.knownElement(toType, target, t.binary(ir.OpAdd, to, i)), v)
		})
	}, func() { t.service(abi.ServiceArrayCopy) })
}

// fillArray takes the array, the index, the value and the count from the stack. One that isNew has just that many elements.
func (t *Translator) fillArray(typ wasm.TypeIndex, isNew bool) {
	t.loopOrCall(4, func(b shortRun, args []ir.Value) {
		array, to, v, set := args[0], args[1], args[2], t.initField
		if !isNew {
			b.within(to, t.arrayLength(array))
			set = t.setField
		}
		b.each(b.count, ir.None, func(i ir.Value) { set(t.knownElement(typ, array, t.binary(ir.OpAdd, to, i)), v) })
	}, t.callArrayFill)
}

func (t *Translator) copyTable(target, source wasm.TableIndex) {
	t.loopOrCall(3, func(b shortRun, args []ir.Value) {
		b.within(args[0], t.tableSize(target))
		b.within(args[1], t.tableSize(source))
		to, from, typ := t.widen(args[0]), t.widen(args[1]), t.irType(t.plan.Module.Tables[source].Elem)
		b.each(t.widen(b.count), t.compare(ir.LtU, to, from), func(i ir.Value) {
			v := t.loadNative(typ, t.tableElement(source, t.binary(ir.OpAdd, from, i), abi.TrapTableBounds), 0)
			t.storeNative(t.tableElement(target, t.binary(ir.OpAdd, to, i), abi.TrapTableBounds), v)
		})
	}, func() { t.service(abi.ServiceTableCopy, uint32(target), uint32(source)) })
}

// memoryInit leaves to the service the code that runs once or seldom, such as the start function with which a
// linker fills a shared memory. The stub takes some hundreds of bytes.
func (t *Translator) memoryInit(data uint32, to wasm.MemoryIndex) {
	if m := t.plan.Module; t.isCold() || m.HasStart && m.Start == t.f.Index {
		t.service(abi.ServiceMemoryInit, data, uint32(to))
		return
	}
	t.push(t.i32(int64(data)))
	t.emitCall(ir.MemoryInitCallee(to), 4, nil)
}

// isCold reports whether bytes count for more than time at the current place.
func (t *Translator) isCold() bool { return t.f.Small || t.f.Profiled && t.heat() < 1 }
