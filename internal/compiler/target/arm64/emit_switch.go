package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
)

// JumpIfBelow implements emit.Machine.
func (e *emitter) JumpIfBelow(n int, to label) {
	if n == 1 {
		e.Jump(of(isZero(4), e.reg(fieldN)), to)
		return
	}
	e.compareNumber(4, e.reg(fieldN), int64(n))
	e.Jump(ccLO, to)
}

// The instructions of a jump through a table that CompleteTable writes, by their offsets from the first.
const (
	tableAddressAt = 0
	tableLoadAt    = 2 * instSize
	tableBaseAt    = 3 * instSize
	tableLeftBlank = 4 * instSize
)

// JumpThroughTable implements emit.Machine. It selects the first entry for an index that is outside, so
// there is no check to mispredict.
func (e *emitter) JumpThroughTable(n int, _ label) {
	index := e.reg(fieldN)
	e.compareNumber(4, index, int64(n))
	e.op3(opCsinc.when(ccHS), x17, zr, index)
	e.tableJumps = append(e.tableJumps, e.Here())
	e.Relocate(addressField, link.OwnData.Symbol(0))
	e.Code = append(e.Code, make([]byte, tableLeftBlank)...)
	e.op3(opAdd|wide|lsl.by(int64(log2(instSize))), x16, x16, x17)
	e.op2(opBr, 0, x16)
}

// CompleteTable implements emit.Machine.
func (e *emitter) CompleteTable(code []byte, i int, table emit.Table) {
	start, load := e.Offset(e.tableJumps[i]), loadOf(false, uint8(table.EntrySize))
	if table.EntrySize == 4 {
		load = signedLoadOf(ir.I64, 4)
	}
	code = code[start:]
	putAddress(code[tableAddressAt:], x16, table.At)
	putWord(code[tableLoadAt:], (load.indexed(uxtx)|scalesIndex).with(x17, atD).with(x16, atN).with(x17, atM))
	putWord(code[tableBaseAt:], opAdr.counting(int64(table.Base)-int64(start+tableBaseAt)).with(x16, atD))
}
