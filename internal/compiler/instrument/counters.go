package instrument

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// Calls are counted in an abi.CounterTable. All that the runtime needs to finish the activations
// that a trap abandons is in the table, and none of it in frames.

// activation is one call that is being timed, with what must be put back when it ends.
type activation struct {
	row                  int64
	began, caller, since ir.Value
}

func rowOf(f wasm.FuncIndex) int64 { return abi.CounterTableSize + abi.CountersSize*int64(f) }

// clockReading is the table's address and the time, at an entry or an exit.
type clockReading struct {
	*Recorder
	table, now ir.Value
}

func (p *Recorder) startClock(f wasm.FuncIndex) activation {
	c := p.readClock()
	a := activation{row: rowOf(f), began: c.now}
	a.caller, a.since = c.load(c.table, abi.CounterTableCurrent), c.load(c.table, a.row+abi.CountersSince)
	c.switchRow(c.binary(ir.OpAdd, c.table, a.caller), 0, p.f.Const(ir.I64, a.row))
	c.add(c.table, a.row+abi.CountersCalls, p.f.Const(ir.I64, 1))
	c.save(c.table, a.row+abi.CountersSince, c.ifOutermost(a, c.now, a.since))
	return a
}

// stopClock adds to the total only for the outermost activation, or a recursion would count twice.
func (p *Recorder) stopClock(a activation) {
	c := p.readClock()
	c.switchRow(c.table, a.row, a.caller)
	elapsed := c.binary(ir.OpSub, c.now, c.load(c.table, a.row+abi.CountersSince))
	c.save(c.table, a.row+abi.CountersSince, a.since)
	c.add(c.table, a.row+abi.CountersTotal, c.ifOutermost(a, elapsed, p.f.Const(ir.I64, 0)))
}

func (p *Recorder) readClock() clockReading {
	now := p.emit(ir.Inst{Op: ir.OpClock, Type: ir.I64})
	return clockReading{p, p.emit(ir.Inst{Op: ir.OpLoadContext, Type: ir.I64, Imm: int64(p.plan.recording.CountersSlot)}), now}
}

// switchRow charges the time since the last switch to the row at base+offset, and makes next the
// current one.
func (c clockReading) switchRow(base ir.Value, offset int64, next ir.Value) {
	elapsed := c.binary(ir.OpSub, c.now, c.load(c.table, abi.CounterTableLast))
	c.save(c.table, abi.CounterTableLast, c.now)
	c.add(base, offset+abi.CountersSelf, elapsed)
	c.save(c.table, abi.CounterTableCurrent, next)
}

func (c clockReading) ifOutermost(a activation, then, otherwise ir.Value) ir.Value {
	return c.choose(c.compare(ir.Eq, a.since, c.f.Const(ir.I64, 0)), then, otherwise)
}

func (c clockReading) choose(condition, then, otherwise ir.Value) ir.Value {
	return c.emit(ir.Inst{Op: ir.OpSelect, Type: ir.I64, Args: [3]ir.Value{condition, then, otherwise}})
}

func (c clockReading) binary(op ir.Op, x, y ir.Value) ir.Value {
	return c.emit(ir.Inst{Op: op, Type: ir.I64, Args: [3]ir.Value{x, y}})
}

func (c clockReading) load(base ir.Value, offset int64) ir.Value {
	return c.emit(ir.Inst{Op: ir.OpLoadNative, Type: ir.I64, Imm: offset, Args: [3]ir.Value{base}})
}

func (c clockReading) save(base ir.Value, offset int64, v ir.Value) {
	c.emit(ir.Inst{Op: ir.OpStoreNative, Imm: offset, Args: [3]ir.Value{base, v}})
}

func (c clockReading) add(base ir.Value, offset int64, v ir.Value) {
	c.save(base, offset, c.binary(ir.OpAdd, c.load(base, offset), v))
}

// stopAbandonedClocks makes the function the current one again, and ends every activation that
// began after its own. It looks at every row, which keeps that cost out of calls.
func (p *Recorder) stopAbandonedClocks() {
	f, c := p.f, p.readClock()
	number := func(n int64) ir.Value { return f.Const(ir.I64, n) }
	c.switchRow(c.binary(ir.OpAdd, c.table, c.load(c.table, abi.CounterTableCurrent)), 0, number(p.activation.row))
	cursor, loop, done := int64(f.NewVar(ir.I64)), p.newColdBlock(), p.newColdBlock()
	p.emit(ir.Inst{Op: ir.OpSetVar, Imm: cursor, Args: [3]ir.Value{c.binary(ir.OpAdd, c.table, number(rowOf(0)))}})
	end := c.binary(ir.OpAdd, c.table, number(rowOf(wasm.FuncIndex(p.plan.recording.CountedFuncs))))
	p.jump(loop)

	p.block = loop
	row := p.emit(ir.Inst{Op: ir.OpGetVar, Type: ir.I64, Imm: cursor})
	since := c.load(row, abi.CountersSince)
	abandoned := p.compare(ir.GtU, since, p.activation.began)
	c.save(row, abi.CountersSince, c.choose(abandoned, number(0), since))
	c.add(row, abi.CountersTotal, c.choose(abandoned, c.binary(ir.OpSub, c.now, since), number(0)))
	next := c.binary(ir.OpAdd, row, number(abi.CountersSize))
	p.emit(ir.Inst{Op: ir.OpSetVar, Imm: cursor, Args: [3]ir.Value{next}})
	p.emit(ir.Inst{Op: ir.OpBranch, Args: [3]ir.Value{p.compare(ir.LtU, next, end)}})
	f.Connect(loop, loop)
	f.Connect(loop, done)
	p.block = done
}
