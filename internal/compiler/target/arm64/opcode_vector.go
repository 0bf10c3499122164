package arm64

// The instructions of NEON, all of ARMv8.0. Those here work on 16 lanes of a byte, or on four floats. Those
// that widen or narrow work on the lower half of the narrow vector, and take the size of its lanes.

const (
	// wholeVector tells 16 bytes from 8. In an instruction that widens or narrows, it is upperHalf.
	wholeVector, upperHalf opcode = 1 << 30, 1 << 30
	// unsignedLanes makes an instruction whose name starts with "s" the one that starts with "u".
	unsignedLanes opcode = 1 << 29
)

// Integers.
const (
	vAdd      opcode = 0x4e208400
	vSub      opcode = 0x6e208400
	vMul      opcode = 0x4e209c00
	vMla      opcode = 0x4e209400
	vMls      opcode = 0x6e209400
	vSqadd    opcode = 0x4e200c00
	vSqsub    opcode = 0x4e202c00
	vSqrdmulh opcode = 0x6e20b400
	vUrhadd   opcode = 0x6e201400
	vSmax     opcode = 0x4e206400
	vSmin     opcode = 0x4e206c00
	vAbs      opcode = 0x4e20b800
	vNeg      opcode = 0x6e20b800
	vCnt      opcode = 0x4e205800

	vAddp  opcode = 0x4e20bc00
	vUmaxp opcode = 0x6e20a400
	vAddv  opcode = 0x4e31b800
	vUminv opcode = 0x6e31a800
)

// Shifts. All but the first need leftBy or rightBy.
const (
	vSshl opcode = 0x4e204400
	vShl  opcode = 0x4f005400
	vSshr opcode = 0x4f000400
	vSsra opcode = 0x4f001400

	vSshll   opcode = 0x0f00a400
	vSqshrn  opcode = 0x0f009400
	vSqshrun opcode = 0x2f008400
)

// Widening and narrowing.
const (
	vSaddl  opcode = 0x0e200000
	vSaddw  opcode = 0x0e201000
	vSsubl  opcode = 0x0e202000
	vSsubw  opcode = 0x0e203000
	vSmull  opcode = 0x0e20c000
	vSmlal  opcode = 0x0e208000
	vSmlsl  opcode = 0x0e20a000
	vSaddlp opcode = 0x4e202800
	vSadalp opcode = 0x4e206800

	vXtn    opcode = 0x0e212800
	vSqxtn  opcode = 0x0e214800
	vSqxtun opcode = 0x2e212800
)

// Logic, which has no lanes.
const (
	vAnd opcode = 0x4e201c00
	vBic opcode = 0x4e601c00
	vOrr opcode = 0x4ea01c00
	vOrn opcode = 0x4ee01c00
	vEor opcode = 0x6e201c00
	vNot opcode = 0x6e205800
	vBsl opcode = 0x6e601c00
	vBit opcode = 0x6ea01c00
	vBif opcode = 0x6ee01c00
)

// Comparisons.
const (
	vCmeq  opcode = 0x6e208c00
	vCmtst opcode = 0x4e208c00
	vCmgt  opcode = 0x4e203400
	vCmge  opcode = 0x4e203c00
	vCmhi  opcode = 0x6e203400
	vCmhs  opcode = 0x6e203c00
	vFcmeq opcode = 0x4e20e400
	vFcmge opcode = 0x6e20e400
	vFcmgt opcode = 0x6ea0e400

	vCmeqZero  opcode = 0x4e209800
	vCmgtZero  opcode = 0x4e208800
	vCmgeZero  opcode = 0x6e208800
	vCmltZero  opcode = 0x4e20a800
	vCmleZero  opcode = 0x6e209800
	vFcmeqZero opcode = 0x4ea0d800
	vFcmgtZero opcode = 0x4ea0c800
	vFcmgeZero opcode = 0x6ea0c800
	vFcmltZero opcode = 0x4ea0e800
	vFcmleZero opcode = 0x6ea0d800
)

// Floats.
const (
	vFadd  opcode = 0x4e20d400
	vFsub  opcode = 0x4ea0d400
	vFmul  opcode = 0x6e20dc00
	vFdiv  opcode = 0x6e20fc00
	vFmax  opcode = 0x4e20f400
	vFmin  opcode = 0x4ea0f400
	vFabs  opcode = 0x4ea0f800
	vFneg  opcode = 0x6ea0f800
	vFsqrt opcode = 0x6ea1f800

	vFrintn opcode = 0x4e218800
	vFrintm opcode = 0x4e219800
	vFrintp opcode = 0x4ea18800
	vFrintz opcode = 0x4ea19800
	// toInteger makes those four fcvtns and so on.
	toInteger opcode = 1 << 13

	vScvtf opcode = 0x4e21d800
	vFcvtn opcode = 0x0e616800 // from doubles
	vFcvtl opcode = 0x0e617800 // to doubles
)

// Multiplications by one lane, which need byLane.
const (
	vMulByLane  opcode = 0x4f808000
	vMlaByLane  opcode = 0x6f800000
	vMlsByLane  opcode = 0x6f804000
	vFmulByLane opcode = 0x4f809000
)

// Moves of one lane, which need atLane.
const (
	vDup        opcode = 0x4e000400
	vDupScalar  opcode = 0x5e000400
	vDupInteger opcode = 0x4e000c00
	vIns        opcode = 0x6e000400
	vInsInteger opcode = 0x4e001c00
	vSmov       opcode = 0x0e002c00
	vUmov       opcode = 0x0e003c00 // with wholeVector for 64 bits
)

// Permutations.
const (
	vUzp1 opcode = 0x4e001800
	vTrn1 opcode = 0x4e002800
	vZip1 opcode = 0x4e003800
	// secondPart makes those uzp2, trn2 and zip2.
	secondPart opcode = 1 << 14

	vRev16 opcode = 0x4e201800
	vRev32 opcode = 0x6e200800
	vRev64 opcode = 0x4e200800
	vExt   opcode = 0x6e000000

	vTbl     opcode = 0x4e000000
	vTblPair opcode = 0x4e002000
	vTbx     opcode = 0x4e001000
)

// Accesses of one lane, which add nothing to their base. The first two need accessingLane.
const (
	vLd1  opcode = 0x0d400000
	vSt1  opcode = 0x0d000000
	vLd1r opcode = 0x4d40c000
)

// laneSize is the number of bytes in a lane.
type laneSize uint8

func (l laneSize) bits() int64 { return 8 * int64(l) }

func (l laneSize) log2() opcode { return opcode(log2(uint8(l))) }

// on returns an instruction for lanes of integers, or of floats, of size l.
func (op opcode) on(l laneSize) opcode { return op | l.log2()<<22 }

func (op opcode) onFloats(l laneSize) opcode { return op.forFloat(uint8(l)) }

// leftBy completes a shift by less than the bits of a lane, and rightBy one by at least one and at most that.
func (op opcode) leftBy(l laneSize, count int64) opcode { return op | opcode(l.bits()+count)<<16 }

func (op opcode) rightBy(l laneSize, count int64) opcode { return op | opcode(2*l.bits()-count)<<16 }

// atLane names the lane that a move reads. For an insertion it names the one that is written, and fromLane the other.
func (op opcode) atLane(l laneSize, index uint8) opcode {
	return op | opcode(2*index+1)*opcode(l)<<16
}

func (op opcode) fromLane(l laneSize, index uint8) opcode { return op | opcode(index)*opcode(l)<<11 }

// byLane names the lane of the second factor, which has four or eight bytes.
func (op opcode) byLane(l laneSize, index uint8) opcode {
	word := opcode(index) * opcode(l/4)
	return op.onFloats(l) | word>>1<<11 | word&1<<21
}

func (op opcode) accessingLane(l laneSize, index uint8) opcode {
	at := opcode(index) * opcode(l)
	if l == 8 {
		at, l = at|1, 4
	}
	return op | l.log2()<<14 | at>>3<<30 | at&7<<10
}
