package fuse

import (
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/wasm"
)

// A branch is a core instance that runs in a context of its own, while all others and the glue share one,
// the trunk. The branches of a module share one copy of its code, which has real imports for its functions,
// and memory 0 for its memory. The runtime puts the right ones in each context, and makes the tables, globals
// and tags anew. The memory itself and its data are the trunk's.

func (f *fuser) linkBranch(c *coreInstance) {
	n := &c.Numbering
	if c.shared.linked {
		f.work(len(c.Datas))
	} else {
		f.linkSharedCode(c)
	}
	b := manifest.Branch{FirstImport: c.firstImport, Tables: uint32(len(c.Tables)), FirstElem: n.FirstElem, Elems: uint32(len(c.Elems))}
	if b.Tables > 0 {
		b.FirstTable = n.Spaces[wasm.ExternTable][0]
	}
	for _, given := range c.imports[wasm.ExternFunc] {
		b.Funcs = append(b.Funcs, f.exportFunc(f.funcIndex(given)))
	}
	if len(c.Memories) > 0 {
		memory := f.memories[c.item(wasm.ExternMemory, 0)]
		b.Memories = append(b.Memories, f.export(wasm.ExternMemory, memory))
		least := cached(&f.out.Overlays, 0, func() uint64 { return f.out.Memories[0].Min })
		f.out.Overlays[0] = min(least, f.out.Memories[memory].Min)
	}
	for _, d := range c.Datas {
		if d.Mode == wasm.Active {
			f.addData(c, d)
		}
	}
	c.branch, f.manifest.Branches = len(f.manifest.Branches), append(f.manifest.Branches, b)
}

func (f *fuser) linkSharedCode(c *coreInstance) {
	c.shared.linked = true
	for i := range c.imports[wasm.ExternFunc] {
		c.Spaces[wasm.ExternFunc][i] = c.firstImport + uint32(i)
	}
	c.Spaces[wasm.ExternMemory] = []uint32{0}
	f.addState(c)
	c.FirstData = uint32(len(f.out.Datas))
	for _, d := range c.Datas {
		if d.Mode == wasm.Active {
			d = wasm.Data{Mode: wasm.Passive} // To the code, it has been dropped.
		}
		f.addData(c, d)
	}
}

// forward returns a function of the trunk that jumps to one of a branch.
func (f *fuser) forward(callee coreItem) wasm.FuncIndex {
	if f.manifest.BranchTable == 0 {
		f.branchTable = uint32(len(f.out.Tables))
		f.out.Tables = append(f.out.Tables, wasm.Table{TableType: wasm.TableType{Elem: wasm.FuncRef}})
		f.manifest.BranchTable = f.export(wasm.ExternTable, f.branchTable)
	}
	target, table := callee.owner.Spaces[wasm.ExternFunc][callee.index], &f.out.Tables[f.branchTable]
	entry := manifest.Entry{Func: f.export(wasm.ExternFunc, target), Slot: uint32(table.Min)}
	table.Min++
	b := &f.manifest.Branches[callee.owner.branch]
	b.Entries = append(b.Entries, entry)

	t := f.out.Funcs[target]
	return f.writeOfType("enter "+callee.owner.label, t, func(w *code) {
		w.getParams()
		w.constants(entry.Slot)
		w.op(wasm.OpReturnCallIndirect, uint32(t), f.branchTable)
	})
}
