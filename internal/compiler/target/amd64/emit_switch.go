package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/link"
)

// tableLoad is the instruction that reads an entry of a jump table. The one before it takes the address
// of the first case.
type tableLoad struct{ start, end emit.Mark }

// A switch that has no registers of its own changes these.
const coldIndex, coldBase = r11, r10

// JumpIfBelow implements emit.Machine.
func (e *emitter) JumpIfBelow(n int, to label) {
	k, c := e.knowledge(), comparison{a: noReg, b: direct(e.reg(fieldA)), imm: int64(n), size: 4}
	previous := c
	switch previous.imm--; {
	case k.compared == previous:
		e.Jump(ccBE, to)
	case n == 1:
		e.op(opTest, c.b.base, c.b)
		e.Jump(ccE, to)
		k.compared = previous
	default:
		e.arithmeticImm(opCmp, c.b, c.imm)
		e.Jump(ccB, to)
		k.compared = c
	}
}

// JumpThroughTable implements emit.Machine.
func (e *emitter) JumpThroughTable(n int, outside label) {
	index, base, entry := e.reg(fieldA), e.reg(fieldDst), e.reg(fieldC)
	if base == noReg {
		base, entry = coldBase, coldIndex
	}
	e.op(opXor, base, direct(base))
	e.arithmeticImm(opCmp, direct(index), int64(n))
	e.Jump(ccAE, outside)
	e.op(opCmov|opcode(ccAE), index, direct(base)) // the guard against speculation
	e.legacyPrefixes(wide, high(base)<<2, false)
	e.bytes(byte(opLea), byte(base)&7<<3|5, 0, 0, 0, 0)
	start := e.Here()
	e.op(opMovzxB, entry, indexed(base, index, 0, math.MaxInt32))
	e.Code = e.Code[:len(e.Code)-fieldSize]
	e.refer(link.OwnData.Symbol(0), 0)
	e.tableLoads = append(e.tableLoads, tableLoad{start, e.Here()})
	e.op(opAdd|wide, base, direct(entry))
	e.opDigit(opJumpRM, direct(base), 0)
}

// CompleteTable implements emit.Machine.
func (e *emitter) CompleteTable(code []byte, i int, table emit.Table) {
	start, end := e.Offset(e.tableLoads[i].start), e.Offset(e.tableLoads[i].end)
	binary.LittleEndian.PutUint32(code[start-fieldSize:], table.Base-start)
	// The linker makes the displacement relative to the end of the load, not to the first case.
	binary.LittleEndian.PutUint32(code[end-fieldSize:], table.At+end-table.Base)
	widenLoad(code[start:end], table.EntrySize)
}

// widenLoad rewrites "movzx r32, byte [base+index+disp32]" for entries of the given size, keeping its length.
func widenLoad(load []byte, size int) {
	escape, op, sib := len(load)-8, len(load)-7, len(load)-5
	switch size {
	case 2:
		load[op] = byte(opMovzxW & 0xff)
		load[sib] |= 1 << 6
	case 4:
		// A plain mov is a byte shorter. An idle DS prefix fills the gap, ahead of any REX prefix.
		load[escape], load[0], load[op] = load[0], 0x3e, byte(opLoad)
		load[sib] |= 2 << 6
	}
}
