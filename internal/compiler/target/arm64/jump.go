package arm64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/link"
)

// Besides the flags, a jump can test a register, or one bit of it. Its condition then holds the register too.
const (
	onRegister = 2 * emit.JumpClass
	onBit      = 3 * emit.JumpClass

	testedRegAt = 1
	// testedBitAt is the place of the bit's number, or for a register, of whether it has 64 bits.
	testedBitAt = 6
)

// isZero and bitIsZero return conditions that still lack their register, which of gives them.
func isZero(size uint8) condition { return onRegister | condition(size/wordSize)<<testedBitAt }

func bitIsZero(bit int64) condition { return onBit | condition(bit)<<testedBitAt }

func of(cc condition, r reg) condition { return cc | condition(r)<<testedRegAt }

// The bits in which each kind of jump counts instructions.
const alwaysBits, conditionalBits, onBitBits = 26, 19, 14

// A long conditional jump is the opposite one, over an unconditional one. Format.MaxFunc is within the reach of that.
var encoding = emit.Encoding{
	Jumps: [4]emit.JumpSize{
		0:                           {Short: instSize, Long: 2 * instSize, Min: -2<<conditionalBits - instSize, Max: 2<<conditionalBits - 2*instSize},
		always / emit.JumpClass:     {Short: instSize, Long: instSize},
		onRegister / emit.JumpClass: {Short: instSize, Long: 2 * instSize, Min: -2<<conditionalBits - instSize, Max: 2<<conditionalBits - 2*instSize},
		onBit / emit.JumpClass:      {Short: instSize, Long: 2 * instSize, Min: -2<<onBitBits - instSize, Max: 2<<onBitBits - 2*instSize},
	},
	WriteJumps: writeJumps,
	Tables:     emit.TableFormat{Unit: instSize, Reach: adrReach - 16*instSize, DefaultFirst: true},
}

func writeJumps(code []byte, jumps []emit.Jump) {
	for _, j := range jumps {
		gap, cc := code[j.At:], j.Cond
		if j.Size > instSize {
			putWord(gap, jumpBy(cc.Negated(), 2*instSize))
			gap, cc = gap[instSize:], always
		}
		putWord(gap, jumpBy(cc, j.Distance+instSize))
	}
}

func wordAt(code []byte) opcode { return opcode(binary.LittleEndian.Uint32(code)) }

func putWord(code []byte, op opcode) { binary.LittleEndian.PutUint32(code, uint32(op)) }

// jumpBy returns a jump that goes so many bytes from its own start.
func jumpBy(cc condition, distance int32) opcode {
	count := func(width int) opcode { return opcode(distance/instSize) & (1<<width - 1) }
	tested, bit := opcode(cc>>testedRegAt&31)|ifNotZero*opcode(cc&1), opcode(cc>>testedBitAt&63)
	switch cc &^ (emit.JumpClass - 1) {
	case always:
		return opB | count(alwaysBits)
	case onRegister:
		return opCbz | wide*bit | count(conditionalBits)<<5 | tested
	case onBit:
		return opTbz | wide*(bit>>5) | bit&31<<19 | count(onBitBits)<<5 | tested
	}
	return opBcond | count(conditionalBits)<<5 | opcode(cc)
}

// Call encodes a call to something that the linker places.
func (b *buffer) Call(to link.Symbol) {
	b.Relocate(branchField, to)
	b.word(opBl)
}

// TailCall encodes a jump to something that the linker places.
func (b *buffer) TailCall(to link.Symbol) {
	b.Relocate(branchField, to)
	b.word(opB)
}

// Return encodes a return.
func (b *buffer) Return() { b.Append(aarch64.Return) }

// Trap encodes the instruction that raises t.
func (b *buffer) Trap(t abi.Trap) { b.word(opcode(aarch64.TrapInstruction(t))) }
