package plan

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// An access reaches from its address to the end of its last byte. Explicit code checks it by one comparison if the
// context has a bound for just that reach, and otherwise adds the difference to the address first.
//
// Every memory has the first bound. The first memory has those that are the most use, until they would take more
// bytes than they save. The near ones have short offsets.
var (
	nearReaches = [...]uint32{1, 4, 8, 12, 16, 2, 20, 24, 28, 32}
	farReaches  = [...]uint32{36, 40, 44, 48, 52, 56, 60, 64, 68, 72, 76, 80, 84, 88, 92, 96, 100, 104, 108, 112, 116, 120, 124, 128}
)

// accessesPerBound is how many places must access memory for each bound after the first.
const accessesPerBound = 8

func (b *builder) layOutBounds(reaches []uint32) {
	if !b.Explicit {
		return
	}
	var accesses int
	for _, s := range b.bodies {
		accesses += int(s.MemoryAccesses)
	}
	for i := range b.Memories {
		m := &b.Memories[i]
		for _, reach := range reaches {
			if len(m.Bounds) == 0 || i == 0 && !m.Is64 && len(m.Bounds)*accessesPerBound <= accesses {
				m.Bounds = append(m.Bounds, image.Bound{Reach: reach, Slot: b.NewSlot(8)})
			}
		}
	}
}

// Bound returns the slot that an address plus more must be below, if reach bytes are to exist there.
func (p *Plan) Bound(memory wasm.MemoryIndex, reach uint32) (slot abi.ContextOffset, more int64) {
	bounds := p.Memories[memory].Bounds
	for _, b := range bounds {
		if b.Reach == reach {
			return b.Slot, 0
		}
	}
	return bounds[0].Slot, int64(reach - bounds[0].Reach)
}

// layOutMask gives the memory that may become the primary region the slot that guards its addresses.
func (b *builder) layOutMask() {
	if len(b.Memories) > 0 && !b.Memories[0].Is64 {
		b.Memories[0].MaskSlot = b.NewSlot(4)
	}
}
