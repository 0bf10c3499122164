package stubs

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// An indirect call is a direct call to a stub for its table and type, which checks the index in the
// reference register and jumps on. That keeps each site to one instruction, and the return address tells
// which site a trap belongs to.

func (m *Maker) indirect(table wasm.TableIndex, t wasm.TypeIndex) {
	if m.plan.Tables[table].Constant {
		m.throughConstantTable(table, t)
	} else {
		m.throughSharedTable(table, t)
	}
}

func (m *Maker) throughConstantTable(table wasm.TableIndex, t wasm.TypeIndex) {
	r, format := m.reference, m.tableFormat(table)
	tag, found := format.tags[t]
	if !found {
		tag = math.MaxUint32
	}
	if format.first != 0 {
		m.Compute(ir.OpSub, 4, r, number(int64(format.first)))
	}
	outside := m.NewLabel()
	m.JumpIf(4, r, ir.GeU, number(int64(format.count)), outside, r)
	entry := m.TableEntry(link.Table.Symbol(uint32(table)), r, entryOffsetSize+format.tagSize)
	entryTag := entry
	entryTag.Value += entryOffsetSize
	mismatch := m.jumpAhead(format.tagSize, entryTag, ir.Ne, number(int64(tag)))
	m.JumpToEntry(entry)

	m.Bind(mismatch)
	null := m.jumpAhead(format.tagSize, entryTag, ir.Eq, number(0))
	m.Trap(abi.TrapSignature)
	m.Bind(outside)
	if size := m.plan.Module.Tables[table].Min; size > uint64(format.count) {
		if format.first != 0 {
			m.Compute(ir.OpAdd, 4, r, number(int64(format.first)))
		}
		m.JumpIf(4, r, ir.LtU, number(int64(size)), null)
	}
	m.Trap(abi.TrapUndefinedElement)
	m.raise(null, abi.TrapNullElement)
}

func (m *Maker) throughSharedTable(table wasm.TableIndex, t wasm.TypeIndex) {
	r := m.reference
	temp, isFree := m.freeArgument(t)
	if !isFree {
		temp = m.Borrow()
	}
	outside, null, mismatch := m.NewLabel(), m.NewLabel(), m.NewLabel()
	m.copy(temp, m.slot(m.plan.Tables[table].Slot))
	m.JumpIf(wordSize, r, ir.GeU, temp.at(abi.TableLen), outside, r)
	m.copy(temp, temp.at(abi.TableBase))
	m.copy(r, temp.indexed(r, 3, 0))
	m.ifZero(r, null)
	m.checkType(t, temp, mismatch)
	if !isFree {
		m.GiveBack()
	}
	m.throughRef(exitAdapter, t)
	m.raise(outside, abi.TrapUndefinedElement)
	m.raise(null, abi.TrapNullElement)
	m.raise(mismatch, abi.TrapSignature)
}

// freeArgument returns the first integer register that the arguments of a type leave free, if there is one.
func (m *Maker) freeArgument(t wasm.TypeIndex) (_ Operand, ok bool) {
	p, types := m.machine.Passing(), m.plan.Module.Types
	for _, param := range types[t].Func.Params {
		p.Next(ir.TypeOf(param, types))
	}
	r, _ := p.Next(ir.I64)
	return register(r), r != regalloc.NoReg
}

// checkType jumps to mismatch unless the abi.FuncRef in the reference register has type t or a subtype.
func (m *Maker) checkType(t wasm.TypeIndex, temp Operand, mismatch emit.Label) {
	m.Move(4, temp, m.reference.at(abi.FuncRefType))
	if !m.plan.Module.Types[t].Final {
		depth := m.plan.Depth(t)
		m.Compute(ir.OpAdd, wordSize, temp, m.slot(m.plan.TypesSlot))
		if depth >= abi.MinDisplay {
			m.JumpIf(4, temp.at(abi.TypeDepth), ir.LtU, number(depth), mismatch)
		}
		m.Move(4, temp, temp.at(abi.TypeDisplay+4*int32(depth)))
	}
	m.JumpIf(4, temp, ir.Ne, m.slot(m.slots.Type(t)), mismatch)
}

// throughRef jumps to the abi.FuncRef in the reference register: straight to the function if it is
// the instance's own, and otherwise to the given kind of adapter.
func (m *Maker) throughRef(exit support, t wasm.TypeIndex) {
	foreign := m.jumpAhead(wordSize, m.context, ir.Ne, m.reference.at(abi.FuncRefContext))
	m.JumpTo(m.reference.at(abi.FuncRefTarget))
	m.Bind(foreign)
	m.JumpTo(symbol(exit.with(m.signatureOf(&m.plan.Module.Types[t].Func))))
}
