package stubs

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// handlers returns the table of the resume at an offset.
func (m *Maker) handlers(site wasm.CodeOffset) (table []byte) {
	var r wasm.Reader
	r.ResetAt(m.plan.Module, site)
	in, _ := r.Next() // It has been validated.
	for _, h := range in.Handlers {
		entry := uint32(m.plan.Tags[h.Tag].Slot)
		if h.Switch {
			entry += abi.HandlesSwitch
		}
		table = binary.LittleEndian.AppendUint32(table, entry)
	}
	return binary.LittleEndian.AppendUint32(table, 0)
}

// findHandler finds the innermost handler of a kind for a tag, and sets its number and parent, the fiber
// that has it. It need not search if that is the first handler of the nearest resume, in this instance.
func (w *switcher) findHandler(tag wasm.TagIndex, kind int32, parent Operand) {
	w.copy(parent, w.left.at(abi.FiberParent))
	w.mend(func(other emit.Label) {
		w.ifZero(parent, other)
		w.copy(w.temp, parent.at(abi.FiberHandlers))
		w.JumpIf(4, w.temp.at(0), ir.Ne, number(int64(w.plan.Tags[tag].Slot)+int64(kind)), other)
		w.ifDifferent(w.context, parent.at(abi.FiberContext), other)
		w.Move(4, w.handler, number(1))
	}, func() { w.searchHandlers(tag, kind, parent) })
}

func (w *switcher) searchHandlers(tag wasm.TagIndex, kind int32, parent Operand) {
	id, table, entry, outermost := w.enteredFP, w.enteredLimit, w.temp, w.adopted
	unhandled, otherKind := w.NewLabel(), ir.Ne
	if kind == abi.HandlesSwitch {
		otherKind = ir.Eq
	}
	w.Move(4, id, w.slot(w.plan.Tags[tag].Slot))
	w.copy(parent, w.left)
	outward := w.labelHere()
	w.copy(outermost, parent)
	w.copy(parent, outermost.at(abi.FiberParent))
	w.ifZero(parent, unhandled)
	w.copy(table, parent.at(abi.FiberHandlers))
	w.clear(w.handler)
	next := w.labelHere()
	w.Move(4, entry, table.indexed(w.handler, 2, 0))
	w.ifZero(entry, outward)
	w.Compute(ir.OpAdd, 4, w.handler, number(1))
	w.JumpIfBits(entry, abi.HandlesSwitch, otherKind, next)
	w.Compute(ir.OpAdd, wordSize, entry, parent.at(abi.FiberContext))
	w.JumpIf(4, id, ir.Ne, entry.at(-kind), next)

	alone := w.jumpAhead(wordSize, outermost, ir.Eq, w.left)
	w.copy(w.left.at(abi.FiberOutermost), outermost)
	w.Compute(ir.OpOr, wordSize, w.left.at(abi.FiberContext), number(abi.FiberNested))
	w.Bind(alone)
	w.aside(func() { w.abandon(unhandled, abi.TrapUnhandled) })
}
