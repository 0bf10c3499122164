package plan

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Global is the plan for one global.
type Global struct {
	// Constant is the instruction that gives an immutable global its value, if that is known.
	Constant *wasm.Instr
	// Slot is as in image.Global, and Indirect is set if it holds an address.
	Slot     abi.ContextOffset
	Indirect bool
}

// NewSlot reserves size bytes of the context. Once functions are being compiled, only the linker
// may call it.
func (p *Plan) NewSlot(size abi.ContextOffset) abi.ContextOffset {
	slot := (p.contextSize + size - 1) / size * size
	p.contextSize = slot + size
	return slot
}

// layOutContext puts what the code uses most at the lowest offsets, which have the shortest encoding.
func (b *builder) layOutContext() {
	m := b.Module
	addMemorySlots := func() {
		for i := range b.Memories {
			b.Memories[i].Slot, b.Memories[i].BaseSlot = b.NewSlot(8), b.NewSlot(8)
		}
	}
	for _, t := range m.Memories {
		b.Memories = append(b.Memories, image.Memory{MemoryType: t})
	}
	if b.Explicit {
		b.layOutBounds(nearReaches[:])
		b.layOutMask()
		b.layOutGlobals()
		addMemorySlots()
	} else {
		addMemorySlots()
		b.layOutGlobals()
	}
	b.layOutTypes()
	b.layOutBounds(farReaches[:])
	for i := range b.Tables {
		if !b.Tables[i].Constant {
			b.Tables[i].Slot = b.NewSlot(8)
		}
	}
	for f := range m.Imported[wasm.ExternFunc] {
		if b.Funcs[f].Reachable {
			b.Funcs[f].Slot = b.NewSlot(8)
		}
	}
	if b.Counting != nil {
		b.Counting.Slot = b.NewSlot(8)
	}
	b.layOutHotCallees()
	for _, s := range b.bodies {
		for _, f := range s.Refs {
			if b.Funcs[f].Slot == image.NoSlot {
				b.Funcs[f].Slot = b.NewSlot(8)
			}
		}
	}
}

func (b *builder) layOutGlobals() {
	m := b.Module
	uses, order := make([]int, len(m.Globals)), make([]wasm.GlobalIndex, len(m.Globals))
	for _, s := range b.bodies {
		for _, g := range s.GlobalsUsed {
			uses[g]++
		}
	}
	for i := range order {
		order[i] = wasm.GlobalIndex(i)
	}
	slices.SortStableFunc(order, func(x, y wasm.GlobalIndex) int { return cmp.Compare(uses[y], uses[x]) })
	for _, i := range order {
		g, plan := &m.Globals[i], &b.Globals[i]
		if !g.Mutable {
			if in := soleInstruction(g.Init); isNumericConstant(in.Op) {
				plan.Constant = &in
			}
			if plan.Constant != nil || uses[i] == 0 {
				continue
			}
		}
		size := ir.TypeOf(g.Type, m.Types).Size()
		plan.Indirect = g.Mutable && g.Init == nil
		if plan.Indirect || g.Type.Kind == wasm.KindRef {
			size = 8
		}
		plan.Slot = b.NewSlot(abi.ContextOffset(size))
	}
}

func isNumericConstant(op wasm.Opcode) bool {
	switch op {
	case wasm.OpI32Const, wasm.OpI64Const, wasm.OpF32Const, wasm.OpF64Const, wasm.OpV128Const:
		return true
	}
	return false
}
