package emit

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Table is a jump table, whose entries are the distances of the cases from the first of them in the
// code. How wide they must be is known only once the jumps have their sizes.
type Table struct {
	// First is the offset of that case in the function's code, and At that of the table in its data.
	First, At uint32
	// EntrySize is 1, 2 or 4.
	EntrySize int
}

func (e *Emitter) switchOn(succs []regalloc.Edge) bool {
	c, cases := &e.flow, e.Source.Cases(&ir.Inst{Imm: e.Inst.Imm})
	c.edgeLabels = scratch.Filled(c.edgeLabels, len(succs), noLabel)
	labelOf := func(i int32) Label {
		if c.edgeLabels[i] == noLabel {
			c.edgeLabels[i] = e.edgeLabel(&succs[i])
		}
		return c.edgeLabels[i]
	}
	n := len(cases) - 1
	for n > 0 && cases[n-1] == cases[n] {
		n--
	}
	if !lower.NeedsTable(cases) {
		for i := 1; i <= n; i++ {
			if cases[i] != cases[i-1] {
				e.machine.JumpIfBelow(i, labelOf(cases[i-1]))
			}
		}
		return e.follow(&succs[cases[n]])
	}
	e.machine.JumpThroughTable(n, labelOf(cases[n]))
	c.tables = append(c.tables, regalloc.Span{Start: int32(len(c.caseLabels)), End: int32(len(c.caseLabels) + n)})
	for _, i := range cases[:n] {
		c.caseLabels = append(c.caseLabels, labelOf(i))
	}
	return false
}

// writeTables makes the function's data, and completes the instructions that read it.
func (e *Emitter) writeTables(code *link.Code) {
	for i, span := range e.flow.tables {
		cases := e.flow.caseLabels[span.Start:span.End]
		first, last := uint32(math.MaxUint32), uint32(0)
		for _, l := range cases {
			first, last = min(first, e.b.LabelOffset(l)), max(last, e.b.LabelOffset(l))
		}
		size := entrySize(last - first)
		e.machine.CompleteTable(code.Bytes, i, Table{first, uint32(len(code.Data)), size})
		for _, l := range cases {
			code.Data = binary.LittleEndian.AppendUint32(code.Data, e.b.LabelOffset(l)-first)[:len(code.Data)+size]
		}
	}
}

func entrySize(distance uint32) int {
	switch {
	case distance <= math.MaxUint8:
		return 1
	case distance <= math.MaxUint16:
		return 2
	}
	return 4
}
