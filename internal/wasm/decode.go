package wasm

import (
	"cmp"
	"math"

	"github.com/pithwasm/pith/internal/budget"
)

// Decode decodes a module and validates all of it but the function bodies. The result points into
// binary, which must not change afterwards. An error is an *Error.
func Decode(binary []byte) (*Module, error) { return DecodeMetered(binary, nil) }

// DecodeMetered is Decode for a module that is to be compiled.
func DecodeMetered(binary []byte, meter *budget.Meter) (*Module, error) {
	sections, err := splitSections(binary, meter)
	if err != nil {
		return nil, err
	}
	m := &Module{Sections: sections}
	d := decoder{m: m, meter: meter, constants: NewValidator(m, meter)}
	for _, s := range sections {
		if s.ID == SectionCustom {
			continue
		}
		d.cursor = cursor{buf: s.Contents, base: s.Offset}
		meter.Keep(contentBytes[s.ID] * len(s.Contents))
		d.contents(s.ID)
		if d.more() {
			d.failAt(d.pos, "section size mismatch: %d bytes are left over in the %v section", len(d.buf)-d.pos, s.ID)
		}
		if d.err != nil {
			return nil, d.err
		}
	}
	d.cursor = cursor{buf: binary}
	d.checkComplete()
	d.checkResultTags()
	if d.err != nil {
		return nil, d.err
	}
	return m, nil
}

// decoder fills in a module, one section at a time. Each section may refer only to what earlier
// ones define, so an index is valid if it is below the present length of its index space.
type decoder struct {
	cursor
	m         *Module
	meter     *budget.Meter
	constants *Validator
	depths    []uint8    // by TypeIndex: the number of supertypes
	scope     *typeScope // nil in a module
	resultTag int        // the file offset of the first tag that has results, or zero
}

func (d *decoder) contents(id SectionID) {
	each := func(what string, limit int, entry func()) { d.each(what, limit, entryBytes[id], entry) }
	switch id {
	case sectionType:
		each("types", MaxTypes, d.recursionGroup)
	case sectionImport:
		each("imports", MaxImports, d.importEntry)
	case sectionFunction:
		each("functions", MaxFuncs, d.function)
	case sectionTable:
		each("tables", MaxTables, d.table)
	case sectionMemory:
		each("memories", MaxMemories, d.memory)
	case sectionTag:
		each("tags", MaxTags, d.tag)
	case sectionGlobal:
		each("globals", MaxGlobals, d.global)
	case sectionExport:
		seen := map[string]bool{}
		each("exports", MaxExports, func() { d.export(seen) })
	case sectionStart:
		d.start()
	case sectionElement:
		each("element segments", MaxElems, d.elem)
	case sectionDataCount:
		d.m.dataCount, d.m.hasDataCount = d.u32(), true
	case SectionCode:
		d.code()
	case sectionData:
		d.datas()
	}
}

// each reads a vector whose elements take so many bytes of memory each, up to the first error.
func (d *decoder) each(what string, limit, bytes int, element func()) {
	n := d.count(what, limit)
	for d.meter.Keep(n * bytes); n > 0 && d.err == nil; n-- {
		d.meter.Poll()
		element()
	}
}

// checkRoom fails if an index space that has n entries, imports included, may have no more.
func (d *decoder) checkRoom(what string, n, limit int) {
	if n >= limit {
		d.failAt(d.pos, "too many %s: the limit is %d", what, limit)
	}
}

// index reads an index into a space of n entries.
func (d *decoder) index(what string, n int) uint32 {
	start := d.pos
	i := d.u32()
	if uint64(i) >= uint64(n) {
		d.failAt(start, "unknown %s %d", what, i)
	}
	return i
}

func (d *decoder) checkComplete() {
	m := d.m
	if n := m.indexSpace(ExternFunc) - int(m.Imported[ExternFunc]); n != len(m.Bodies) {
		d.failAt(len(d.buf), "%d functions are declared, but there is no code section; the file may be cut off", n)
	}
	if m.hasDataCount && int(m.dataCount) != len(m.Datas) {
		d.failAt(len(d.buf), "%d data segments are declared, but there are %d; the file may be cut off", m.dataCount, len(m.Datas))
	}
}

// indexSpace returns the number of things of a kind.
func (m *Module) indexSpace(kind ExternKind) int {
	return [...]int{len(m.Funcs), len(m.Tables), len(m.Memories), len(m.Globals), len(m.Tags)}[kind]
}

func (d *decoder) externKind(what string) ExternKind {
	kind := ExternKind(d.u8())
	if kind > ExternTag {
		d.failAt(d.pos-1, "malformed %s kind %#02x", what, uint8(kind))
		return ExternFunc
	}
	return kind
}

func (d *decoder) importEntry() {
	m := d.m
	im := Import{Module: d.name(), Name: d.name()}
	d.refuse(d.pos, proposalOfImport(im.Name, d.peek()))
	im.Kind = d.externKind("import")
	im.Index = m.Imported[im.Kind]
	switch im.Kind {
	case ExternFunc:
		d.function()
	case ExternTable:
		m.Tables = append(m.Tables, Table{TableType: d.tableType()})
	case ExternMemory:
		d.memory()
	case ExternGlobal:
		m.Globals = append(m.Globals, Global{GlobalType: d.globalType()})
	case ExternTag:
		d.tag()
	}
	m.Imported[im.Kind]++
	m.Imports = append(m.Imports, im)
}

func (d *decoder) function() {
	d.checkRoom("functions", len(d.m.Funcs), MaxFuncs)
	d.m.Funcs = append(d.m.Funcs, d.funcTypeIndex())
	d.m.declared = append(d.m.declared, false)
}

func (d *decoder) table() {
	const codeTableInit = 0x40
	start := d.pos
	var t Table
	if d.peek() == codeTableInit {
		d.pos++
		if d.u8() != 0 {
			d.failAt(start+1, "zero byte expected")
		}
		t.TableType = d.tableType()
		t.Init = d.constant(t.Elem)
		d.m.Features |= FeatureFunctionReferences
	} else {
		t.TableType = d.tableType()
		if !t.Elem.Nullable {
			d.failAt(start, "type mismatch: a table of %v needs an initial value", t.Elem)
		}
	}
	d.m.Tables = append(d.m.Tables, t)
}

func (d *decoder) memory() {
	d.checkRoom("memories", len(d.m.Memories), MaxMemories)
	d.m.Memories = append(d.m.Memories, d.memoryType())
	if len(d.m.Memories) > 1 {
		d.m.Features |= FeatureMultiMemory
	}
}

func (d *decoder) tag() {
	start := d.pos
	d.checkRoom("tags", len(d.m.Tags), MaxTags)
	if d.u8() != 0 {
		d.failAt(start, "malformed tag attribute")
	}
	t := d.funcTypeIndex()
	if d.err == nil && len(d.m.Types[t].Func.Results) > 0 {
		d.m.Features |= FeatureStackSwitching
		d.resultTag = cmp.Or(d.resultTag, int(d.base)+start)
	}
	d.m.Tags = append(d.m.Tags, t)
	d.m.Features |= FeatureExceptions
}

func (d *decoder) global() {
	t := d.globalType()
	d.m.Globals = append(d.m.Globals, Global{GlobalType: t, Init: d.constant(t.Type)})
}

func (d *decoder) export(seen map[string]bool) {
	start := d.pos
	e := Export{Name: d.name(), Kind: d.externKind("export")}
	e.Index = d.index(e.Kind.String(), d.m.indexSpace(e.Kind))
	if seen[e.Name] {
		d.failAt(start, "duplicate export name %q", e.Name)
	}
	seen[e.Name] = true
	if e.Kind == ExternFunc && d.err == nil {
		d.m.declared[e.Index] = true
	}
	d.m.Exports = append(d.m.Exports, e)
}

func (d *decoder) start() {
	m := d.m
	m.Start, m.HasStart = FuncIndex(d.index("function", len(m.Funcs))), true
	if d.err != nil {
		return
	}
	if t := m.FuncType(m.Start); len(t.Params)+len(t.Results) > 0 {
		d.failAt(0, "the start function must have type () -> (), not %v", t)
	}
}

func (d *decoder) code() {
	m := d.m
	m.Code, m.CodeStart = d.buf, d.base
	n := d.count("function bodies", math.MaxInt32)
	if declared := len(m.Funcs) - int(m.Imported[ExternFunc]); n != declared {
		d.failAt(0, "%d functions are declared, but the code section has %d bodies", declared, n)
		return
	}
	m.Bodies = make([]Body, n)
	for i := range m.Bodies {
		size := d.u32()
		start := d.pos
		d.bytes(size)
		if d.err == nil && size > MaxBodySize {
			d.failAt(start, "too many bytes in one function: %d is more than the limit of %d", size, MaxBodySize)
		}
		if d.err != nil {
			d.err = d.err.inFunc(m, FuncIndex(m.Imported[ExternFunc])+FuncIndex(i))
			return
		}
		m.Bodies[i] = Body{Start: CodeOffset(start), End: CodeOffset(d.pos)}
	}
}

// constant reads a constant expression that must give a value of type want.
func (d *decoder) constant(want ValType) ConstExpr {
	if d.err != nil {
		return nil
	}
	start := d.pos
	var s *Summary
	d.cursor, s = d.constants.constant(d.cursor, want)
	if d.err != nil {
		return nil
	}
	d.m.Features |= s.Features
	for _, f := range s.Refs {
		d.m.declared[f] = true
	}
	return d.buf[start:d.pos:d.pos]
}
