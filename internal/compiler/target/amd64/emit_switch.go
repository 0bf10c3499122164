package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// jumpTable is a table whose entries are the distances of the cases from the first of them in the
// code. How wide they must be is known only once the jumps have their sizes.
type jumpTable struct {
	cases regalloc.Span // of controlFlow.caseLabels
	// load is the start of the instruction that reads an entry. The one before it takes the address
	// of the first case, and loadEnd is the start of the one after.
	load, loadEnd mark
}

func (e *emitter) switchOn(succs []regalloc.Edge) bool {
	c, index := &e.flow, e.reg(fieldA)
	cases := e.source.Cases(&ir.Inst{Imm: e.in.imm})
	c.edgeLabels = scratch.Filled(c.edgeLabels, len(succs), noLabel)
	labelOf := func(i int32) label {
		if c.edgeLabels[i] == noLabel {
			c.edgeLabels[i] = e.edgeLabel(&succs[i])
		}
		return c.edgeLabels[i]
	}
	n := len(cases) - 1
	for n > 0 && cases[n-1] == cases[n] {
		n--
	}
	if !e.in.has(fieldDst) {
		for i := 1; i <= n; i++ {
			if cases[i] != cases[i-1] {
				e.arithmeticImm(opCmp, direct(index), int64(i))
				e.jump(ccB, labelOf(cases[i-1]))
			}
		}
		return e.follow(&succs[cases[n]])
	}
	e.arithmeticImm(opCmp, direct(index), int64(n))
	e.leaveIf(ccAE, labelOf(cases[n]), 4, index)
	table := jumpTable{cases: regalloc.Span{Start: int32(len(c.caseLabels)), End: int32(len(c.caseLabels) + n)}}
	for _, i := range cases[:n] {
		c.caseLabels = append(c.caseLabels, labelOf(i))
	}
	base, entry := e.reg(fieldDst), e.reg(fieldC)
	e.legacyPrefixes(wide, high(base)<<2, false)
	e.bytes(byte(opLea), byte(base)&7<<3|5, 0, 0, 0, 0)
	table.load = e.here()
	e.op(opMovzxB, entry, indexed(base, index, 0, math.MaxInt32))
	e.code = e.code[:len(e.code)-4]
	e.refer(link.OwnData.Symbol(0), 0)
	table.loadEnd = e.here()
	e.op(opAdd|wide, base, direct(entry))
	e.opDigit(opJumpRM, direct(base), 0)
	c.tables = append(c.tables, table)
	return false
}

// writeJumpTables makes the function's data, and completes the instructions that read it.
func (e *emitter) writeJumpTables(code *link.Code) {
	for _, t := range e.flow.tables {
		cases := e.flow.caseLabels[t.cases.Start:t.cases.End]
		first, last := uint32(math.MaxUint32), uint32(0)
		for _, l := range cases {
			first, last = min(first, e.offset(e.labels[l])), max(last, e.offset(e.labels[l]))
		}
		load, loadEnd := e.offset(t.load), e.offset(t.loadEnd)
		binary.LittleEndian.PutUint32(code.Bytes[load-4:], first-load)
		// The linker makes the displacement relative to the end of the load, not to the first case.
		binary.LittleEndian.PutUint32(code.Bytes[loadEnd-4:], uint32(len(code.Data))+loadEnd-first)
		size := widenLoad(code.Bytes[load:loadEnd], last-first)
		for _, l := range cases {
			code.Data = binary.LittleEndian.AppendUint32(code.Data, e.offset(e.labels[l])-first)[:len(code.Data)+size]
		}
	}
}

// widenLoad rewrites "movzx r32, byte [base+index+disp32]" for entries that can hold the given
// distance, keeping its length, and returns their size.
func widenLoad(load []byte, distance uint32) int {
	escape, op, sib := len(load)-8, len(load)-7, len(load)-5
	switch {
	case distance <= math.MaxUint8:
		return 1
	case distance <= math.MaxUint16:
		load[op] = byte(opMovzxW & 0xff)
		load[sib] |= 1 << 6
		return 2
	}
	// A plain mov is a byte shorter. An idle DS prefix fills the gap, ahead of any REX prefix.
	load[escape], load[0], load[op] = load[0], 0x3e, byte(opLoad)
	load[sib] |= 2 << 6
	return 4
}
