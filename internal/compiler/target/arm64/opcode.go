package arm64

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// An opcode is an instruction whose register fields are zero. Those here work on 32 bits, or on
// single precision. The Arm Architecture Reference Manual has them all in "A64 Instruction Set Encoding".
type opcode uint32

// Where the registers go: the result, two sources, and an addend or the second of a pair.
const atD, atN, atM, atA = 0, 5, 16, 10

// Arithmetic and logic on two registers, of which the second can be shifted.
const (
	opAdd  opcode = 0x0b000000
	opAdds opcode = 0x2b000000
	opSub  opcode = 0x4b000000
	opSubs opcode = 0x6b000000
	opAnd  opcode = 0x0a000000
	opOrr  opcode = 0x2a000000
	opEor  opcode = 0x4a000000
	opAnds opcode = 0x6a000000

	// wide makes any integer instruction work on 64 bits.
	wide opcode = 1 << 31
	// subtracts tells opSub from opAdd, and inverts makes logic take the complement of its second source.
	subtracts opcode = 1 << 30
	inverts   opcode = 1 << 21
	// discards is the result field of a comparison.
	discards opcode = opcode(zr) << atD
)

// The other integer instructions.
const (
	opMovn opcode = 0x12800000
	opMovz opcode = 0x52800000
	opMovk opcode = 0x72800000
	opAdr  opcode = 0x10000000
	opAdrp opcode = 0x90000000

	opSbfm opcode = 0x13000000
	opBfm  opcode = 0x33000000
	opUbfm opcode = 0x53000000
	opExtr opcode = 0x13800000

	opUdiv opcode = 0x1ac00800
	opSdiv opcode = 0x1ac00c00
	opLslv opcode = 0x1ac02000
	opLsrv opcode = 0x1ac02400
	opAsrv opcode = 0x1ac02800
	opRorv opcode = 0x1ac02c00
	opRbit opcode = 0x5ac00000
	opRevW opcode = 0x5ac00800
	opRevX opcode = 0xdac00c00
	opClz  opcode = 0x5ac01000

	opMadd   opcode = 0x1b000000
	opSmaddl opcode = 0x9b200000
	opUmaddl opcode = 0x9ba00000
	opSmulh  opcode = 0x9b407c00
	opUmulh  opcode = 0x9bc07c00
	// negatesProduct makes the first three of those subtract.
	negatesProduct opcode = 1 << 15

	opCsel  opcode = 0x1a800000
	opCsinc opcode = 0x1a800400
	opCsinv opcode = 0x5a800000
	opCsneg opcode = 0x5a800400
	opCcmp  opcode = 0x7a400000
	// withSmall puts a number in the place of the second register of opCcmp.
	withSmall opcode = 1 << 11

	opNop         opcode = 0xd503201f
	opReadCounter opcode = 0xd53be040 // mrs cntvct_el0
)

// Jumps.
const (
	opB     opcode = 0x14000000
	opBl    opcode = 0x94000000
	opBr    opcode = 0xd61f0000
	opBlr   opcode = 0xd63f0000
	opBcond opcode = 0x54000000
	opCbz   opcode = 0x34000000
	opTbz   opcode = 0x36000000
	// ifNotZero negates the last two.
	ifNotZero opcode = 1 << 24
)

// Floating point.
const (
	opFmul   opcode = 0x1e200800
	opFdiv   opcode = 0x1e201800
	opFadd   opcode = 0x1e202800
	opFsub   opcode = 0x1e203800
	opFmax   opcode = 0x1e204800
	opFmin   opcode = 0x1e205800
	opFmov   opcode = 0x1e204000
	opFabs   opcode = 0x1e20c000
	opFneg   opcode = 0x1e214000
	opFsqrt  opcode = 0x1e21c000
	opFrintn opcode = 0x1e244000
	opFrintp opcode = 0x1e24c000
	opFrintm opcode = 0x1e254000
	opFrintz opcode = 0x1e25c000
	opFcsel  opcode = 0x1e200c00

	opFcmp     opcode = 0x1e202000
	opFcmpZero opcode = 0x1e202008
	opFccmp    opcode = 0x1e200400
	opFmovImm  opcode = 0x1e201000

	opToDouble opcode = 0x1e22c000 // fcvt
	opToSingle opcode = 0x1e624000
	opScvtf    opcode = 0x1e220000
	opFcvtzs   opcode = 0x1e380000
	// isUnsigned makes those two ucvtf and fcvtzu.
	isUnsigned opcode = 1 << 16

	opFmovToInt   opcode = 0x1e260000
	opFmovFromInt opcode = 0x1e270000

	double opcode = 1 << 22
)

// What scalar code needs of NEON.
const (
	opCopyVector opcode = 0x4ea01c00 // orr .16b
	opInsertBits opcode = 0x2ea01c00 // bit .8b
	opCountBits  opcode = 0x0e205800 // cnt .8b
	opSumBytes   opcode = 0x0e31b800 // addv .8b
	opFillBytes  opcode = 0x4e010c00 // dup .16b
)

// sized returns an integer instruction for operands of size bytes.
func (op opcode) sized(size uint8) opcode {
	if size == wordSize {
		return op | wide
	}
	return op
}

func (op opcode) forInt(t ir.Type) opcode { return op.sized(t.Size()) }

func (op opcode) forFloat(size uint8) opcode {
	if size == wordSize {
		return op | double
	}
	return op
}

func (op opcode) intSize() uint8 { return 4 << (op >> 31) }

func (op opcode) floatSize() uint8 { return 4 << (op >> 22 & 1) }

// with fills in the register at one place.
func (op opcode) with(r reg, at uint8) opcode { return op | opcode(r&31)<<at }

// when fills in the condition of a selection or of opCcmp.
func (op opcode) when(cc condition) opcode { return op | opcode(cc)<<12 }

// readsStackPointer reports whether 31 in the first source is sp, as in arithmetic with a number or an extension.
func (op opcode) readsStackPointer() bool {
	return op&0x1f800000 == 0x11000000 || op&0x1f200000 == 0x0b200000
}

// A shift is applied to the second source of arithmetic and logic. Only logic can rotate.
type shift uint8

const (
	lsl shift = iota
	lsr
	asr
	ror
)

func (sh shift) by(amount int64) opcode { return opcode(sh)<<22 | opcode(amount)<<10 }

// An extension is applied to the second source of arithmetic, and to the index of an address.
type extension uint8

const (
	uxtb extension = iota
	uxth
	uxtw
	uxtx
	// signedExtension makes those sxtb and so on.
	signedExtension

	// maxExtensionShift is how far an extended source can then be shifted.
	maxExtensionShift = 4
)

func extensionOf(size uint8, signed bool) extension {
	x := extension(log2(size))
	if signed {
		return x | signedExtension
	}
	return x
}

func (x extension) by(amount int64) opcode { return 1<<21 | opcode(x)<<13 | opcode(amount)<<10 }

func log2(size uint8) uint8 { return uint8(bits.TrailingZeros8(size)) }

// bitField completes opSbfm, opBfm or opUbfm: it takes the bits of the source up to top, and rotates them right.
func (op opcode) bitField(size uint8, rotation, top int64) opcode {
	op = op.sized(size)
	return op | op&wide>>9 | opcode(rotation&(8*int64(size)-1))<<16 | opcode(top)<<10
}

// extracting moves the width bits from bit low to the bottom, and inserting moves the bottom ones there.
func (op opcode) extracting(size uint8, low, width int64) opcode {
	return op.bitField(size, low, low+width-1)
}

func (op opcode) inserting(size uint8, low, width int64) opcode {
	return op.bitField(size, -low, width-1)
}

// shiftBy returns a shift, but no rotation, by a constant.
func shiftBy(sh shift, size uint8, amount int64) opcode {
	rest := 8*int64(size) - amount
	switch sh {
	case lsl:
		return opUbfm.inserting(size, amount, rest)
	case lsr:
		return opUbfm.extracting(size, amount, rest)
	}
	return opSbfm.extracting(size, amount, rest)
}

// A condition is a state of the flags, or any other test that a jump can make: see jump.go.
type condition = emit.Cond

const (
	ccEQ condition = iota
	ccNE
	ccHS
	ccLO
	ccMI
	ccPL
	ccVS
	ccVC
	ccHI
	ccLS
	ccGE
	ccLT
	ccGT
	ccLE

	always = emit.Always
)

// conditions has what holds after a comparison. That of floats sets V and C if either is a NaN.
var conditions = [ir.NumConds]condition{
	ir.Eq: ccEQ, ir.Ne: ccNE,
	ir.LtS: ccLT, ir.GeS: ccGE, ir.GtS: ccGT, ir.LeS: ccLE,
	ir.LtU: ccLO, ir.GeU: ccHS, ir.GtU: ccHI, ir.LeU: ccLS,
	ir.FEq: ccEQ, ir.FNe: ccNE, ir.FLt: ccMI, ir.FNotLt: ccPL, ir.FGt: ccGT, ir.FNotGt: ccLE,
	ir.FLe: ccLS, ir.FNotLe: ccHI, ir.FGe: ccGE, ir.FNotGe: ccLT,
}

// The flags, as opCcmp sets them if it does not compare.
const flagV, flagC, flagZ, flagN opcode = 1, 2, 4, 8

// flagsFor has, by condition, flags of which it holds.
var flagsFor = [...]opcode{
	ccEQ: flagZ, ccHS: flagC, ccMI: flagN, ccVS: flagV, ccHI: flagC, ccLT: flagN, ccLE: flagZ,
}
