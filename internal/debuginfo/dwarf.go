package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wire"
)

// Numbers from DWARF 5, chapter 7, that package dwarf does not export.
const (
	dwarfVersion = 5
	unitCompile  = 1
	languageC99  = 0x0c
	inlined      = 1

	formAddr        = 0x01
	formData4       = 0x06
	formString      = 0x08
	formData1       = 0x0b
	formStrp        = 0x0e
	formUdata       = 0x0f
	formRef4        = 0x13
	formSecOffset   = 0x17
	formFlagPresent = 0x19
	rangeEndOfList  = 0
	rangeOffsetPair = 4
	addressSize     = 8
	lengthSize      = 4
)

const (
	unitName = "<wasm>"
	// unitCodeSize is about how much code one unit describes. Tools read a unit at a time.
	unitCodeSize = 128 << 10
)

// The abbreviations, numbered from 1.
const (
	abbrevUnit = iota + 1
	abbrevAbstract
	abbrevFunc
	abbrevFuncWithChildren
	abbrevInlined
	abbrevInlinedWithChildren
)

func abbreviations() []byte {
	type attr struct {
		name dwarf.Attr
		form byte
	}
	function := []attr{{dwarf.AttrName, formStrp}, {dwarf.AttrLowpc, formAddr}, {dwarf.AttrHighpc, formData4}, {dwarf.AttrExternal, formFlagPresent}}
	call := []attr{
		{dwarf.AttrAbstractOrigin, formRef4}, {dwarf.AttrRanges, formSecOffset},
		{dwarf.AttrCallFile, formUdata}, {dwarf.AttrCallLine, formUdata}, {dwarf.AttrCallColumn, formUdata},
	}
	var b []byte
	for i, a := range []struct {
		tag      dwarf.Tag
		children bool
		attrs    []attr
	}{
		{dwarf.TagCompileUnit, true, []attr{
			{dwarf.AttrProducer, formStrp}, {dwarf.AttrName, formStrp}, {dwarf.AttrLanguage, formData1},
			{dwarf.AttrStmtList, formSecOffset}, {dwarf.AttrLowpc, formAddr}, {dwarf.AttrHighpc, formData4},
		}},
		{dwarf.TagSubprogram, false, []attr{{dwarf.AttrName, formStrp}, {dwarf.AttrInline, formData1}}},
		{dwarf.TagSubprogram, false, function},
		{dwarf.TagSubprogram, true, function},
		{dwarf.TagInlinedSubroutine, false, call},
		{dwarf.TagInlinedSubroutine, true, call},
	} {
		b = wire.AppendBool(wire.Append(wire.AppendCount(b, i+1), a.tag), a.children)
		for _, at := range a.attrs {
			b = append(wire.Append(b, at.name), at.form)
		}
		b = append(b, 0, 0)
	}
	return append(b, 0)
}

// dwarfWriter describes the machine code as if it had been compiled straight from the source: a
// subprogram for each function, its inlined subroutines, and lines. A unit holds a run of
// functions, after an abstract subprogram for each function that is inlined in them.
type dwarfWriter struct {
	model    *model
	producer uint32
	name     uint32
	tree     scopeTree
	unit     *unit

	info, lines, ranges, addresses, strings []byte
	stringOffsets                           map[uint32]uint32
}

// unit is the unit being written.
type unit struct {
	start, end     uint32
	abstract, body []byte
	abstractAt     map[uint32]uint32 // by name
	lines          lineWriter
}

// unitHeadSize is the size of a unit's header and its own entry.
const unitHeadSize = 12 + 26

func newDWARFWriter(m *model, producer string) *dwarfWriter {
	const noSegments, noOffsets = 0, 0
	w := &dwarfWriter{model: m, stringOffsets: map[uint32]uint32{}}
	w.tree = scopeTree{model: m, funcName: func(in frametable.Inline) uint32 { return m.number(m.symbolName(in.Callee)) }}
	w.producer, w.name = m.number(producer), m.number(unitName)
	w.ranges = le.AppendUint32(append(le.AppendUint16(make([]byte, lengthSize), dwarfVersion), addressSize, noSegments), noOffsets)
	return w
}

// putLength stores at the start of b the length of the rest.
func putLength(b []byte) {
	le.PutUint32(b, uint32(len(b)-lengthSize))
}

// appendString appends the offset in .debug_str of one of the model's strings.
func (w *dwarfWriter) appendString(b []byte, n uint32) []byte {
	offset, ok := w.stringOffsets[n]
	if !ok {
		offset = uint32(len(w.strings))
		w.strings, w.stringOffsets[n] = appendCString(w.strings, w.model.strings[n]), offset
	}
	return le.AppendUint32(b, offset)
}

func (w *dwarfWriter) addFunc(start uint32, f *frametable.Function) {
	if w.unit != nil && start-w.unit.start >= unitCodeSize {
		w.endUnit()
	}
	if w.unit == nil {
		w.unit = &unit{start: start, abstractAt: map[uint32]uint32{}, lines: lineWriter{numbers: map[uint32]uint32{}}}
	}
	u, t := w.unit, &w.tree
	u.end = start + f.Size

	t.reset(f)
	var run struct { // of spans in one scope
		start, caller, function uint32
		inline                  frametable.InlineID
		scope                   scopeID
	}
	for _, s := range f.Spans {
		at, p := start+s.Start, w.model.placeAt(s.Origin.Offset)
		u.lines.add(at, p)
		if s.Origin.Inline != run.inline || p[colCaller] != run.caller || p[colFunction] != run.function {
			t.cover(run.scope, run.start, at)
			run.start, run.caller, run.function, run.inline = at, p[colCaller], p[colFunction], s.Origin.Inline
			run.scope = t.scopeAt(run.inline, p)
		}
	}
	t.cover(run.scope, run.start, u.end)
	u.lines.endSequence(u.end)

	u.body = w.appendString(append(u.body, t.abbreviation(0, abbrevFunc)), w.model.number(w.model.symbolName(f.Index)))
	u.body = le.AppendUint32(le.AppendUint64(u.body, address(start)), f.Size)
	w.addChildren(0)
}

// abbreviation returns childless, or the one after it if the scope has children.
func (t *scopeTree) abbreviation(id scopeID, childless byte) byte {
	if t.scopes[id].firstChild != 0 {
		return childless + 1
	}
	return childless
}

func (w *dwarfWriter) addChildren(parent scopeID) {
	u, t := w.unit, &w.tree
	for id := t.scopes[parent].firstChild; id != 0; id = t.scopes[id].next {
		s := &t.scopes[id]
		origin, ok := u.abstractAt[s.name]
		if !ok {
			origin = unitHeadSize + uint32(len(u.abstract))
			u.abstract, u.abstractAt[s.name] = append(w.appendString(append(u.abstract, abbrevAbstract), s.name), inlined), origin
		}
		b := le.AppendUint32(le.AppendUint32(append(u.body, t.abbreviation(id, abbrevInlined)), origin), uint32(len(w.ranges)))
		u.body = wire.Append(wire.Append(wire.Append(b, u.lines.file(s.call[colFile])), s.call[colLine]), s.call[colColumn])
		for r := s.firstRange; r != 0; r = t.ranges[r].next {
			w.ranges = wire.Append(wire.Append(append(w.ranges, rangeOffsetPair), t.ranges[r].start-u.start), t.ranges[r].end-u.start)
		}
		w.ranges = append(w.ranges, rangeEndOfList)
		w.addChildren(id)
	}
	if t.scopes[parent].firstChild != 0 {
		u.body = append(u.body, 0)
	}
}

func (w *dwarfWriter) endUnit() {
	const abbreviationsAt, addressesVersion, noSegments, padding = 0, 2, 0, 0
	u, at := w.unit, len(w.info)
	b := le.AppendUint32(append(le.AppendUint16(le.AppendUint32(w.info, 0), dwarfVersion), unitCompile, addressSize), abbreviationsAt)
	b = append(w.appendString(w.appendString(append(b, abbrevUnit), w.producer), w.name), languageC99)
	b = le.AppendUint32(le.AppendUint64(le.AppendUint32(b, uint32(len(w.lines))), address(u.start)), u.end-u.start)
	w.info = append(append(append(b, u.abstract...), u.body...), 0)
	putLength(w.info[at:])

	w.lines = u.lines.appendUnit(w.lines, w.model.strings)

	set := le.AppendUint32(le.AppendUint16(make([]byte, lengthSize), addressesVersion), uint32(at))
	set = le.AppendUint32(append(set, addressSize, noSegments), padding)
	set = le.AppendUint64(le.AppendUint64(set, address(u.start)), uint64(u.end-u.start))
	set = slices.Concat(set, make([]byte, 2*addressSize))
	putLength(set)
	w.addresses, w.unit = append(w.addresses, set...), nil
}

func (w *dwarfWriter) sections() []container.Section {
	if w.unit == nil {
		return nil
	}
	w.endUnit()
	putLength(w.ranges)
	return []container.Section{
		debugSection(".debug_abbrev", abbreviations()),
		debugSection(".debug_info", w.info),
		debugSection(".debug_aranges", w.addresses),
		debugSection(".debug_rnglists", w.ranges),
		debugSection(".debug_line", w.lines),
		debugSection(".debug_str", w.strings),
	}
}
