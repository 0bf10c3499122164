package link

import (
	"fmt"

	"github.com/pithwasm/pith/internal/limit"
)

// Reloc is a field in Code.Bytes that depends on where something else goes. Until it is patched, the
// field holds an addend.
type Reloc struct {
	To   Symbol
	At   uint32
	Kind RelocKind
}

// RelocKind is an index into the Fields of a target's Format.
type RelocKind uint8

// Format is all that the linker knows of a target.
type Format struct {
	Fields []Field
	// Padding fills the gaps between pieces of code. It traps if it is run.
	Padding byte
	// Veneer is nil if every field reaches all of an image.
	Veneer *Veneer
	// MaxFunc is the most bytes that a function may have, for its own jumps to reach across it and its calls
	// to reach veneers after it. Zero is no limit.
	MaxFunc int
}

// Field describes one kind of relocation.
type Field struct {
	Name string
	// Relative is set if its value is the distance from the field to the symbol. Otherwise that is the
	// symbol's offset in the image's code.
	Relative bool
	// Min and Max are the values that it can hold, with room for any addend.
	Min, Max int64
	// Add adds such a value to the field at the start of code, which is at the given offset in the image's.
	Add func(code []byte, at uint32, value int64)
}

func (f *Field) holds(value int64) bool { return f.Min <= value && value <= f.Max }

// Patch completes r in code that starts at offset start, given the offset of its symbol.
func (f *Format) Patch(r Reloc, code []byte, start, to uint32) error {
	field, value := &f.Fields[r.Kind], int64(to)
	if field.Relative {
		value -= int64(start) + int64(r.At)
	}
	if !field.holds(value) {
		return fmt.Errorf("%w: the module's machine code is too large for its target: a %s at offset %#x cannot reach %#x", limit.Err, field.Name, start+r.At, to)
	}
	field.Add(code[r.At:], start+r.At, value)
	return nil
}
