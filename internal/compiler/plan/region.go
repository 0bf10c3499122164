package plan

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// choosePrimary takes whichever of the heap and the first memory the reachable code accesses in more
// places. A memory with 64-bit addresses does not qualify, since those of the primary region have 32.
func (b *builder) choosePrimary(hasHeap bool) {
	var memory, objects uint64
	for _, s := range b.bodies {
		memory += uint64(s.MemoryAccesses)
		objects += uint64(s.ObjectAccesses)
	}
	b.usesObjects = objects > 0
	switch {
	case len(b.Memories) > 0 && !b.Memories[0].Is64 && memory >= objects:
		b.Primary = ir.MemoryRegion(0)
	case hasHeap:
		b.Primary = ir.Heap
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

// LeastBytes returns the size that a memory is sure to have.
func (p *Plan) LeastBytes(i wasm.MemoryIndex) uint64 {
	return p.Memories[i].Bytes(p.Module.LeastPages(i))
}

// PrimarySlot returns the slot with the address of the primary region, or image.NoSlot.
func (p *Plan) PrimarySlot() abi.ContextOffset { return p.BaseSlot(p.Primary) }
