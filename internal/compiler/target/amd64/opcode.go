package amd64

import (
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// opcode is all of an instruction's encoding but its operands. The low byte is the opcode proper.
type opcode uint32

const (
	// The opcode map and the mandatory prefix, each numbered as a VEX prefix does.
	map0F   opcode = 1 << 8
	map0F38 opcode = 2 << 8
	map0F3A opcode = 3 << 8
	p66     opcode = 1 << 10
	pF3     opcode = 2 << 10
	pF2     opcode = 3 << 10

	wide     opcode = 1 << 12 // REX.W or VEX.W
	vex      opcode = 1 << 13 // has a VEX prefix, except on x86-64-v2
	ymm      opcode = 1 << 14 // VEX.L
	byteReg  opcode = 1 << 15 // the ModRM reg field is a byte register
	byteRM   opcode = 1 << 16 // so is the r/m field, if it is a register
	withImm8 opcode = 1 << 17 // an immediate byte follows
	commutes opcode = 1 << 18 // the two sources may be swapped
	// unaligned marks a vector instruction that takes any address even without a VEX prefix: movups, and those
	// that access less than a whole vector.
	unaligned opcode = 1 << 19

	// digit is the unit of an opcode extension in the ModRM reg field, "/n" in the manuals.
	digit opcode = 1 << 20

	// The common kinds of vector instruction.
	vexNone = vex | map0F
	vex66   = vex | map0F | p66
	vexF3   = vex | map0F | pF3
	vexF2   = vex | map0F | pF2
	vex38   = vex | map0F38 | p66
	vex3A   = vex | map0F3A | p66 | withImm8
)

func (op opcode) has(flag opcode) bool { return op&flag != 0 }
func (op opcode) opcodeMap() byte      { return byte(op>>8) & 3 }
func (op opcode) prefix() byte         { return byte(op>>10) & 3 }
func (op opcode) extension() reg       { return reg(op/digit) & 7 }

// Integer instructions. The first eight are in the form "reg, r/m"; see toMemory and arithmeticImm.
const (
	opAdd opcode = 0x03 | commutes
	opOr  opcode = 0x0b | commutes
	opAnd opcode = 0x23 | commutes
	opSub opcode = 0x2b
	opXor opcode = 0x33 | commutes
	opCmp opcode = 0x3b

	opAdc opcode = 0x13 | commutes
	opSbb opcode = 0x1b

	opLoad     opcode = 0x8b
	opStore    opcode = 0x89
	opStoreImm opcode = 0xc7
	opLea      opcode = 0x8d
	opXchg     opcode = 0x87
	opTest     opcode = 0x85
	opTestImm  opcode = 0xf7
	opImulImm  opcode = 0x69
	opImul            = 0xaf | map0F | commutes
	opXadd            = 0xc1 | map0F
	opCmpxchg         = 0xb1 | map0F
	opMovzxB          = 0xb6 | map0F | byteRM
	opMovzxW          = 0xb7 | map0F
	opMovsxB          = 0xbe | map0F | byteRM
	opMovsxW          = 0xbf | map0F
	opMovsxD          = 0x63 | wide
	opPopcnt          = 0xb8 | map0F | pF3
	opBsf             = 0xbc | map0F
	opBsr             = 0xbd | map0F
	opTzcnt           = 0xbc | map0F | pF3
	opLzcnt           = 0xbd | map0F | pF3
	opCmov            = 0x40 | map0F
	opBts             = 0xba | map0F | 5*digit | withImm8
	opBtr             = 0xba | map0F | 6*digit | withImm8
	opBtc             = 0xba | map0F | 7*digit | withImm8
	opSetcc           = 0x90 | map0F | byteRM

	opCmpImm  = 0x81 | 7*digit
	opInc     = 0xff | 0*digit
	opDec     = 0xff | 1*digit
	opCallRM  = 0xff | 2*digit
	opJumpRM  = 0xff | 4*digit
	opNot     = 0xf7 | 2*digit
	opNeg     = 0xf7 | 3*digit
	opMulWide = 0xf7 | 4*digit
	opImulRM  = 0xf7 | 5*digit
	opDiv     = 0xf7 | 6*digit
	opIdiv    = 0xf7 | 7*digit
	opRolCL   = 0xd3 | 0*digit
	opRorCL   = 0xd3 | 1*digit
	opShlCL   = 0xd3 | 4*digit
	opShrCL   = 0xd3 | 5*digit
	opSarCL   = 0xd3 | 7*digit
	opRorImm  = 0xc1 | 1*digit | withImm8
	opShlImm  = 0xc1 | 4*digit | withImm8
	opShrImm  = 0xc1 | 5*digit | withImm8
	opSarImm  = 0xc1 | 7*digit | withImm8

	opAndn = 0xf2 | vex | map0F38
	opShlx = 0xf7 | vex | map0F38 | p66
	opSarx = 0xf7 | vex | map0F38 | pF3
	opShrx = 0xf7 | vex | map0F38 | pF2

	opRdgsbase = 0xae | map0F | pF3 | wide | 1*digit
	opWrgsbase = 0xae | map0F | pF3 | wide | 3*digit
)

// Moves and bitwise operations on vector registers.
const (
	opMovups      = 0x10 | vexNone | unaligned
	opMovupsStore = 0x11 | vexNone | unaligned
	opMovaps      = 0x28 | vexNone
	opMovapsStore = 0x29 | vexNone
	opMovdToXMM   = 0x6e | vex66 | unaligned
	opMovdFromXMM = 0x7e | vex66 | unaligned
	opAndps       = 0x54 | vexNone | commutes
	opAndnps      = 0x55 | vexNone
	opOrps        = 0x56 | vexNone | commutes
	opXorps       = 0x57 | vexNone | commutes
	opPcmpeqd     = 0x76 | vex66 | commutes
	opPbroadcastb = 0x78 | vex38
)

// Scalar floating-point instructions, which forFloat completes.
const (
	opMovScalar      opcode = 0x10
	opMovScalarStore opcode = 0x11
	opFromInt        opcode = 0x2a
	opToInt          opcode = 0x2c
	opSqrt           opcode = 0x51
	opFAdd           opcode = 0x58 | commutes
	opFMul           opcode = 0x59 | commutes
	opFResize        opcode = 0x5a
	opFSub           opcode = 0x5c
	opFMin           opcode = 0x5d
	opFDiv           opcode = 0x5e
	opFMax           opcode = 0x5f
	opFCompare       opcode = 0xc2 | withImm8
)

// forFloat returns a scalar instruction for floats of the given size.
func (op opcode) forFloat(size uint8) opcode {
	if size == 4 {
		return op | vexF3 | unaligned
	}
	return op | vexF2 | unaligned
}

// floatSize is the inverse of forFloat.
func (op opcode) floatSize() uint8 {
	if op&pF2 == pF2 {
		return 8
	}
	return 4
}

func ucomis(size uint8) opcode {
	if size == 4 {
		return 0x2e | vexNone | unaligned
	}
	return 0x2e | vex66 | unaligned
}

// forInt returns op for 32-bit or 64-bit integers.
func (op opcode) forInt(t ir.Type) opcode { return op.sized(t.Size()) }

// sized returns op for operands of 1, 2, 4 or 8 bytes. One that has a byte form differs from it in
// the lowest bit.
func (op opcode) sized(size uint8) opcode {
	switch size {
	case 1:
		return op&^1 | byteReg | byteRM
	case 2:
		return op | p66
	case 8:
		return op | wide
	}
	return op
}

// size is the inverse of sized.
func (op opcode) size() uint8 {
	switch {
	case op.has(byteReg):
		return 1
	case op.has(wide):
		return 8
	case op.has(p66):
		return 2
	}
	return 4
}

// toMemory returns the form "r/m, reg" of an arithmetic instruction.
func (op opcode) toMemory() opcode { return op &^ 2 }

// arithmetic returns the instruction that a sized form, in either direction, is a form of.
func (op opcode) arithmetic() opcode {
	op = op&0xff | 3
	if op == opSub || op == opSbb || op == opCmp {
		return op
	}
	return op | commutes
}

// loadOpcode returns the instruction that loads size bytes into a register for type t.
func loadOpcode(t ir.Type, size uint8, signed bool) opcode {
	switch {
	case t.InVectorRegister() && size == 16:
		return opMovups
	case t.InVectorRegister():
		return opMovScalar.forFloat(size)
	case size == t.Size() || size == 4 && !signed:
		return opLoad.sized(size)
	case signed:
		return [...]opcode{1: opMovsxB, 2: opMovsxW, 4: opMovsxD}[size].forInt(t)
	}
	return [...]opcode{1: opMovzxB, 2: opMovzxW}[size]
}

// storeOpcode returns the instruction that stores size bytes of a register for type t.
func storeOpcode(t ir.Type, size uint8) opcode {
	switch {
	case !t.InVectorRegister():
		return opStore.sized(size)
	case size == 16:
		return opMovupsStore
	}
	return opMovScalarStore.forFloat(size)
}

// condition is a condition code, numbered as instructions encode it.
type condition = emit.Cond

const (
	ccO  condition = 0x0
	ccB  condition = 0x2
	ccAE condition = 0x3
	ccE  condition = 0x4
	ccNE condition = 0x5
	ccBE condition = 0x6
	ccA  condition = 0x7
	ccS  condition = 0x8
	ccP  condition = 0xa
	ccL  condition = 0xc
	ccGE condition = 0xd
	ccLE condition = 0xe
	ccG  condition = 0xf
	// always makes a jump unconditional.
	always = emit.Always
)
