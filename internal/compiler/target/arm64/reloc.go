package arm64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/image"
)

// The kinds of relocation.
const (
	// branchField is a "b" or a "bl".
	branchField link.RelocKind = iota
	// addressField is an "adrp" and an "add". Their addend is the address that they would make at address zero.
	addressField
	// loadField is an "adrp" and a load, of a constant that is aligned to its size.
	loadField
)

const (
	branchReach = 2 << alwaysBits
	adrReach    = 1 << 20
)

// Format tells the linker how to place this target's code.
var Format = link.Format{
	Fields: []link.Field{
		branchField:  {Name: "call", Relative: true, Min: -branchReach, Max: branchReach - instSize, Add: addToBranch},
		addressField: {Name: "address", Max: math.MaxInt32, Add: addToAddress},
		loadField:    {Name: "load", Max: math.MaxInt32, Add: addToLoad},
	},
	Padding: 0, // udf
	Veneer:  &link.Veneer{For: branchField, Bytes: aarch64.Veneer, Kind: addressField},
	// The other half has room for a veneer for each of five million targets.
	MaxFunc: branchReach / 2,
}

func addToBranch(code []byte, _ uint32, distance int64) {
	putWord(code, wordAt(code)|opcode(distance/instSize)&(1<<alwaysBits-1))
}

// The 21 bits of opAdr count bytes, and those of opAdrp pages. The lowest two are apart from the others.
const adrBits opcode = 3<<29 | (1<<19-1)<<5

func (op opcode) counting(n int64) opcode {
	return op&^adrBits | (opcode(n&3)<<29|opcode(n>>2)<<5&(1<<24-1))&adrBits
}

func (op opcode) count() int64 { return int64(op>>29&3 | op&(1<<24-1)>>5<<2) }

// setPage points the opAdrp at the start of code to a symbol's page, and returns the symbol's place in that.
func setPage(code []byte, at uint32, offset int64) (rest int64) {
	from, to := image.CodeAddress+int64(at), image.CodeAddress+offset
	putWord(code, wordAt(code).counting(to>>immBits-from>>immBits))
	return to & immMask
}

func addToAddress(code []byte, at uint32, offset int64) {
	add := wordAt(code[instSize:])
	addend := wordAt(code).count()<<immBits | int64(add>>10&immMask)
	putWord(code[instSize:], add&^(immMask<<10)|opcode(setPage(code, at, offset+addend))<<10)
}

func addToLoad(code []byte, at uint32, offset int64) {
	load := wordAt(code[instSize:])
	putWord(code[instSize:], load|access(load).at(setPage(code, at, offset)))
}

// loadAddress gives r the address that is addend bytes into a symbol.
func (b *buffer) loadAddress(r reg, to link.Symbol, addend uint32) {
	b.Relocate(addressField, to)
	b.Code = append(b.Code, make([]byte, 2*instSize)...)
	putAddress(b.Code[len(b.Code)-2*instSize:], r, addend)
}

func putAddress(code []byte, r reg, addend uint32) {
	putWord(code, opAdrp.counting(int64(addend>>immBits)).with(r, atD))
	putWord(code[instSize:], (opAdd|wide).withSmallNumber(int64(addend&immMask)).with(r, atD).with(r, atN))
}

// loadPooled loads a constant from the image's read-only data, and changes x16.
func (b *buffer) loadPooled(r reg, c link.Constant) {
	b.Relocate(loadField, b.Constant(c))
	b.op2(opAdrp, x16, 0)
	b.access(loadOf(isVector(r), c.Size), r, x16, 0)
}

func pooledScalar(size uint8, value uint64) link.Constant {
	c := link.Constant{Size: size}
	binary.LittleEndian.PutUint64(c.Bytes[:], value)
	return c
}
