package link

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
)

// Code is a function or a stub, not yet placed.
type Code struct {
	Bytes []byte
	// Aligned is set if it is to start at a multiple of image.CodeAlign.
	Aligned bool
	Relocs  []Reloc
	// Constants and Data are read-only data that only Relocs point to. The linker may share constants.
	Constants []Constant
	Data      []byte
	// Safepoints count from the start of Bytes.
	Safepoints []frametable.Safepoint
}

// Constant is a number or a vector in memory, best aligned to its size.
type Constant struct {
	Bytes ir.Vector
	Size  uint8
}

// Footprint returns the bytes that the lists of c take.
func (c *Code) Footprint() int {
	bytes := len(c.Bytes) + len(c.Data) + 16*len(c.Relocs) + 17*len(c.Constants)
	for i := range c.Safepoints {
		bytes += 48 + 6*len(c.Safepoints[i].Roots)
	}
	return bytes
}
