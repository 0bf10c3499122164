package plan

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Struct is the layout of a struct type: see abi.StructLayout.
type Struct struct {
	Offsets []uint32
	Size    uint32
	// Children has a bit for each of the first 64 words that refers to a struct of the same type, if
	// this looks like the node of a tree and is worth prefetching.
	Children uint64
}

// TypeSlot returns the slot that holds a type's abi.TypeID. If functions can ask for any, all exist
// from the start; otherwise the linker's calls make them.
func (p *Plan) TypeSlot(t wasm.TypeIndex) abi.ContextOffset {
	slot := &p.typeSlots[p.Module.CanonicalType(t)]
	if *slot == image.NoSlot {
		*slot = p.NewSlot(4)
	}
	return *slot
}

// Depth returns the number of supertypes above t, which is its place in the display of any subtype.
func (p *Plan) Depth(t wasm.TypeIndex) (depth int64) {
	for sub := &p.Module.Types[t]; sub.HasSuper; sub = &p.Module.Types[sub.Super] {
		depth++
	}
	return depth
}

// layOutTypes gives the context what tags, casts and objects need.
func (b *builder) layOutTypes() {
	m := b.Module
	for _, t := range m.Tags {
		b.Tags = append(b.Tags, image.Tag{Type: t, Slot: b.NewSlot(4)})
	}
	b.typeSlots = make([]abi.ContextOffset, len(m.Types))
	var ops wasm.OpSet
	features := m.Features
	for _, s := range b.bodies {
		ops.Add(&s.Ops)
		features |= s.Features
	}
	b.Switches, b.HeapIsPrimary = features&wasm.FeatureStackSwitching != 0, features&wasm.FeatureGC != 0
	if b.Switches || b.HeapIsPrimary {
		b.HeapSlot = b.NewSlot(8)
	}
	if features&wasm.FeatureGC == 0 && !ops.Has(wasm.OpReturnCallIndirect) {
		return
	}
	if features&wasm.FeatureGC != 0 {
		b.TypesSlot = b.NewSlot(8)
	}
	b.Structs = make([]Struct, len(m.Types))
	for i := range m.Types {
		if b.TypeSlot(wasm.TypeIndex(i)); m.Types[i].Form == wasm.FormStruct {
			b.Structs[i].Offsets, b.Structs[i].Size = abi.StructLayout(m.Types[i].Fields, m.Types)
			if !b.Small {
				b.Structs[i].Children = children(m, wasm.TypeIndex(i), b.Structs[i].Offsets)
			}
		}
	}
}

// children takes a struct for a tree's node if two or three of its fields have its own type. The third
// is usually the parent. With one, the processor runs ahead by itself.
func children(m *wasm.Module, t wasm.TypeIndex, offsets []uint32) (words uint64) {
	for i, f := range m.Types[t].Fields {
		if f.Type.Kind == wasm.KindRef && f.Type.Heap >= 0 && m.CanonicalType(wasm.TypeIndex(f.Type.Heap)) == m.CanonicalType(t) {
			words |= 1 << (offsets[i] / abi.ObjectAlign)
		}
	}
	if n := bits.OnesCount64(words); n < 2 || n > 3 {
		return 0
	}
	return words
}
