package arm64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/lower"
)

// buffer encodes instructions.
type buffer struct {
	emit.Buffer
	variant lower.Variant
}

type label = emit.Label

func (b *buffer) word(op opcode) { b.Code = binary.LittleEndian.AppendUint32(b.Code, uint32(op)) }

// Append adds instructions that are already encoded.
func (b *buffer) Append(code string) { b.Code = append(b.Code, code...) }

func (b *buffer) op2(op opcode, d, n reg) { b.word(op.with(d, atD).with(n, atN)) }

func (b *buffer) op3(op opcode, d, n, m reg) { b.op2(op.with(m, atM), d, n) }

// copyReg moves size bytes between two registers of one class, of which neither is sp.
func (b *buffer) copyReg(size uint8, to, from reg) {
	switch {
	case !isVector(to):
		b.op3(opOrr.sized(size), to, zr, from)
	case size <= wordSize:
		b.op2(opFmov|double, to, from)
	default:
		b.op3(opCopyVector, to, from, from)
	}
}

// loadNumber makes any value in an integer register.
func (b *buffer) loadNumber(r reg, value uint64) { b.follow(recipeFor(value), r) }

func (b *buffer) follow(steps recipe, r reg) {
	for _, op := range steps.steps[:steps.count] {
		b.word(op.with(r, atD))
	}
}

// addNumber adds any number. Either register may be sp, and it may change x16 unless that is n.
func (b *buffer) addNumber(size uint8, d, n reg, c int64) {
	add := opAdd.sized(size)
	if op, ok := add.withNumber(c); ok {
		b.op2(op, d, n)
	} else if high, low, ok := inTwoParts(c); ok {
		b.op2(add.withSmallNumber(high), d, n)
		b.op2(add.withSmallNumber(low), d, d)
	} else {
		b.loadNumber(x16, uint64(c))
		b.op3(add|uxtx.by(0), d, n, x16)
	}
}

// compareNumber compares with any number, and may change x16.
func (b *buffer) compareNumber(size uint8, r reg, c int64) {
	if op, ok := opSubs.sized(size).withNumber(c); ok {
		b.op2(op, zr, r)
		return
	}
	b.loadNumber(x16, uint64(c)&(1<<(8*size)-1))
	b.op3(opSubs.sized(size), zr, r, x16)
}

// loadFloat makes a scalar in a vector register, and may change x16.
func (b *buffer) loadFloat(size uint8, r reg, float uint64) {
	imm, isImmediate := floatImmediate(size, float)
	inEachLane, repeatable := vectorImmediate(float | float<<(8*size))
	switch steps := recipeFor(float); {
	case isImmediate:
		b.op2(opFmovImm.forFloat(size)|opcode(imm)<<13, r, 0)
	case repeatable:
		b.op2(inEachLane, r, 0)
	case steps.count == 1:
		b.follow(steps, x16)
		b.op2(opFmovFromInt.forFloat(size).sized(size), r, x16)
	default:
		b.loadPooled(r, pooledScalar(size, float))
	}
}

// guard follows a jump that is taken if cc holds. A processor that mispredicts the jump finds r zero, since it does
// not predict a selection: see docs/internals/architecture.md.
func (b *buffer) guard(cc condition, size uint8, r reg) { b.op3(opCsel.sized(size).when(cc), r, zr, r) }

// partFromAccess precedes next. Early Cortex-A53s can get a 64-bit multiply-accumulate wrong if it comes straight
// after a load or a store (Arm's erratum 835769).
func (b *buffer) partFromAccess(next opcode) {
	const accumulateMask, accessMask, accessClass = 0xff000000, 0x0a000000, 0x08000000
	if next&accumulateMask != opMadd|wide || reg(next>>atA&31) == zr {
		return
	}
	if wordAt(b.Code[len(b.Code)-instSize:])&accessMask == accessClass {
		b.word(opNop)
	}
}
