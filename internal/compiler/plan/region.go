package plan

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
)

// choosePrimary takes the heap if the module may have objects, and otherwise the first memory if it has
// 32-bit addresses.
func (b *builder) choosePrimary(hasObjects bool) {
	switch {
	case hasObjects:
		b.Primary = ir.Heap
	case len(b.Memories) > 0 && !b.Memories[0].Is64:
		b.Primary = ir.MemoryRegion(0)
	default:
		b.Primary = ir.NoRegion
	}
}

// BaseSlot returns the slot with the address of a region, or image.NoSlot.
func (p *Plan) BaseSlot(r ir.Region) abi.ContextOffset {
	if i, ok := r.Memory(); ok {
		return p.Memories[i].BaseSlot
	}
	if r == ir.Heap {
		return p.HeapSlot
	}
	return image.NoSlot
}

// PrimarySlot returns the slot with the address of the primary region, or image.NoSlot.
func (p *Plan) PrimarySlot() abi.ContextOffset { return p.BaseSlot(p.Primary) }
