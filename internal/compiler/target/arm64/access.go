package arm64

import "github.com/pithwasm/pith/internal/compiler/ir"

// This file encodes loads and stores.

// An access is a load or a store of one register, without its address.
type access opcode

const (
	accessBase     access = 0x38000000
	isLoad         access = 1 << 22
	ofVector       access = 1 << 26
	ofWholeVector  access = 1 << 23 // with ofVector
	extendsSign    access = 1 << 23 // without it; isLoad then means that the result has 32 bits
	accessSizeBits        = 30
)

func storeOf(vector bool, size uint8) access {
	a := accessBase | access(log2(size)&3)<<accessSizeBits
	if vector {
		a |= ofVector | ofWholeVector*access(size/16)
	}
	return a
}

// loadOf returns a load that fills the rest of its register with zeros.
func loadOf(vector bool, size uint8) access { return storeOf(vector, size) | isLoad }

// signedLoadOf returns one that extends the sign, to an integer of type t.
func signedLoadOf(t ir.Type, size uint8) access {
	switch {
	case size == t.Size():
		return loadOf(false, size)
	case t == ir.I64:
		return storeOf(false, size) | extendsSign
	}
	return loadOf(false, size) | extendsSign
}

func (a access) size() uint8 {
	if a&(ofVector|ofWholeVector) == ofVector|ofWholeVector {
		return 16
	}
	return 1 << (a >> accessSizeBits)
}

// The ways in which an access forms its address.
const (
	unscaled     opcode = 0
	postIndexed  opcode = 1 << 10
	preIndexed   opcode = 3 << 10
	scaled       opcode = 1 << 24
	withRegister opcode = 1<<21 | 2<<10
	scalesIndex  opcode = 1 << 12

	// An offset that is not scaled has nine bits.
	minUnscaled, maxUnscaled = -256, 255
)

// reaches reports whether an access of size bytes can add offset to its base.
func reaches(size uint8, offset int64) bool {
	return scales(size, offset) || minUnscaled <= offset && offset <= maxUnscaled
}

func scales(size uint8, offset int64) bool {
	return offset&^(immMask<<log2(size)) == 0
}

func (a access) stepping(mode opcode, offset int64) opcode {
	return opcode(a) | mode | opcode(offset&0x1ff)<<12
}

// at returns the access at an offset that it reaches.
func (a access) at(offset int64) opcode {
	if size := a.size(); scales(size, offset) {
		return opcode(a) | scaled | opcode(offset>>log2(size))<<10
	}
	return a.stepping(unscaled, offset)
}

// indexed returns the access at the sum of two registers.
func (a access) indexed(x extension) opcode { return opcode(a) | withRegister | opcode(x)<<13 }

// splitOffset divides an offset into a round part, and a rest that an access of size bytes reaches.
func splitOffset(size uint8, offset int64) (round, rest int64) {
	rest = offset & (immMask << log2(size))
	if offset&int64(size-1) != 0 {
		rest = offset & maxUnscaled
	}
	return offset - rest, rest
}

// access encodes an access of r at any offset from base. It may change x16.
func (b *buffer) access(a access, r, base reg, offset int64) {
	base, offset = b.approach(a.size(), base, offset)
	b.op2(a.at(offset), r, base)
}

// approach returns a base from which an access of size bytes reaches the same place. That may be x16.
func (b *buffer) approach(size uint8, base reg, offset int64) (_ reg, rest int64) {
	if reaches(size, offset) {
		return base, offset
	}
	round, rest := splitOffset(size, offset)
	if _, ok := opAdd.withNumber(offset); ok {
		round, rest = offset, 0
	}
	b.addNumber(wordSize, x16, base, round)
	return x16, rest
}

// The ways in which a pair forms its address.
const (
	pairPostIndexed opcode = 1 << 23
	pairAtOffset    opcode = 2 << 23
	pairPreIndexed  opcode = 3 << 23
)

// pairs reports whether two such accesses, from offset up, can be one.
func (a access) pairs(offset int64) bool {
	size := int64(a.size())
	return size >= 4 && a&(ofVector|extendsSign) != extendsSign && offset%size == 0 && -64*size <= offset && offset < 64*size
}

// pair encodes an access of two registers, the first at the lower address.
func (b *buffer) pair(a access, mode opcode, first, second, base reg, offset int64) {
	const pairBase = 0x28000000
	size := a.size()
	kind := opcode(log2(size) - 2)
	if a&ofVector == 0 {
		kind *= 2
	}
	op := pairBase | kind<<accessSizeBits | opcode(a&(ofVector|isLoad)) | mode | opcode(offset>>log2(size)&0x7f)<<15
	b.op2(op.with(second, atA), first, base)
}
