package amd64

// laneSize is the number of bytes in a lane of a vector.
type laneSize uint8

func (l laneSize) bits() uint8 { return 8 * uint8(l) }

// byLane is a family of instructions, indexed by laneSize.
type byLane [9]opcode

// The kinds of instruction that access one lane in memory, and half a vector.
const (
	lane3A = vex3A | unaligned
	half38 = vex38 | unaligned
)

var (
	opPadd       = byLane{1: 0xfc | vex66 | commutes, 2: 0xfd | vex66 | commutes, 4: 0xfe | vex66 | commutes, 8: 0xd4 | vex66 | commutes}
	opPsub       = byLane{1: 0xf8 | vex66, 2: 0xf9 | vex66, 4: 0xfa | vex66, 8: 0xfb | vex66}
	opPcmpeq     = byLane{1: 0x74 | vex66 | commutes, 2: 0x75 | vex66 | commutes, 4: opPcmpeqd, 8: 0x29 | vex38 | commutes}
	opPcmpgt     = byLane{1: 0x64 | vex66, 2: 0x65 | vex66, 4: 0x66 | vex66, 8: 0x37 | vex38}
	opPmins      = byLane{1: 0x38 | vex38 | commutes, 2: 0xea | vex66 | commutes, 4: 0x39 | vex38 | commutes}
	opPmaxs      = byLane{1: 0x3c | vex38 | commutes, 2: 0xee | vex66 | commutes, 4: 0x3d | vex38 | commutes}
	opPminu      = byLane{1: 0xda | vex66 | commutes, 2: 0x3a | vex38 | commutes, 4: 0x3b | vex38 | commutes}
	opPmaxu      = byLane{1: 0xde | vex66 | commutes, 2: 0x3e | vex38 | commutes, 4: 0x3f | vex38 | commutes}
	opPunpckl    = byLane{1: 0x60 | vex66, 2: 0x61 | vex66, 4: 0x62 | vex66, 8: 0x6c | vex66}
	opPunpckh    = byLane{1: 0x68 | vex66, 2: 0x69 | vex66, 4: 0x6a | vex66, 8: 0x6d | vex66}
	opPbroadcast = byLane{1: opPbroadcastb, 2: 0x79 | vex38, 4: 0x58 | vex38, 8: opMovddup}
	opPextr      = byLane{1: 0x14 | lane3A, 2: 0x15 | lane3A, 4: 0x16 | lane3A, 8: 0x16 | lane3A | wide}
	opPinsr      = byLane{1: 0x20 | lane3A, 2: 0xc4 | vex66 | withImm8 | unaligned, 4: 0x22 | lane3A, 8: 0x22 | lane3A | wide}
	opBlendv     = byLane{1: 0x4c | vex3A, 2: 0x4c | vex3A, 4: 0x4a | vex3A, 8: 0x4b | vex3A}
	// The blends of x86-64-v2, whose mask is in xmm0.
	opBlendvXMM0 = byLane{1: 0x10 | vex38, 2: 0x10 | vex38, 4: 0x14 | vex38, 8: 0x15 | vex38}

	// These double the size of the lanes in the low half.
	opPmovsx = byLane{1: 0x20 | half38, 2: 0x23 | half38, 4: 0x25 | half38}
	opPmovzx = byLane{1: 0x30 | half38, 2: 0x33 | half38, 4: 0x35 | half38}
)

// shiftKind is a direction of shift, numbered as the opcode extension of its immediate form.
type shiftKind uint8

const (
	shiftRight  shiftKind = 2
	shiftSigned shiftKind = 4
	shiftLeft   shiftKind = 6
)

// byImm returns the shift of lanes of 2, 4 or 8 bytes by an immediate.
func (k shiftKind) byImm(l laneSize) opcode {
	return 0x71 + opcode(l/4) | vex66 | withImm8 | opcode(k)*digit
}

// byCount returns the shift of such lanes by the low half of a vector.
func (k shiftKind) byCount(l laneSize) opcode { return 0xc1 + opcode(k)<<3 + opcode(l/4) | vex66 }

// Packed integer instructions.
const (
	opPand      = 0xdb | vex66 | commutes
	opPandn     = 0xdf | vex66
	opPor       = 0xeb | vex66 | commutes
	opPxor      = 0xef | vex66 | commutes
	opPtest     = 0x17 | vex38
	opPmovmskb  = 0xd7 | vex66
	opPaddusb   = 0xdc | vex66 | commutes
	opPmullw    = 0xd5 | vex66 | commutes
	opPmulhw    = 0xe5 | vex66 | commutes
	opPmulhuw   = 0xe4 | vex66 | commutes
	opPmulhrsw  = 0x0b | vex38 | commutes
	opPmuldq    = 0x28 | vex38 | commutes
	opPmuludq   = 0xf4 | vex66 | commutes
	opPmaddwd   = 0xf5 | vex66 | commutes
	opPmaddubsw = 0x04 | vex38
	opPacksswb  = 0x63 | vex66
)

// Instructions that move lanes.
const (
	opPshufb      = 0x00 | vex38
	opPshufd      = 0x70 | vex66 | withImm8
	opPshufhw     = 0x70 | vexF3 | withImm8
	opPshuflw     = 0x70 | vexF2 | withImm8
	opShufps      = 0xc6 | vexNone | withImm8
	opPalignr     = 0x0f | vex3A
	opPblendw     = 0x0e | vex3A
	opPblendd     = 0x02 | vex3A
	opBlendps     = 0x0c | vex3A
	opInsertps    = 0x21 | lane3A
	opPsrldq      = 0x73 | vex66 | withImm8 | 3*digit
	opPslldq      = 0x73 | vex66 | withImm8 | 7*digit
	opMovq        = 0x7e | vexF3 | unaligned
	opMovddup     = 0x12 | vexF2 | unaligned
	opMovlps      = 0x12 | vexNone | unaligned // only from memory
	opMovhps      = 0x16 | vexNone | unaligned // from memory, or as movlhps from a register
	opMovhpsStore = 0x17 | vexNone | unaligned
)

// Packed floating-point instructions. Those without a prefix, and the scalar ones, take forPacked.
const (
	opMovmsk    opcode = 0x50
	opRoundps          = 0x08 | vex3A
	opRoundpd          = 0x09 | vex3A
	opCvtdq2ps         = 0x5b | vexNone
	opCvttps2dq        = 0x5b | vexF3
	opCvtps2pd         = opFResize | vexNone | unaligned
	opCvtdq2pd         = 0xe6 | vexF3 | unaligned
	opCvttpd2dq        = 0xe6 | vex66
)

// forPacked returns an instruction for a vector of floats of the given size.
func (op opcode) forPacked(l laneSize) opcode {
	if l == 4 {
		return op | vexNone
	}
	return op | vex66
}

// The immediates of opFCompare. Only floatNe and floatUnordered hold for a NaN. The last two need a VEX prefix.
const (
	floatEq        = 0x0
	floatLt        = 0x1
	floatLe        = 0x2
	floatUnordered = 0x3
	floatNe        = 0x4
	floatOrdered   = 0x7
	floatGe        = 0xd
	floatGt        = 0xe
)
