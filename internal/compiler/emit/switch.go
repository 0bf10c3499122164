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

// TableFormat describes a target's jump tables.
type TableFormat struct {
	// Unit is the number of bytes that an entry counts in.
	Unit int32
	// Reach is the farthest that a Table.Base can be from the jump.
	Reach int32
	// DefaultFirst gives each table a first entry for all the indexes that are outside it.
	DefaultFirst bool
}

// Table is a jump table, whose entries are the distances of the cases from a base. How wide they must be is
// known only once the jumps have their sizes.
type Table struct {
	// Base is an offset in the function's code: that of the first case, or if that is out of reach, of the
	// jump's end. At is the offset of the table in the function's data.
	Base, At uint32
	// EntrySize is 1, 2 or 4. Only the last can be negative.
	EntrySize int
}

type pendingTable struct {
	// cases is a span of controlFlow.caseLabels.
	cases regalloc.Span
	jump  Mark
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
	start := len(c.caseLabels)
	if e.encoding.Tables.DefaultFirst {
		c.caseLabels = append(c.caseLabels, labelOf(cases[n]))
	}
	for _, i := range cases[:n] {
		c.caseLabels = append(c.caseLabels, labelOf(i))
	}
	c.tables = append(c.tables, pendingTable{regalloc.Span{Start: int32(start), End: int32(len(c.caseLabels))}, e.b.Here()})
	return false
}

// writeTables makes the function's data, and completes the instructions that read it.
func (e *Emitter) writeTables(code *link.Code) {
	format := &e.encoding.Tables
	for i, table := range e.flow.tables {
		cases := e.flow.caseLabels[table.cases.Start:table.cases.End]
		base, last, jump := uint32(math.MaxUint32), uint32(0), e.b.Offset(table.jump)
		for _, l := range cases {
			base, last = min(base, e.b.LabelOffset(l)), max(last, e.b.LabelOffset(l))
		}
		size := entrySize((last - base) / uint32(format.Unit))
		if max(base, jump)-min(base, jump) > uint32(format.Reach) {
			base, size = jump, 4
		}
		e.machine.CompleteTable(code.Bytes, i, Table{base, uint32(len(code.Data)), size})
		for _, l := range cases {
			entry := int32(e.b.LabelOffset(l)-base) / format.Unit
			code.Data = binary.LittleEndian.AppendUint32(code.Data, uint32(entry))[:len(code.Data)+size]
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
