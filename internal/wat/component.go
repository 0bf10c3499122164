package wat

import (
	"slices"

	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// A sort is an index space of a component, as the text has it.
type sort string

const (
	sortCoreFunc     sort = "core func"
	sortCoreTable    sort = "core table"
	sortCoreMemory   sort = "core memory"
	sortCoreType     sort = "core type"
	sortModule       sort = "core module"
	sortCoreInstance sort = "core instance"
	sortFunc         sort = "func"
	sortType         sort = "type"
	sortComponent    sort = "component"
	sortInstance     sort = "instance"
)

var sortCodes = map[sort][]byte{
	sortCoreFunc: {0, 0}, sortCoreTable: {0, 1}, sortCoreMemory: {0, 2}, "core global": {0, 3}, "core tag": {0, 4},
	sortCoreType: {0, 0x10}, sortModule: {0, 0x11}, sortCoreInstance: {0, 0x12},
	sortFunc: {1}, sortType: {3}, sortComponent: {4}, sortInstance: {5},
}

func (s sort) code() []byte { return slices.Clip(sortCodes[s]) }
func (s sort) isCore() bool { return len(sortCodes[s]) == 2 }

// The sections of a component.
const (
	inModules byte = iota + 1
	inCoreInstances
	inCoreTypes
	inComponents
	inInstances
	inAliases
	inTypes
	inCanon
	_
	inImports
	inExports
)

// declarationCodes has the byte that begins, in a type, what a component would have in a section.
var declarationCodes = map[byte]byte{inCoreTypes: 0, inTypes: 1, inAliases: 2, inImports: 3, inExports: 4}

// component is a component, or the type of a component or an instance. It is read once, since nothing
// refers forwards. Whatever the text has inline becomes a definition before the one that uses it.
type component struct {
	outer  *component
	id     string
	isType bool
	spaces map[sort]*space
	// core reads the core types.
	core *module
	// out has the sections, or the declarations.
	out vector
	// inlineExports come after all else, as in Wasmtime.
	inlineExports vector
}

func newComponent(outer *component, id string, isType bool) *component {
	c := &component{outer: outer, id: id, isType: isType, spaces: map[sort]*space{}, core: newModule()}
	for s := range sortCodes {
		c.spaces[s] = &space{noun: string(s)}
	}
	c.spaces[sortCoreType] = &c.core.spaces[types]
	return c
}

func assembleComponent(outer *component, id string, l *list) []byte {
	c := newComponent(outer, id, false)
	c.definitions(l)
	b := append([]byte("\x00asm\x0d\x00\x01\x00"), append(c.out.items, c.inlineExports.section(inExports)...)...)
	if names := &c.spaces[sortModule].names; names.count > 0 {
		b = append(b, customSection("component-name", section(1, append(sortModule.code(), names.encode()...)))...)
	}
	return b
}

// emit gives a definition a section of its own.
func (c *component) emit(l *list, in byte, parts ...[]byte) {
	switch code, ok := declarationCodes[in]; {
	case c.isType && !ok:
		l.fail("a type cannot have such a definition")
	case c.isType:
		c.out.add([]byte{code}, slices.Concat(parts...))
	case in == inModules || in == inComponents:
		c.out.add(section(in, slices.Concat(parts...)))
	default:
		c.out.add(section(in, append([]byte{1}, slices.Concat(parts...)...)))
	}
}

// declare gives the next index of a sort to b. A core type that is declared here has no structure to know.
func (c *component) declare(l *list, s sort, b binding) uint32 {
	if s == sortCoreType {
		c.core.definitions = append(c.core.definitions, definition{})
	}
	return c.spaces[s].declare(l, b)
}

// sorted reads a list that begins with a sort. With inCore, the word core is left out.
func sorted(outer *list, inCore bool) (sort, *list) {
	keyword, l := outer.form("a sort")
	if keyword == "core" {
		keyword += " " + l.atom("a core sort")
	} else if inCore {
		keyword = "core " + keyword
	}
	if sortCodes[sort(keyword)] == nil {
		l.fail("unknown sort %s", keyword)
	}
	return sort(keyword), l
}

func (c *component) definitions(outer *list) {
	for outer.more() {
		var l *list
		switch next := outer.peek(0); {
		case next.Head() == "core" && len(next.Items) > 1 && next.Items[1].Is("rec"):
			l = outer.sub("core")
			l.next()
			c.emit(l, inCoreTypes, coreGroup(c.core, c.core.declareGroup(l)))
		case next.Head() == "import":
			l = outer.sub("import")
			c.declareExtern(inImports, externName(l), l)
		case next.Head() == "export" && c.isType:
			l = outer.sub("export")
			c.declareExtern(inExports, externName(l), l)
		case next.Head() == "export":
			l = outer.sub("export")
			c.export(l)
		case next.Head() == "alias":
			l = outer.sub("alias")
			c.aliasFirst(l)
		case next.Head() == "canon":
			l = outer.sub("canon")
			c.canonFirst(l)
		default:
			var s sort
			s, l = sorted(outer, false)
			c.definition(s, l)
		}
		l.end()
	}
}

// definition reads what begins with its sort.
func (c *component) definition(s sort, l *list) {
	b := l.binding()
	var exports [][]byte
	for isInline(l.peek(0), "export") {
		exports = append(exports, externName(l.sub("export")))
	}
	var index uint32
	switch last := l.peek(max(len(l.items)-1, 0)); {
	case isInline(l.peek(0), "import"):
		c.emit(l, inImports, externName(l.sub("import")), c.externType(s, l))
		index = c.declare(l, s, b)
	case len(l.items) == 1 && last.Head() == "alias" && last.Items[len(last.Items)-1].Kind != sexpr.List:
		c.alias(s, l.sub("alias"))
		index = c.declare(l, s, b)
	case s == sortCoreType:
		index = c.coreType(l, b)
	default:
		c.body(s, b, l)
		index = c.declare(l, s, b)
	}
	for _, name := range exports {
		c.inlineExports.add(name, s.code(), leb(index), []byte{0})
	}
}

// isInline reports whether n is an import or an export with only a name and its attributes.
func isInline(n sexpr.Node, keyword string) bool {
	if n.Head() != keyword || len(n.Items) < 2 || n.Items[1].Kind != sexpr.String {
		return false
	}
	return !slices.ContainsFunc(n.Items[2:], func(n sexpr.Node) bool { return !slices.Contains(attributeNames, n.Head()) })
}

func (c *component) body(s sort, b binding, l *list) {
	switch s {
	case sortModule:
		m := newModule()
		m.name = b.name
		m.assemble(l)
		c.emit(l, inModules, m.encode())
	case sortComponent:
		c.emit(l, inComponents, assembleComponent(c, b.id, l))
	case sortCoreInstance:
		c.emit(l, inCoreInstances, c.instance(l, true))
	case sortInstance:
		c.emit(l, inInstances, c.instance(l, false))
	case sortType:
		c.emit(l, inTypes, c.defType(l, b.id))
	case sortFunc, sortCoreFunc:
		signature := l.until(func(n sexpr.Node) bool { return n.Head() == "canon" })
		canon := l.sub("canon")
		if canon == nil {
			l.expected("a canonical definition")
		}
		c.canon(canon, signature)
	default:
		l.expected("an alias")
	}
}

// index reads a number or an identifier. One of an outer scope gets an alias.
func (c *component) index(l *list, s sort) uint32 {
	id, _ := l.peek(0).ID()
	from, levels := c, 0
	for ; from != nil && !from.spaces[s].has(id); from = from.outer {
		levels++
	}
	if from == nil || from == c {
		return c.spaces[s].index(l)
	}
	if s != sortType && s != sortCoreType && s != sortModule && s != sortComponent {
		l.fail("the %s $%s is of an outer component", s, id)
	}
	c.emit(l, inAliases, s.code(), []byte{2}, leb(levels), leb(from.spaces[s].index(l)))
	return c.declare(l, s, binding{})
}

// item reads a sort and an index, or a path of exports from an instance.
func (c *component) item(outer *list, inCore bool) (sort, uint32) {
	s, l := sorted(outer, inCore)
	return s, c.path(l, s)
}

func (c *component) path(l *list, s sort) uint32 {
	if l.peek(1).Kind != sexpr.String {
		defer l.end()
		return c.index(l, s)
	}
	holder, code := sortInstance, byte(0)
	if s.isCore() && s != sortModule {
		holder, code = sortCoreInstance, 1
	}
	index := c.index(l, holder)
	for l.more() {
		name, found := l.name(), s
		if l.more() {
			found = holder
		}
		c.emit(l, inAliases, found.code(), []byte{code}, leb(index), sized(name))
		index = c.declare(l, found, binding{})
	}
	return index
}

// use reads an index of a known sort, in any of its forms.
func (c *component) use(l *list, s sort) []byte {
	if l.peek(0).Kind != sexpr.List {
		return leb(c.index(l, s))
	}
	found, index := c.item(l, s.isCore())
	if found != s {
		l.fail("expected a %s, found a %s", s, found)
	}
	return leb(index)
}

// useAll is use for the rest of a list, which may also be a bare path.
func (c *component) useAll(l *list, s sort) []byte {
	if l.peek(0).Kind != sexpr.List {
		return leb(c.path(l, s))
	}
	defer l.end()
	return c.use(l, s)
}

// allButLast reads the items before the last.
func (l *list) allButLast() *list {
	n := max(len(l.items)-1, 0)
	before := &list{l.items[:n], l.line}
	l.items = l.items[n:]
	return before
}

func (c *component) aliasFirst(l *list) {
	target := l.allButLast()
	s, rest := sorted(l, false)
	c.alias(s, target)
	c.declare(l, s, rest.binding())
	rest.end()
}

func (c *component) alias(s sort, l *list) {
	switch {
	case l.word("export"):
		c.emit(l, inAliases, s.code(), []byte{0}, leb(c.index(l, sortInstance)), sized(l.name()))
	case l.word("core") && l.word("export"):
		c.emit(l, inAliases, s.code(), []byte{1}, leb(c.index(l, sortCoreInstance)), sized(l.name()))
	case l.word("outer"):
		c.emit(l, inAliases, s.code(), []byte{2}, c.outerItem(l, s))
	default:
		l.expected("export, core export or outer")
	}
	l.end()
}

// outerItem reads a scope and an index in it. A number of levels may be too large.
func (c *component) outerItem(l *list, s sort) []byte {
	from, levels := c, uint64(0)
	if id := l.id(); id != "" {
		for ; from.id != id; from, levels = from.outer, levels+1 {
			if from.outer == nil {
				l.fail("unknown component $%s", id)
			}
		}
	} else {
		levels = l.unsigned(32)
		for i := uint64(0); i < levels && from.outer != nil; i++ {
			from = from.outer
		}
	}
	return append(leb(levels), leb(from.spaces[s].index(l))...)
}

var attributeNames = []string{"implements", "versionsuffix", "external-id"}

func externName(l *list) []byte {
	name := sized(l.name())
	var attributes vector
	for seen := map[string]bool{}; slices.Contains(attributeNames, l.peek(0).Head()); {
		keyword, rest := l.form("an attribute")
		if seen[keyword] {
			l.fail("a second %s", keyword)
		}
		seen[keyword] = true
		attributes.add(leb(slices.Index(attributeNames, keyword)), sized(rest.name()))
		rest.end()
	}
	if attributes.count == 0 {
		return append([]byte{0}, name...)
	}
	return slices.Concat([]byte{2}, name, attributes.encode())
}

func (c *component) declareExtern(in byte, name []byte, outer *list) {
	s, l := sorted(outer, false)
	b := l.binding()
	c.emit(l, in, name, c.externType(s, l))
	c.declare(l, s, b)
}

func (c *component) export(l *list) {
	b, name := l.binding(), externName(l)
	s, index := c.item(l, false)
	ascribed := []byte{0}
	if l.more() {
		ascribed = append([]byte{1}, c.externType(sorted(l, false))...)
	}
	c.emit(l, inExports, name, s.code(), leb(index), ascribed)
	c.declare(l, s, b)
}

func (c *component) instance(outer *list, core bool) []byte {
	l := outer.sub("instantiate")
	if l == nil {
		return c.bundle(outer, core)
	}
	definition, instance, in := sortComponent, sortInstance, inInstances
	if core {
		definition, instance, in = sortModule, sortCoreInstance, inCoreInstances
	}
	head := append([]byte{0}, c.use(l, definition)...)
	var args vector
	for with := l.sub("with"); with != nil; with = l.sub("with") {
		name := sized(with.name())
		s, rest := sorted(with, core)
		with.end()
		if s == instance && !isIndex(rest.peek(0)) {
			c.emit(l, in, c.bundle(rest, core))
			args.add(name, itemCode(s, core), leb(c.declare(l, s, binding{})))
		} else {
			args.add(name, itemCode(s, core), leb(c.path(rest, s)))
		}
	}
	l.end()
	return append(head, args.encode()...)
}

func itemCode(s sort, inCore bool) []byte {
	if inCore {
		return s.code()[1:]
	}
	return s.code()
}

func (c *component) bundle(outer *list, core bool) []byte {
	var exports vector
	for l := outer.sub("export"); l != nil; l = outer.sub("export") {
		var name []byte
		if core {
			name = sized(l.name())
		} else {
			name = externName(l)
		}
		s, index := c.item(l, core)
		exports.add(name, itemCode(s, core), leb(index))
		l.end()
	}
	outer.end()
	return append([]byte{1}, exports.encode()...)
}
