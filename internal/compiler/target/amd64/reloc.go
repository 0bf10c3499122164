package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/compiler/link"
)

// The kinds of relocation. Both are fields of four bytes.
const (
	// relativeField counts from its own end.
	relativeField link.RelocKind = iota
	// offsetField is the displacement of an address whose base is the start of the image's code.
	offsetField
)

const (
	fieldSize = 4
	int3      = 0xcc
)

// Format tells the linker how to place this target's code.
var Format = link.Format{
	Fields: []link.Field{
		relativeField: {Name: "relative address", Relative: true, Min: math.MinInt32 + 2*fieldSize, Max: math.MaxInt32, Add: addFromEnd},
		offsetField:   {Name: "displacement", Max: math.MaxInt32 - fieldSize, Add: addToField},
	},
	Padding: int3,
}

func addToField(code []byte, _ uint32, value int64) {
	binary.LittleEndian.PutUint32(code, binary.LittleEndian.Uint32(code)+uint32(value))
}

func addFromEnd(code []byte, at uint32, distance int64) { addToField(code, at, distance-fieldSize) }

// refer adds a relative field that points addend bytes into a symbol.
func (b *buffer) refer(to link.Symbol, addend int32) {
	b.Relocate(relativeField, to)
	b.immediate(fieldSize, int64(addend))
}

// constant returns c as an operand.
func (b *buffer) constant(c link.Constant) operand {
	return operand{addressing: addressing{kind: relative, base: noReg, index: noReg}, target: b.Constant(c)}
}
