package fuse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/wasm"
)

// joining is the state of giving every core instance its places in the one module.
type joining struct {
	units
	memories map[coreItem]uint32
	exports  map[wasm.Export]manifest.Export
	imported map[[2]string]int
	// startup is what the start function has to do, in order.
	startup []func(*code)
}

// placement is where a core instance is in the module.
type placement struct {
	*copied
	isBranch bool
	// branch is its place in the manifest.
	branch int
}

// copied is a copy of a module's code, with the places of all that the code refers to.
type copied struct {
	wasm.Numbering
	// firstImport is where the imports of a branch's code begin.
	firstImport uint32
	linked      bool
}

func (f *fuser) join() {
	f.placeMemories(f.chooseBranches())
	f.addImports()
	for _, c := range f.coreInstances {
		f.placeCode(c)
	}
	f.beginGlue()
	for _, c := range f.coreInstances {
		f.link(c)
	}
	f.describeHostCalls()
}

// placeMemories makes every memory one of the module's own, with the primary first.
func (f *fuser) placeMemories(primary coreItem) {
	place := func(memory coreItem) {
		cached(&f.memories, memory, func() uint32 {
			f.out.Memories = append(f.out.Memories, memory.owner.Memories[memory.index])
			bound("memories", len(f.out.Memories), wasm.MaxMemories)
			return uint32(len(f.out.Memories) - 1)
		})
	}
	if primary.owner != nil {
		place(primary)
	}
	for _, c := range f.coreInstances {
		for i := range c.Memories {
			place(c.item(wasm.ExternMemory, uint32(i)))
		}
	}
}

func (f *fuser) addImport(module, name string, t wasm.TypeIndex) wasm.FuncIndex {
	f.work(1 + (len(module)+len(name))/stepBytes)
	key := [2]string{module, name}
	if earlier := cached(&f.imported, key, func() int { return 0 }); earlier > 0 {
		name += manifest.Separator + strconv.Itoa(earlier+1)
	}
	f.imported[key]++
	index := uint32(len(f.out.Funcs))
	f.out.Imports = append(f.out.Imports, wasm.Import{Module: module, Name: name, Kind: wasm.ExternFunc, Index: index})
	f.out.Funcs, f.out.Imported[wasm.ExternFunc] = append(f.out.Funcs, t), index+1
	return wasm.FuncIndex(index)
}

func words(n int) []wasm.ValType { return slices.Repeat([]wasm.ValType{wasm.I32}, n) }

func (f *fuser) addImports() {
	types := f.file.CoreTypes
	for i := range manifest.NumIntrinsics {
		params, results := i.Arity()
		f.addImport(manifest.IntrinsicModule, i.String(), types.Signature(wasm.FuncType{Params: words(params), Results: words(results)}))
	}
	for _, c := range f.hostCalls {
		module, name, ok := strings.Cut(c.callee.name, manifest.Separator)
		if !ok {
			module, name = "$root", module
		}
		c.hostCall = f.addImport(module, name, types.Signature(c.typ.Lowered()))
	}
	for _, c := range f.coreInstances {
		if !c.isBranch || c.shared != nil {
			continue
		}
		c.shared = &copied{firstImport: uint32(len(f.out.Funcs))}
		for i, t := range c.Funcs[:c.Imported[wasm.ExternFunc]] {
			f.addImport("$branch", strconv.Itoa(int(c.shared.firstImport)+i), c.FirstType+t)
		}
	}
}

// placeCode adds a copy of the instance's code, unless it can run one that is there.
func (f *fuser) placeCode(c *coreInstance) {
	c.copied = new(copied)
	if c.isBranch {
		c.copied = c.shared
	}
	if c.Spaces[wasm.ExternFunc] != nil {
		return
	}
	m, out := c.Module, f.out
	f.meter.Keep(2*len(m.Code) + entryBytes*len(m.Funcs))
	bound("functions", len(out.Funcs)+len(m.Bodies), wasm.MaxFuncs)
	bound("bytes of code", len(out.Code)+len(m.Code), wasm.MaxModuleSize-maxGlueBytes)
	part := wasm.Part{
		Module: m.Module, Name: c.label, Number: uint32(m.Index), FirstFunc: wasm.FuncIndex(len(out.Funcs)), Code: wasm.CodeOffset(len(out.Code)),
		FileOffset: m.Offset, Renumber: c.Apply,
	}
	funcs := make([]uint32, m.Imported[wasm.ExternFunc], len(m.Funcs)+1)
	for i, body := range m.Bodies {
		funcs = append(funcs, uint32(len(out.Funcs)))
		out.Funcs = append(out.Funcs, m.FirstType+m.Funcs[len(funcs)-1])
		out.Bodies = append(out.Bodies, wasm.Body{Start: part.Code + body.Start, End: part.Code + body.End})
		if i == 0 {
			out.Parts, out.Code = append(out.Parts, part), append(out.Code, m.Code...)
		}
	}
	c.Spaces[wasm.ExternFunc], c.Numbering.FirstType = funcs, m.FirstType
	f.firstFlag += uint32(len(m.Globals)) - m.Imported[wasm.ExternGlobal]
	out.Features |= m.Uses
	f.throws = f.throws || len(m.Tags) > 0
}

// link gives the instance's code all that it refers to, and does what instantiating it would.
func (f *fuser) link(c *coreInstance) {
	if c.isBranch {
		f.linkBranch(c)
	} else {
		for i, given := range c.imports[wasm.ExternFunc] {
			c.Spaces[wasm.ExternFunc][i] = uint32(f.funcIndex(given))
		}
		for i := range c.Memories {
			c.Spaces[wasm.ExternMemory] = append(c.Spaces[wasm.ExternMemory], f.memories[c.item(wasm.ExternMemory, uint32(i))])
		}
		f.addState(c)
		f.addDatas(c)
	}
	if c.HasStart {
		start := f.funcIndex(c.item(wasm.ExternFunc, uint32(c.Start)))
		f.startup = append(f.startup, func(w *code) { w.call(start) })
	}
}

// addState adds the instance's tables, globals, tags and element segments.
func (f *fuser) addState(c *coreInstance) {
	m, out, n := c.Module, f.out, &c.Numbering
	f.work(len(m.Tables) + len(m.Globals) + len(m.Tags) + len(m.Elems) + len(m.Datas))
	for _, kind := range [...]wasm.ExternKind{wasm.ExternTable, wasm.ExternGlobal, wasm.ExternTag} {
		for _, given := range c.imports[kind] {
			n.Spaces[kind] = append(n.Spaces[kind], given.owner.Spaces[kind][given.index])
		}
	}
	place := func(kind wasm.ExternKind, index int) { n.Spaces[kind] = append(n.Spaces[kind], uint32(index)) }
	for _, g := range m.Globals[m.Imported[wasm.ExternGlobal]:] {
		place(wasm.ExternGlobal, len(out.Globals))
		g.Type, g.Init = g.Type.Shifted(n.FirstType), f.expr(c, g.Init)
		out.Globals = append(out.Globals, g)
	}
	for _, t := range m.Tables[m.Imported[wasm.ExternTable]:] {
		place(wasm.ExternTable, len(out.Tables))
		t.Elem, t.Init = t.Elem.Shifted(n.FirstType), f.expr(c, t.Init)
		out.Tables = append(out.Tables, t)
	}
	for _, t := range m.Tags[m.Imported[wasm.ExternTag]:] {
		place(wasm.ExternTag, len(out.Tags))
		out.Tags = append(out.Tags, n.FirstType+t)
	}
	n.FirstElem = uint32(len(out.Elems))
	for _, e := range m.Elems {
		f.addElem(c, e)
	}
	bound("tables", len(out.Tables), wasm.MaxTables)
	bound("globals", len(out.Globals), wasm.MaxGlobals)
	bound("tags", len(out.Tags), wasm.MaxTags)
	bound("element segments", len(out.Elems), wasm.MaxElems)
}

func (f *fuser) expr(c *coreInstance, e wasm.ConstExpr) wasm.ConstExpr {
	const exprBytes = 48
	f.meter.Keep(exprBytes + 8*len(e))
	f.meter.Poll()
	return c.Expr(e, f.out.Globals)
}

// mustWait reports whether a segment for an imported table or memory has to be copied by the start function.
// The runtime copies active segments before that runs, which an earlier instance's could tell.
func (f *fuser) mustWait(c *coreInstance, kind wasm.ExternKind, index uint32) bool {
	return len(f.startup) > 0 && index < c.Imported[kind]
}

func (f *fuser) addElem(c *coreInstance, e wasm.Elem) {
	const itemBytes = 28
	f.meter.Keep(itemBytes * len(e.Funcs))
	e.Type, e.Offset, e.Funcs, e.Exprs = e.Type.Shifted(c.Numbering.FirstType), f.expr(c, e.Offset), slices.Clone(e.Funcs), slices.Clone(e.Exprs)
	for i, index := range e.Funcs {
		e.Funcs[i] = wasm.FuncIndex(c.Spaces[wasm.ExternFunc][index])
	}
	for i, expr := range e.Exprs {
		e.Exprs[i] = f.expr(c, expr)
	}
	if e.Mode == wasm.Active {
		waits := f.mustWait(c, wasm.ExternTable, uint32(e.Table))
		e.Table = wasm.TableIndex(c.Spaces[wasm.ExternTable][e.Table])
		if waits {
			f.copyAtStart(wasm.OpTableInit, wasm.OpElemDrop, len(f.out.Elems), uint32(e.Table), e.Offset, len(e.Funcs)+len(e.Exprs))
			e.Mode, e.Table, e.Offset = wasm.Passive, 0, nil
		}
	}
	f.out.Elems = append(f.out.Elems, e)
}

func (f *fuser) addDatas(c *coreInstance) {
	c.FirstData = uint32(len(f.out.Datas))
	for _, d := range c.Datas {
		f.addData(c, d)
	}
}

func (f *fuser) addData(c *coreInstance, d wasm.Data) {
	f.meter.Keep(len(d.Bytes))
	if d.Mode == wasm.Active {
		waits := f.mustWait(c, wasm.ExternMemory, uint32(d.Memory))
		d.Memory, d.Offset = wasm.MemoryIndex(f.memories[c.item(wasm.ExternMemory, uint32(d.Memory))]), f.expr(c, d.Offset)
		if waits {
			f.copyAtStart(wasm.OpMemoryInit, wasm.OpDataDrop, len(f.out.Datas), uint32(d.Memory), d.Offset, len(d.Bytes))
			d.Mode, d.Memory, d.Offset = wasm.Passive, 0, nil
		}
	}
	f.out.Datas = append(f.out.Datas, d)
	bound("data segments", len(f.out.Datas), wasm.MaxDatas)
}

func (f *fuser) copyAtStart(init, drop wasm.Opcode, segment int, target uint32, offset wasm.ConstExpr, length int) {
	f.startup = append(f.startup, func(w *code) {
		w.b = append(w.b, offset[:len(offset)-1]...)
		w.constants(0, uint32(length))
		w.op(init, uint32(segment), target)
		w.op(drop, uint32(segment))
	})
}

// export returns the place of an export of the module, which it adds the first time.
func (f *fuser) export(kind wasm.ExternKind, index uint32) manifest.Export {
	e := wasm.Export{Kind: kind, Index: index}
	return cached(&f.exports, e, func() manifest.Export {
		e.Name = strconv.Itoa(len(f.out.Exports))
		f.out.Exports = append(f.out.Exports, e)
		return manifest.Export(len(f.out.Exports))
	})
}

func (f *fuser) exportFunc(index wasm.FuncIndex) manifest.Export {
	return f.export(wasm.ExternFunc, uint32(index))
}

func (f *fuser) finish() {
	if len(f.startup) > 0 {
		f.manifest.Start = f.exportFunc(f.write("start", wasm.FuncType{}, func(w *code) {
			for _, step := range f.startup {
				step(w)
			}
		}))
	}
	f.finishGlue()
	bound("core types", f.file.CoreTypes.Len(), wasm.MaxTypes)
	f.out.Sections = append(f.out.Sections, f.file.Sections...)
	f.file.CoreTypes.Complete(f.out)
}
