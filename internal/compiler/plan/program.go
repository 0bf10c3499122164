package plan

import (
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Describe fills in all of prog that does not depend on the machine code. It comes after the last
// call to NewSlot.
func (p *Plan) Describe(prog *image.Program) {
	m := p.Module
	prog.ContextSize = uint32(p.contextSize)
	prog.Types, prog.Imports, prog.Exports, prog.Datas = m.Types, m.Imports, m.Exports, m.Datas
	prog.Start, prog.HasStart, prog.Memories = m.Start, m.HasStart, p.Memories
	prog.Tags, prog.HeapSlot, prog.TypesSlot, prog.SegmentsSlot = p.Tags, p.HeapSlot, p.TypesSlot, p.SegmentsSlot
	if p.Switches {
		prog.Requires = append(prog.Requires, image.FeatureFibers)
	}
	if p.Threads {
		prog.Requires = append(prog.Requires, image.FeatureThreads)
	}
	if p.Explicit {
		prog.Requires = append(prog.Requires, image.FeatureExplicit)
	}
	if p.Fuel {
		prog.Requires = append(prog.Requires, image.FeatureFuel)
	}
	for t, slot := range p.typeSlots {
		if slot != image.NoSlot {
			prog.TypeSlots = append(prog.TypeSlots, image.TypeSlot{Type: wasm.TypeIndex(t), Slot: slot})
		}
	}
	for i, f := range p.Funcs {
		if index := wasm.FuncIndex(i); f.Escapes || m.IsImportedFunc(index) {
			prog.Funcs = append(prog.Funcs, image.Func{Index: index, Type: m.Funcs[i], Slot: f.Slot})
		}
	}
	for i, t := range p.Tables {
		prog.Tables = append(prog.Tables, image.Table{Table: m.Tables[i], Constant: t.Constant, Slot: t.Slot})
	}
	for i, g := range p.Globals {
		prog.Globals = append(prog.Globals, image.Global{Global: m.Globals[i], Slot: g.Slot})
	}
	for _, e := range m.Elems {
		if !p.keepsElem(&e) {
			e = wasm.Elem{Mode: wasm.Declarative, Type: e.Type}
		}
		prog.Elems = append(prog.Elems, e)
	}
}
