package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/link"
)

// operand is the r/m operand of an instruction. Its fields are grouped because Go keeps a struct in registers
// only if no part of it has more than four.
type operand struct {
	addressing
	space space
	disp  int32
	// target is what an operand of the last two kinds points at, disp bytes in.
	target link.Symbol
}

type addressing struct {
	kind operandKind
	// base is the register itself for kind inRegister. Otherwise either may be noReg.
	base, index reg
	shift       uint8 // of the index
}

type operandKind uint8

const (
	inRegister operandKind = iota
	inMemory
	relative
	// inCode is in memory at base plus the offset of target in the code.
	inCode
)

func direct(r reg) operand { return operand{addressing: addressing{base: r, index: noReg}} }

func at(base reg, disp int32) operand { return indexed(base, noReg, 0, disp) }

func indexed(base, index reg, shift uint8, disp int32) operand {
	return operand{addressing: addressing{inMemory, base, index, shift}, disp: disp}
}

func (o operand) is(r reg) bool { return o.kind == inRegister && o.base == r }

func fitsInt8(n int64) bool  { return n == int64(int8(n)) }
func fitsInt32(n int64) bool { return n == int64(int32(n)) }

// high returns the fourth bit of a register's number, which goes in a prefix.
func high(r reg) byte {
	if r == noReg {
		return 0
	}
	return byte(r) >> 3 & 1
}

func (b *buffer) bytes(code ...byte) { b.Code = append(b.Code, code...) }

// put is bytes for one, without the call that copying a slice takes.
func (b *buffer) put(code byte) { b.Code = append(b.Code, code) }

func (b *buffer) immediate(size uint8, value int64) {
	n := len(b.Code)
	b.Code = binary.LittleEndian.AppendUint64(b.Code, uint64(value))[:n+int(size)]
}

// op encodes an instruction with a register and an r/m operand.
func (b *buffer) op(op opcode, r reg, rm operand) { b.encode(op, r, 0, rm, 0, 0) }

// opDigit encodes an instruction whose only operand is r/m, apart from an immediate byte.
func (b *buffer) opDigit(op opcode, rm operand, imm int64) { b.op3(op, op.extension(), 0, rm, imm) }

// op3 encodes an instruction that may also have a VEX register and an immediate byte.
func (b *buffer) op3(op opcode, r, v reg, rm operand, imm int64) {
	var size uint8
	if op.has(withImm8) {
		size = 1
	}
	b.encode(op, r, v, rm, size, imm)
}

// combine encodes "op dst, a, rm" on vector registers. On x86-64-v2, rm may be dst only if a is too, or if op commutes.
func (b *buffer) combine(op opcode, dst, a reg, rm operand) {
	if b.isV2() {
		rm = b.overwrite(dst, a, rm)
	}
	b.op3(op, dst, a, rm, 0)
}

func (b *buffer) encode(op opcode, r, v reg, rm operand, immSize uint8, imm int64) {
	if op.has(vex) && b.isV2() {
		op, rm = op&^vex, b.aligned(op, rm)
	}
	switch rm.space {
	case inLinear:
		b.put(0x65)
	case inLinear32:
		b.Code = append(b.Code, 0x65, 0x67)
	}
	rxb := high(r)<<2 | high(rm.index)<<1 | high(rm.base)
	if op.has(vex) {
		b.vexPrefix(op, rxb, v)
	} else {
		// Without a REX prefix, byte registers 4 to 7 are ah to bh.
		b.legacyPrefixes(op, rxb, op.has(byteReg) && r >= rsp || op.has(byteRM) && rm.kind == inRegister && rm.base >= rsp)
	}
	b.put(byte(op))
	b.modRM(byte(r)&7<<3, rm, immSize)
	if immSize > 0 {
		b.immediate(immSize, imm)
	}
}

func (b *buffer) legacyPrefixes(op opcode, rex byte, needsREX bool) {
	if p := op.prefix(); p != 0 {
		b.put([...]byte{1: 0x66, 2: 0xf3, 3: 0xf2}[p])
	}
	if op.has(wide) {
		rex |= 8
	}
	if rex != 0 || needsREX {
		b.put(0x40 | rex)
	}
	switch op & map0F3A {
	case map0F:
		b.put(0x0f)
	case map0F38:
		b.Code = append(b.Code, 0x0f, 0x38)
	case map0F3A:
		b.Code = append(b.Code, 0x0f, 0x3a)
	}
}

func (b *buffer) vexPrefix(op opcode, rxb byte, v reg) {
	last := ^byte(v)&15<<3 | op.prefix()
	if op.has(ymm) {
		last |= 4
	}
	if op.has(wide) {
		b.Code = append(b.Code, 0xc4, ^rxb<<5|op.opcodeMap(), 0x80|last)
	} else if rxb&3 != 0 || op.opcodeMap() != 1 {
		b.Code = append(b.Code, 0xc4, ^rxb<<5|op.opcodeMap(), last)
	} else {
		b.Code = append(b.Code, 0xc5, ^rxb>>2<<7|last)
	}
}

func (b *buffer) modRM(field byte, rm operand, immSize uint8) {
	const hasSIB, noIndex, noBase = 4, 4, 5
	base, sib := byte(rm.base)&7, byte(noIndex<<3)
	if rm.index != noReg {
		sib = rm.shift<<6 | byte(rm.index)&7<<3
	}
	var mod, dispSize byte
	switch {
	case rm.kind == inRegister:
		b.put(0xc0 | field | base)
		return
	case rm.kind == relative:
		b.put(field | noBase)
		b.refer(rm.target, rm.disp-int32(immSize))
		return
	case rm.kind == inCode:
		mod, dispSize = 0x80, fieldSize
	case rm.base == noReg:
		base, dispSize = noBase, 4
	case rm.disp == 0 && base != noBase:
	case fitsInt8(int64(rm.disp)):
		mod, dispSize = 0x40, 1
	default:
		mod, dispSize = 0x80, 4
	}
	if rm.index != noReg || rm.base == noReg || base == hasSIB {
		b.Code = append(b.Code, mod|field|hasSIB, sib|base)
	} else {
		b.put(mod | field | base)
	}
	if rm.kind == inCode {
		b.Relocate(offsetField, rm.target)
	}
	b.immediate(dispSize, int64(rm.disp))
}

// opImm encodes an instruction whose immediate is as wide as its operand, up to 32 bits. The
// accumulator has forms without a ModRM byte, of which short is the opcode, if not zero.
func (b *buffer) opImm(op opcode, short byte, rm operand, imm int64) {
	size := min(op.size(), 4)
	if short == 0 || !rm.is(rax) {
		b.encode(op&^byteReg, op.extension(), 0, rm, size, imm)
		return
	}
	b.legacyPrefixes(op, 0, false)
	b.put(short&^1 | byte(op)&1)
	b.immediate(size, imm)
}

// arithmeticImm encodes add, or, and, sub, xor or cmp with an immediate, in the shortest way. Only a
// comparison is sure to set the carry flag as the plain form would.
func (b *buffer) arithmeticImm(op opcode, rm operand, imm int64) {
	size, kind := op.size(), op.arithmetic()
	unused := 64 - 8*size
	imm = imm << unused >> unused
	switch {
	case kind == opAdd && imm == 1:
		b.opDigit(opInc.sized(size)&^byteReg, rm, 0)
		return
	case kind == opAdd && imm == -1:
		b.opDigit(opDec.sized(size)&^byteReg, rm, 0)
		return
	case kind == opAdd && imm == -math.MinInt8:
		kind, imm = opSub, -imm
	}
	extension := kind & 0x38 >> 3 * digit
	if size > 1 && fitsInt8(imm) {
		b.opDigit((0x83 | withImm8 | extension).sized(size), rm, imm)
	} else {
		b.opImm((0x81 | extension).sized(size), byte(kind)+2, rm, imm)
	}
}

// loadImm puts a number in a register, and leaves the flags alone.
func (b *buffer) loadImm(r reg, bits uint64) {
	op, size := opcode(0), uint8(4)
	switch {
	case bits <= math.MaxUint32:
	case fitsInt32(int64(bits)):
		b.opImm(opStoreImm|wide, 0, direct(r), int64(bits))
		return
	default:
		op, size = wide, 8
	}
	b.legacyPrefixes(op, high(r), false)
	b.put(0xb8 | byte(r)&7)
	b.immediate(size, int64(bits))
}

func (b *buffer) push(r reg) {
	b.legacyPrefixes(0, high(r), false)
	b.put(0x50 | byte(r)&7)
}

func (b *buffer) pop(r reg) {
	b.legacyPrefixes(0, high(r), false)
	b.put(0x58 | byte(r)&7)
}
