package wat

import (
	"slices"

	"github.com/pithwasm/pith/internal/wat/sexpr"
)

var primitiveCodes = map[string]byte{
	"bool": 0x7f, "s8": 0x7e, "u8": 0x7d, "s16": 0x7c, "u16": 0x7b, "s32": 0x7a, "u32": 0x79, "s64": 0x78, "u64": 0x77,
	"f32": 0x76, "f64": 0x75, "char": 0x74, "string": 0x73, "error-context": 0x64,
}

var compoundCodes = map[string]byte{
	"record": 0x72, "variant": 0x71, "list": 0x70, "tuple": 0x6f, "flags": 0x6e, "enum": 0x6d, "option": 0x6b, "result": 0x6a,
	"own": 0x69, "borrow": 0x68, "stream": 0x66, "future": 0x65, "map": 0x63, "instance": 0x42, "component": 0x41, "resource": 0x3f,
}

const codeFixedList = 0x67

// externType reads the rest of the type of an import or an export.
func (c *component) externType(s sort, l *list) []byte {
	defer l.end()
	if s != sortType {
		return append(s.code(), c.typeUse(s, l)...)
	}
	if sub := l.sub("sub"); sub != nil && sub.word("resource") {
		return append(s.code(), 1)
	}
	eq := l.sub("eq")
	if eq == nil {
		l.expected("(eq ...) or (sub resource)")
	}
	return slices.Concat(s.code(), []byte{0}, c.useAll(eq, sortType))
}

// typeUse reads the index of the type of something of sort s, or defines that type.
func (c *component) typeUse(s sort, l *list) []byte {
	space := sortType
	if s == sortModule {
		space = sortCoreType
	}
	if n := l.peek(0); len(l.items) == 1 && n.Head() == "type" && len(n.Items) > 1 && isIndex(n.Items[1]) && n.Items[len(n.Items)-1].Kind != sexpr.List {
		return c.useAll(l.sub("type"), space)
	}
	switch s {
	case sortModule:
		c.emit(l, inCoreTypes, c.moduleType(l))
	case sortFunc:
		c.emit(l, inTypes, c.funcType(l))
	default:
		c.emit(l, inTypes, []byte{compoundCodes[string(s)]}, c.declarations(l, ""))
	}
	return leb(c.declare(l, space, binding{}))
}

func (c *component) declarations(l *list, id string) []byte {
	inner := newComponent(c, id, true)
	inner.definitions(l)
	return inner.out.encode()
}

func (c *component) funcType(l *list) []byte {
	code := byte(0x40)
	if l.word("async") {
		code = 0x43
	}
	params := c.labelled(l, "param", c.valType)
	return slices.Concat([]byte{code}, params, c.resultList(l))
}

func (c *component) resultList(l *list) []byte {
	result := l.sub("result")
	if result == nil {
		return []byte{1, 0}
	}
	defer result.end()
	return append([]byte{0}, c.valType(result)...)
}

func (c *component) labelled(outer *list, keyword string, member func(*list) []byte) []byte {
	var v vector
	for l := outer.sub(keyword); l != nil; l = outer.sub(keyword) {
		l.id()
		v.add(sized(l.name()), member(l))
		l.end()
	}
	return v.encode()
}

func (c *component) valType(l *list) []byte {
	switch n := l.peek(0); {
	case isIndex(n):
		return signedLEB(int64(c.index(l, sortType)))
	case n.Kind == sexpr.Atom:
		return c.defType(l, "")
	}
	c.emit(l, inTypes, c.defType(l, ""))
	return signedLEB(int64(c.declare(l, sortType, binding{})))
}

func (c *component) optionalType(l *list) []byte {
	if l == nil || !l.more() || l.peek(0).Head() == "error" {
		return []byte{0}
	}
	return append([]byte{1}, c.valType(l)...)
}

func (c *component) defType(outer *list, id string) []byte {
	if n := outer.peek(0); n.Kind == sexpr.Atom && primitiveCodes[n.Text] != 0 {
		return []byte{primitiveCodes[outer.next().Text]}
	}
	keyword, l := outer.form("a type")
	defer l.end()
	code := []byte{compoundCodes[keyword]}
	var members vector
	switch keyword {
	case "func":
		return c.funcType(l)
	case "instance", "component":
		return append(code, c.declarations(l, id)...)
	case "record":
		return append(code, c.labelled(l, "field", c.valType)...)
	case "variant":
		return append(code, c.labelled(l, "case", func(l *list) []byte { return append(c.optionalType(l), 0) })...)
	case "list":
		elem := c.valType(l)
		if l.more() {
			return slices.Concat([]byte{codeFixedList}, elem, leb(l.unsigned(32)))
		}
		return append(code, elem...)
	case "map":
		return slices.Concat(code, c.valType(l), c.valType(l))
	case "option":
		return append(code, c.valType(l)...)
	case "stream", "future":
		return append(code, c.optionalType(l)...)
	case "result":
		return slices.Concat(code, c.optionalType(l), c.optionalType(l.sub("error")))
	case "own", "borrow":
		return append(code, c.useAll(l, sortType)...)
	case "resource":
		return append(code, c.resource(l)...)
	case "tuple":
		for l.more() {
			members.add(c.valType(l))
		}
	case "flags", "enum":
		for l.more() {
			members.add(sized(l.name()))
		}
	default:
		l.fail("unknown kind of type %s", keyword)
	}
	return append(code, members.encode()...)
}

func (c *component) resource(l *list) []byte {
	rep := l.sub("rep")
	if rep == nil {
		l.expected("(rep i32)")
	}
	b := c.core.valueType(rep)
	if destructor := l.sub("dtor"); destructor != nil {
		return slices.Concat(b, []byte{1}, c.useAll(destructor, sortCoreFunc))
	}
	return append(b, 0)
}

func (c *component) coreType(l *list, b binding) uint32 {
	if declarations := l.sub("module"); declarations != nil {
		c.emit(l, inCoreTypes, c.moduleType(declarations))
		return c.declare(l, sortCoreType, b)
	}
	index := c.spaces[sortCoreType].declare(l, b)
	c.emit(l, inCoreTypes, coreGroup(c.core, group{members: []*list{l}}))
	return index
}

// coreGroup encodes core types as a component has them.
func coreGroup(m *module, g group) []byte {
	m.defined[types] = vector{}
	m.defineGroup(g)
	b := m.defined[types].items
	m.defined[types] = vector{}
	if b[0] == codeSub {
		return append([]byte{0}, b...)
	}
	return b
}

func (c *component) moduleType(outer *list) []byte {
	const importCode, typeCode, aliasCode, exportCode = 0, 1, 2, 3
	inner := newComponent(c, "", true)
	m := inner.core
	var declarations vector
	alias := func(l *list, target []byte, b binding) {
		declarations.add([]byte{aliasCode, 0x10, 0x01}, target)
		inner.declare(l, sortCoreType, b)
	}
	extern := func(code byte, names []byte, l *list) {
		f := field{from: names}
		f.keyword, f.rest = l.form("a type")
		f.rest.id()
		if n := f.rest.peek(0); n.Head() == "type" && len(n.Items) == 2 && isID(n.Items[1]) {
			if id, _ := n.Items[1].ID(); !m.spaces[types].has(id) && c.spaces[sortCoreType].has(id) {
				alias(l, append(leb(1), leb(c.spaces[sortCoreType].ids[id])...), binding{id: id})
			}
		}
		m.imports = vector{}
		m.defineExtern(f)
		f.rest.end()
		if implied := m.defined[types]; implied.count > 0 {
			declarations.add([]byte{typeCode}, implied.items)
			m.spaces[types].declare(l, binding{})
			m.defined[types] = vector{}
		}
		declarations.add([]byte{code}, m.imports.items)
	}
	for outer.more() {
		keyword, l := outer.form("a declaration")
		switch {
		case keyword == "import":
			extern(importCode, importNames(l), l)
		case keyword == "export":
			extern(exportCode, sized(l.name()), l)
		case keyword == "type":
			declarations.add([]byte{typeCode}, coreGroup(m, group{members: []*list{m.declareType(l)}}))
		case keyword == "rec":
			declarations.add([]byte{typeCode}, coreGroup(m, m.declareGroup(l)))
		case keyword == "alias" && l.word("outer"):
			target := inner.outerItem(l, sortCoreType)
			_, rest := sorted(l, true)
			alias(l, target, rest.binding())
		default:
			l.fail("unknown declaration %s", keyword)
		}
		l.end()
	}
	return append([]byte{0x50}, declarations.encode()...)
}
