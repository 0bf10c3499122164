package wat

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// kind is one of a module's index spaces. Those that can be imported have their numbers in the binary format.
type kind uint8

const (
	funcs kind = iota
	tables
	memories
	globals
	tags
	types
	elems
	datas
	numKinds
)

var keywords = [numKinds]string{"func", "table", "memory", "global", "tag", "type", "elem", "data"}

// externKind looks up a keyword that can be imported or exported.
func externKind(keyword string) (kind, bool) {
	i := slices.Index(keywords[:types], keyword)
	return kind(i), i >= 0
}

// module gathers the contents of each section.
type module struct {
	name    string
	spaces  [numKinds]space
	defined [numKinds]vector // without imports

	imports, exports, bodies vector
	start, customSections    []byte
	hasDefinitions           bool // after which no import may come
	needsDataCount           bool

	definitions []definition      // by type index
	implied     map[string]uint32 // the type that each encoded signature stands for

	localNames, labelNames, fieldNames vector
}

func newModule() *module {
	m := &module{implied: map[string]uint32{}}
	for k, keyword := range keywords {
		m.spaces[k].noun = keyword
	}
	return m
}

// field is a field of a module, read as far as declaring it takes.
type field struct {
	keyword string
	index   uint32
	exports []string
	from    []byte // the encoded names of an import
	rest    *list
}

func (m *module) assemble(l *list) {
	var fields []field
	var groups []group
	for l.more() {
		switch keyword, rest := l.form("a field of a module"); keyword {
		case "type":
			groups = append(groups, group{members: []*list{m.declareType(rest)}})
		case "rec":
			groups = append(groups, m.declareGroup(rest))
		default:
			fields = append(fields, m.declare(keyword, rest))
		}
	}
	for _, g := range groups {
		m.defineGroup(g)
	}
	for _, f := range fields {
		m.define(f)
		f.rest.end()
	}
}

func (m *module) declare(keyword string, l *list) field {
	f := field{keyword: keyword, rest: l}
	switch keyword {
	case "elem":
		m.spaces[elems].declare(l, l.binding())
	case "data":
		m.spaces[datas].declare(l, l.binding())
	case "export", "start", "@custom":
	case "import":
		f.from = importNames(l)
		f.keyword, f.rest = l.form("what to import")
		l.end()
		m.declareExtern(&f)
	default:
		m.declareExtern(&f)
	}
	return f
}

func importNames(l *list) []byte { return append(sized(l.name()), sized(l.name())...) }

func (m *module) declareExtern(f *field) {
	l := f.rest
	k, ok := externKind(f.keyword)
	if !ok {
		l.fail("unknown field %s", f.keyword)
	}
	f.index = m.spaces[k].declare(l, l.binding())
	for export := l.sub("export"); export != nil; export = l.sub("export") {
		f.exports = append(f.exports, export.name())
		export.end()
	}
	if names := l.sub("import"); names != nil {
		f.from = importNames(names)
		names.end()
	}
	switch {
	case f.from == nil:
		m.hasDefinitions = true
	case m.hasDefinitions:
		l.fail("an import must come before all definitions")
	}
	switch {
	case k == tables && hasSegment(l):
		m.spaces[elems].declare(l, binding{})
	case k == memories && hasSegment(l):
		m.spaces[datas].declare(l, binding{})
	}
}

// hasSegment reports whether a table or memory is written with its contents.
func hasSegment(l *list) bool {
	return slices.ContainsFunc(l.items, func(n sexpr.Node) bool { return n.Head() == "elem" || n.Head() == "data" })
}

func (m *module) define(f field) {
	switch l := f.rest; f.keyword {
	case "elem":
		m.elem(l)
	case "data":
		m.data(l)
	case "export":
		name := l.name()
		keyword, target := l.form("what to export")
		k, ok := externKind(keyword)
		if !ok {
			l.fail("cannot export a %s", keyword)
		}
		m.export(name, k, m.spaces[k].lastIndex(target))
	case "start":
		if m.start != nil {
			l.fail("a second start function")
		}
		m.start = leb(m.spaces[funcs].index(l))
	case "@custom":
		m.customSections = append(m.customSections, customSection(l.name(), l.contents())...)
	default:
		m.defineExtern(f)
	}
}

func (m *module) export(name string, k kind, index uint32) {
	m.exports.add(sized(name), []byte{byte(k)}, leb(index))
}

func (m *module) defineExtern(f field) {
	k, _ := externKind(f.keyword)
	for _, name := range f.exports {
		m.export(name, k, f.index)
	}
	var encoded []byte
	switch k {
	case funcs:
		encoded = m.function(f)
	case tables:
		encoded = m.table(f)
	case memories:
		encoded = m.memory(f)
	case globals:
		encoded = m.global(f)
	case tags:
		encoded = append([]byte{0}, leb(m.typeUse(f.rest, &space{noun: "parameter"}))...)
	}
	if f.from != nil {
		m.imports.add(f.from, []byte{byte(k)}, encoded)
	} else {
		m.defined[k].add(encoded)
	}
}

func (m *module) function(f field) []byte {
	c := m.newCode()
	typ := m.typeUse(f.rest, &c.locals)
	if f.from == nil {
		m.bodies.add(sized(c.body(f.rest, typ)))
		m.localNames.addNames(f.index, &c.locals)
		m.labelNames.addNames(f.index, &c.blocks)
		m.needsDataCount = m.needsDataCount || c.usesData
	}
	return leb(typ)
}

func (m *module) global(f field) []byte {
	typ := m.mutableType(f.rest)
	if f.from != nil {
		return typ
	}
	return append(typ, m.expression(f.rest)...)
}

func (m *module) table(f field) []byte {
	l := f.rest
	size := addressType(l)
	if hasSegment(l) {
		typ := m.valueType(l)
		size.fix(uint64(m.inlineElem(l, typ, f.index, size.origin())))
		return append(typ, size.encode()...)
	}
	size.read(l)
	typ := append(m.valueType(l), size.encode()...)
	if f.from != nil || !l.more() {
		return typ
	}
	return slices.Concat([]byte{0x40, 0}, typ, m.expression(l))
}

func (m *module) memory(f field) []byte {
	l := f.rest
	size := addressType(l)
	if !hasSegment(l) {
		size.read(l)
	}
	if l.word("shared") {
		size.flags |= isShared
	}
	pageSize := uint64(wasm.PageSize)
	if custom := l.sub("pagesize"); custom != nil {
		pageSize = custom.unsigned(32)
		custom.end()
		size.flags, size.pageBits = size.flags|hasPageSize, log2(l, pageSize)
	}
	if data := l.sub("data"); data != nil {
		contents := data.contents()
		size.fix((uint64(len(contents)) + pageSize - 1) / pageSize)
		m.activeData(f.index, size.origin(), contents)
	}
	return size.encode()
}
