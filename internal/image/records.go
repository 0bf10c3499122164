package image

import (
	"cmp"
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// programRecords lists the records that hold a Program, in an order in which each refers only to
// earlier ones, so that every index is checked as it is read. Numbers are LEB128, and lists and
// strings begin with their length.
var programRecords = []struct {
	tag    container.Tag
	name   string
	part   PartName
	decode func(*decoder)
}{
	{container.TagTypes, "types", PartTypes, (*decoder).types},
	{container.TagLayout, "layout", PartHeaders, (*decoder).layout},
	{container.TagFuncs, "functions", PartTables, (*decoder).funcs},
	{container.TagTables, "tables", PartTables, (*decoder).tables},
	{container.TagMemories, "memories", PartHeaders, (*decoder).memories},
	{container.TagGlobals, "globals", PartData, (*decoder).globals},
	{container.TagHeap, "GC and handler tables", PartSafepoints, (*decoder).heap},
	{container.TagImports, "imports", PartImports, (*decoder).imports},
	{container.TagExports, "exports", PartExports, (*decoder).exports},
	{container.TagElems, "element segments", PartTables, (*decoder).elems},
	{container.TagDataIndex, "the index of memory contents", PartData, (*decoder).dataIndex},
	{container.TagPreloads, "memory contents", PartData, (*decoder).preloads},
	{container.TagDatas, "data segments", PartData, (*decoder).datas},
	{container.TagRecording, "recorded frames", PartTypes, (*decoder).recording},
	{container.TagSnapshot, "snapshot", PartData, (*decoder).snapshot},
}

// encoders has the writer of each of programRecords. They are apart so that a host that only opens
// images links none of them.
var encoders = [...]func([]byte, *Program) []byte{
	container.TagTypes:     appendTypes,
	container.TagLayout:    appendLayout,
	container.TagFuncs:     appendFuncs,
	container.TagTables:    appendTables,
	container.TagMemories:  appendMemories,
	container.TagGlobals:   appendGlobals,
	container.TagHeap:      appendHeap,
	container.TagImports:   appendImports,
	container.TagExports:   appendExports,
	container.TagElems:     appendElems,
	container.TagDataIndex: appendDataIndex,
	container.TagPreloads:  appendPreloads,
	container.TagDatas:     appendDatas,
	container.TagRecording: appendRecording,
	container.TagSnapshot:  appendSnapshot,
}

// decoder reads one record after another into a Program.
type decoder struct {
	wire.Reader
	p *Program
	// intact says that the checksum has been verified, and indexed is then what is left of the index of memory contents.
	intact  bool
	indexed wire.Reader
}

// index reads a number that must be less than n.
func (d *decoder) index(n int) uint32 {
	return uint32(d.Below(uint64(n)))
}

func appendSlot(b []byte, slot abi.ContextOffset) []byte {
	return wire.Append(b, wire.Delta(0, slot))
}

func (d *decoder) slot() abi.ContextOffset {
	slot := wire.Step(NoSlot, d.Uint32())
	if slot != NoSlot && (int64(slot) < -int64(d.p.ContextScratch) || int64(slot) >= int64(d.p.ContextSize)) {
		d.Fail()
	}
	return slot
}

func appendLayout(b []byte, p *Program) []byte {
	for _, v := range []uint32{p.StubsStart, p.AdaptersStart, p.FunctionsStart, p.ConstantsStart, p.ContextScratch, p.ContextSize} {
		b = wire.Append(b, v)
	}
	b = wire.AppendList(b, p.TypeSlots, func(b []byte, s TypeSlot) []byte { return appendSlot(wire.Append(b, s.Type), s.Slot) })
	return wire.AppendList(b, p.Services, func(b []byte, s ServiceSlot) []byte { return appendSlot(wire.Append(b, s.Service), s.Slot) })
}

func (d *decoder) layout() {
	p := d.p
	p.StubsStart, p.AdaptersStart, p.FunctionsStart, p.ConstantsStart = d.Uint32(), d.Uint32(), d.Uint32(), d.index(len(p.Code)+1)
	if p.StubsStart > p.AdaptersStart || p.AdaptersStart > p.FunctionsStart || p.FunctionsStart > p.ConstantsStart {
		d.Fail()
	}
	p.ContextScratch, p.ContextSize = d.index(math.MaxInt32), d.index(math.MaxInt32)
	p.TypeSlots = wire.ReadList(&d.Reader, func() TypeSlot { return TypeSlot{wasm.TypeIndex(d.index(len(p.Types))), d.slot()} })
	p.Services = wire.ReadList(&d.Reader, func() ServiceSlot { return ServiceSlot{abi.Service(d.index(int(abi.NumServices))), d.slot()} })
}

// A function begins with the gap from the last one's index, above these flags. Functions of one
// type usually share an entry, so that is given only where it changes.
const (
	funcHasSlot = 1 << iota
	funcNewEntry
	funcGapShift = iota
)

func appendFuncs(b []byte, p *Program) []byte {
	entries := make([]uint32, len(p.Types))
	var next wasm.FuncIndex
	var entry, target uint32
	b = wire.AppendList(b, p.Funcs, func(b []byte, f Func) []byte {
		newEntry := f.Entry != entries[f.Type]
		b = wire.Append(b, uint64(f.Index-next)<<funcGapShift|uint64(flag(f.Slot != NoSlot, funcHasSlot)|flag(newEntry, funcNewEntry)))
		b = wire.Append(b, f.Type)
		if f.Slot != NoSlot {
			b = appendSlot(b, f.Slot)
		}
		if newEntry {
			b = wire.Append(b, wire.Delta(entry, f.Entry))
			entry, entries[f.Type] = f.Entry, f.Entry
		}
		b = wire.Append(b, wire.Delta(target, f.Target))
		next, target = f.Index+1, f.Target
		return b
	})
	b = wire.AppendBool(b, p.HasStart)
	if p.HasStart {
		b = wire.Append(b, p.Start)
	}
	return b
}

func (d *decoder) funcs() {
	p := d.p
	entries := make([]uint32, len(p.Types))
	var next uint64
	var entry, target uint32
	p.Funcs = wire.ReadList(&d.Reader, func() Func {
		head := d.Uint64()
		next += head>>funcGapShift + 1
		f := Func{Index: wasm.FuncIndex(next - 1), Type: wasm.TypeIndex(d.index(len(p.Types)))}
		if d.Failed() {
			return f
		}
		if head&funcHasSlot != 0 {
			f.Slot = d.slot()
		}
		if head&funcNewEntry != 0 {
			entry = wire.Step(entry, d.Uint32())
			entries[f.Type] = entry
		}
		target = wire.Step(target, d.Uint32())
		f.Entry, f.Target = entries[f.Type], target
		if next > math.MaxUint32 || max(f.Entry, f.Target) > p.ConstantsStart {
			d.Fail()
		}
		return f
	})
	p.HasStart = d.Bool()
	if p.HasStart {
		p.Start = wasm.FuncIndex(d.externIndex(wasm.ExternFunc))
	}
}

// funcRank returns the place of f in p.Funcs, or len(p.Funcs), which no reader accepts.
func (p *Program) funcRank(f wasm.FuncIndex) uint32 {
	i, ok := slices.BinarySearchFunc(p.Funcs, f, func(g Func, f wasm.FuncIndex) int { return cmp.Compare(g.Index, f) })
	if !ok {
		i = len(p.Funcs)
	}
	return uint32(i)
}

// externIndex reads an index into the space of the given kind.
func (d *decoder) externIndex(kind wasm.ExternKind) uint32 {
	switch kind {
	case wasm.ExternFunc:
		f := d.Uint32()
		if int(d.p.funcRank(wasm.FuncIndex(f))) == len(d.p.Funcs) {
			d.Fail()
		}
		return f
	case wasm.ExternTable:
		return d.index(len(d.p.Tables))
	case wasm.ExternMemory:
		return d.index(len(d.p.Memories))
	case wasm.ExternGlobal:
		return d.index(len(d.p.Globals))
	default:
		return d.index(len(d.p.Tags))
	}
}

func (d *decoder) externKind() wasm.ExternKind {
	return wasm.ExternKind(d.index(int(wasm.ExternTag) + 1))
}

func appendTables(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Tables, func(b []byte, t Table) []byte {
		b = wire.AppendBytes(appendValType(appendLimits(b, t.Limits), t.Elem), t.Init)
		return appendSlot(wire.AppendBool(b, t.Constant), t.Slot)
	})
}

func (d *decoder) tables() {
	d.p.Tables = wire.ReadList(&d.Reader, func() (t Table) {
		t.Limits, t.Elem, t.Init, t.Constant, t.Slot = d.limits(), d.valType(), d.Bytes(), d.Bool(), d.slot()
		return t
	})
}

func appendMemories(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Memories, func(b []byte, m Memory) []byte {
		b = appendSlot(appendSlot(wire.AppendBool(appendLimits(b, m.Limits), m.Shared), m.Slot), m.BaseSlot)
		if p.Has(FeatureExplicit) {
			b = wire.AppendList(appendSlot(b, m.MaskSlot), m.Bounds, func(b []byte, bound Bound) []byte { return appendSlot(wire.Append(b, bound.Reach), bound.Slot) })
		}
		return b
	})
}

func (d *decoder) memories() {
	d.p.Memories = wire.ReadList(&d.Reader, func() (m Memory) {
		m.Limits = d.limits()
		m.Shared, m.Slot, m.BaseSlot = d.Bool(), d.slot(), d.slot()
		if d.p.Has(FeatureExplicit) {
			m.MaskSlot = d.slot()
			m.Bounds = wire.ReadList(&d.Reader, func() Bound { return Bound{d.Uint32(), d.slot()} })
		}
		return m
	})
}

func appendGlobals(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Globals, func(b []byte, g Global) []byte {
		return appendSlot(wire.AppendBytes(wire.AppendBool(appendValType(b, g.Type), g.Mutable), g.Init), g.Slot)
	})
}

func (d *decoder) globals() {
	d.p.Globals = wire.ReadList(&d.Reader, func() (g Global) {
		g.Type, g.Mutable, g.Init, g.Slot = d.valType(), d.Bool(), d.Bytes(), d.slot()
		return g
	})
}

// appendImports gives the name of an import's module only where it changes.
func appendImports(b []byte, p *Program) []byte {
	var module string
	return wire.AppendList(b, p.Imports, func(b []byte, im wasm.Import) []byte {
		b = wire.AppendBool(b, im.Module != module)
		if im.Module != module {
			b, module = wire.AppendBytes(b, im.Module), im.Module
		}
		return wire.Append(wire.Append(wire.AppendBytes(b, im.Name), im.Kind), im.Index)
	})
}

func (d *decoder) imports() {
	var module string
	d.p.Imports = wire.ReadList(&d.Reader, func() wasm.Import {
		if d.Bool() {
			module = d.Text()
		}
		im := wasm.Import{Module: module, Name: d.Text(), Kind: d.externKind()}
		im.Index = d.externIndex(im.Kind)
		return im
	})
}

func appendExports(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Exports, func(b []byte, e wasm.Export) []byte {
		return wire.Append(wire.Append(wire.AppendBytes(b, e.Name), e.Kind), e.Index)
	})
}

func (d *decoder) exports() {
	d.p.Exports = wire.ReadList(&d.Reader, func() wasm.Export {
		e := wasm.Export{Name: d.Text(), Kind: d.externKind()}
		e.Index = d.externIndex(e.Kind)
		return e
	})
}

// appendElems gives each function as a step through Program.Funcs from the one before.
func appendElems(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Elems, func(b []byte, e wasm.Elem) []byte {
		b = appendValType(wire.Append(b, e.Mode), e.Type)
		if e.Mode == wasm.Active {
			b = wire.AppendBytes(wire.Append(b, e.Table), e.Offset)
		}
		var last uint32
		b = wire.AppendList(b, e.Funcs, func(b []byte, f wasm.FuncIndex) []byte {
			rank := p.funcRank(f)
			b, last = wire.Append(b, wire.Delta(last, rank)), rank
			return b
		})
		return wire.AppendList(b, e.Exprs, wire.AppendBytes)
	})
}

func (d *decoder) elems() {
	p := d.p
	p.Elems = wire.ReadList(&d.Reader, func() wasm.Elem {
		e := wasm.Elem{Mode: wasm.SegmentMode(d.index(int(wasm.Declarative) + 1)), Type: d.valType()}
		if e.Mode == wasm.Active {
			e.Table, e.Offset = wasm.TableIndex(d.externIndex(wasm.ExternTable)), d.Bytes()
		}
		var rank uint32
		e.Funcs = wire.ReadList(&d.Reader, func() wasm.FuncIndex {
			rank = wire.Step(rank, d.Uint32())
			if uint64(rank) >= uint64(len(p.Funcs)) {
				d.Fail()
				return 0
			}
			return p.Funcs[rank].Index
		})
		e.Exprs = wire.ReadList(&d.Reader, func() wasm.ConstExpr { return d.Bytes() })
		return e
	})
}
