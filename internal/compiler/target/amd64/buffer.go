package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// buffer collects the machine code of one function or stub.
//
// Jumps to labels take no room in code: they wait in a list until finish knows how far each goes.
// So a place in the code is a mark, which also counts the jumps before it, and has an offset only
// once the jumps have their sizes.
type buffer struct {
	code   []byte
	jumps  []jump
	labels []mark
	refs   []pendingRef
	// growth has, by a count of jumps, the bytes that so many take.
	growth []uint32

	constants []link.Constant
	// lastBound is where a label was bound last.
	lastBound mark
}

type mark struct{ bytes, jumps uint32 }

type label int32

type jump struct {
	at     uint32
	target label
	cc     condition
	size   uint8
}

type pendingRef struct {
	at     mark
	target link.Symbol
	kind   link.RelocKind
}

const shortJump = 2

func (b *buffer) reset() {
	b.code, b.jumps, b.labels = b.code[:0], b.jumps[:0], b.labels[:0]
	b.refs, b.constants = b.refs[:0], b.constants[:0]
}

func (b *buffer) here() mark { return mark{uint32(len(b.code)), uint32(len(b.jumps))} }

func (b *buffer) newLabel() label {
	b.labels = append(b.labels, mark{})
	return label(len(b.labels) - 1)
}

func (b *buffer) bind(l label) { b.labels[l], b.lastBound = b.here(), b.here() }

// labelHere returns a label for a jump back to this place.
func (b *buffer) labelHere() label {
	l := b.newLabel()
	b.bind(l)
	return l
}

func (b *buffer) jump(cc condition, target label) {
	b.jumps = append(b.jumps, jump{uint32(len(b.code)), target, cc, shortJump})
}

// jumpAhead jumps to a new label, which the caller binds.
func (b *buffer) jumpAhead(cc condition) label {
	l := b.newLabel()
	b.jump(cc, l)
	return l
}

// refer adds a four-byte field that points addend bytes into t.
func (b *buffer) refer(t link.Symbol, addend int32) {
	kind := relativeField
	if t.Kind() == link.Table {
		kind = offsetField
	}
	b.refs = append(b.refs, pendingRef{b.here(), t, kind})
	b.immediate(4, int64(addend))
}

// constant returns c as an operand.
func (b *buffer) constant(c link.Constant) operand {
	// The linker finds the repeats that are farther apart.
	const window = 16
	first := max(len(b.constants)-window, 0)
	i := slices.Index(b.constants[first:], c)
	if i < 0 {
		i = len(b.constants) - first
		b.constants = append(b.constants, c)
	}
	return operand{kind: relative, base: noReg, index: noReg, target: link.OwnConstant.Symbol(uint32(first + i))}
}

func (b *buffer) offset(m mark) uint32 { return m.bytes + b.growth[m.jumps] }

func (b *buffer) reach(i int) int64 {
	j := &b.jumps[i]
	return int64(b.offset(b.labels[j.target])) - int64(b.offset(mark{j.at, uint32(i + 1)}))
}

// maxRelaxations bounds the rounds of relax. Each jump that grows can push another out of reach,
// so a contrived chain would take a round a jump; after these, a margin makes sure of an end.
const maxRelaxations = 12

// relax starts with every jump short, and lengthens those that cannot reach until all can.
func (b *buffer) relax() {
	b.growth = scratch.Resized(b.growth, len(b.jumps)+1)
	b.growth[0] = 0
	for round, grew := 0, true; grew; round++ {
		for i, j := range b.jumps {
			b.growth[i+1] = b.growth[i] + uint32(j.size)
		}
		grew = false
		for i := range b.jumps {
			j, reach := &b.jumps[i], b.reach(i)
			if round == maxRelaxations {
				reach *= 3 // as if all between were short jumps about to grow
			}
			if j.size == shortJump && !fitsInt8(reach) {
				j.size, grew = 6, true
				if j.cc == always {
					j.size = 5
				}
			}
		}
	}
}

// finish sizes the jumps, and returns the code in memory of its own.
func (b *buffer) finish() link.Code {
	b.relax()
	out, done := make([]byte, 0, b.offset(b.here())), uint32(0)
	for i, j := range b.jumps {
		out, done = append(out, b.code[done:j.at]...), j.at
		switch reach := b.reach(i); {
		case j.size == shortJump && j.cc == always:
			out = append(out, 0xeb, byte(reach))
		case j.size == shortJump:
			out = append(out, 0x70|byte(j.cc), byte(reach))
		case j.cc == always:
			out = binary.LittleEndian.AppendUint32(append(out, 0xe9), uint32(reach))
		default:
			out = binary.LittleEndian.AppendUint32(append(out, 0x0f, 0x80|byte(j.cc)), uint32(reach))
		}
	}
	code := link.Code{Bytes: append(out, b.code[done:]...), Relocs: make([]link.Reloc, len(b.refs))}
	for i, r := range b.refs {
		code.Relocs[i] = link.Reloc{To: r.target, At: b.offset(r.at), Kind: r.kind}
	}
	code.Constants = append(code.Constants, b.constants...)
	return code
}
