package plan

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Struct is the layout of a struct type: see abi.StructLayout.
type Struct struct {
	Offsets []uint32
	Size    uint32
}

// TypeSlot returns the slot that holds a type's abi.TypeID. If functions can ask for any, all exist
// from the start; otherwise the linker makes those that stubs need.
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
	b.Switches = features&wasm.FeatureStackSwitching != 0
	b.choosePrimary(features&wasm.FeatureGC != 0)
	if b.Switches || features&wasm.FeatureGC != 0 {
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
		b.TypeSlot(wasm.TypeIndex(i))
		if m.Types[i].Form == wasm.FormStruct {
			b.Structs[i].Offsets, b.Structs[i].Size = abi.StructLayout(m.Types[i].Fields, m.Types)
		}
	}
}
