package wasm

import (
	"fmt"
	"slices"
)

// A Cursor reads the numbers and names of a format that has modules in it. Its first error sticks, and
// every read then gives zero.
type Cursor struct{ c cursor }

// NewCursor returns a Cursor for the bytes b, which are at an offset in their file.
func NewCursor(b []byte, offset uint32) Cursor { return Cursor{cursor{buf: b, base: offset}} }

// Offset returns the place of the next byte in the file.
func (c *Cursor) Offset() uint32 { return c.c.base + uint32(c.c.pos) }

// Err returns the first error, or nil.
func (c *Cursor) Err() *Error { return c.c.err }

// Rest returns the bytes that have not been read.
func (c *Cursor) Rest() []byte { return c.c.buf[c.c.pos:] }

// Bytes reads n bytes.
func (c *Cursor) Bytes(n uint32) []byte { return c.c.bytes(n) }

// U32 reads an unsigned number.
func (c *Cursor) U32() uint32 { return c.c.u32() }

// S33 reads a signed number that may be an index.
func (c *Cursor) S33() int64 { return c.c.signed(33) }

// Count reads the length of a vector, which is at most limit and the number of bytes left.
func (c *Cursor) Count(what string, limit int) int { return c.c.count(what, limit) }

// Name reads a name.
func (c *Cursor) Name() string { return c.c.name() }

// ExternType is the type of something that a module imports or exports. Its Kind says which field counts.
type ExternType struct {
	Kind   ExternKind
	Func   TypeIndex // of a function or a tag
	Table  TableType
	Memory MemoryType
	Global GlobalType
}

// A TypeSpace has the types of several modules, and those that are declared between them, in one index
// space. The zero value is empty.
type TypeSpace struct {
	module     Module
	depths     []uint8
	signatures map[string]TypeIndex
}

// NotAType fills a place in a scope that has no type of a TypeSpace.
const NotAType TypeIndex = MaxTypes

// Len returns the number of types.
func (s *TypeSpace) Len() int { return len(s.module.Types) }

// Type returns type t.
func (s *TypeSpace) Type(t TypeIndex) *SubType { return &s.module.Types[t] }

// Adopt adds the types of m, and returns the index of the first.
func (s *TypeSpace) Adopt(m *Module) TypeIndex {
	first := TypeIndex(s.Len())
	shifted := func(list []ValType) []ValType {
		list = slices.Clone(list)
		for i := range list {
			list[i] = list[i].Shifted(first)
		}
		return list
	}
	for _, t := range m.Types {
		t.Func, t.Fields = FuncType{shifted(t.Func.Params), shifted(t.Func.Results)}, slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = t.Fields[i].Type.Shifted(first)
		}
		t.GroupStart += first
		if t.HasSuper {
			t.Super += first
		}
		s.add(t)
	}
	return first
}

// add appends a type, and registers its group if that is then whole.
func (s *TypeSpace) add(t SubType) {
	m := &s.module
	var depth uint8
	if t.HasSuper {
		depth = s.depths[t.Super] + 1
	}
	m.Types, s.depths = append(m.Types, t), append(s.depths, depth)
	if group := m.Types[t.GroupStart:]; len(group) == int(t.GroupLen) {
		m.typeIDs = m.registry.registerGroup(m.typeIDs, group)
		for i := int(t.GroupStart); i < len(m.Types); i++ {
			if int(m.typeIDs[i]) == len(m.firstType) {
				m.firstType = append(m.firstType, TypeIndex(i))
			}
		}
	}
}

// Shifted returns t as it is in a space where the types of its module begin at first.
func (t ValType) Shifted(first TypeIndex) ValType {
	if t.Kind == KindRef && t.Heap >= 0 {
		t.Heap += HeapType(first)
	}
	return t
}

// Signature returns the index of a plain function type, which it adds the first time.
func (s *TypeSpace) Signature(f FuncType) TypeIndex {
	t := SubType{Func: f, Final: true, GroupStart: TypeIndex(s.Len()), GroupLen: 1}
	key := string(appendSubType(nil, &t, s.module.typeIDs))
	if known, ok := s.signatures[key]; ok {
		return known
	}
	if s.signatures == nil {
		s.signatures = map[string]TypeIndex{}
	}
	s.signatures[key] = t.GroupStart
	s.add(t)
	return t.GroupStart
}

// read runs a decoder whose indexes of types are places in scope.
func (s *TypeSpace) read(c *Cursor, scope []TypeIndex, read func(*decoder)) {
	d := decoder{cursor: c.c, m: &s.module, depths: s.depths, scope: &typeScope{scope, TypeIndex(s.Len())}}
	read(&d)
	c.c, s.depths = d.cursor, d.depths
}

// ReadGroup reads a recursion group that may refer to the types in scope, and appends its own to those.
func (s *TypeSpace) ReadGroup(c *Cursor, scope []TypeIndex) []TypeIndex {
	first := s.Len()
	s.read(c, scope, (*decoder).recursionGroup)
	for t := first; t < s.Len(); t++ {
		scope = append(scope, TypeIndex(t))
	}
	return scope
}

// ReadExtern reads the type of an import or an export that may refer to the types in scope.
func (s *TypeSpace) ReadExtern(c *Cursor, scope []TypeIndex) (t ExternType) {
	s.read(c, scope, func(d *decoder) {
		switch t.Kind = d.externKind("import or export"); t.Kind {
		case ExternFunc:
			t.Func = d.funcTypeIndex()
		case ExternTable:
			t.Table = d.tableType()
		case ExternMemory:
			t.Memory = d.memoryType()
		case ExternGlobal:
			t.Global = d.globalType()
		case ExternTag:
			d.tag()
			t.Func, d.m.Tags = d.m.Tags[0], nil
		}
	})
	return t
}

// typeScope gives the indexes that a decoder reads their place in a TypeSpace. Those past known are
// of the group that is being read.
type typeScope struct {
	known []TypeIndex
	group TypeIndex
}

func (s *typeScope) place(i uint32) uint32 {
	switch {
	case s == nil:
		return i
	case int64(i) < int64(len(s.known)):
		return uint32(s.known[i])
	}
	return uint32(s.group) + min(i-uint32(len(s.known)), MaxTypes)
}

// ExternType returns the type of an entry of an index space, where m's types begin at first.
func (m *Module) ExternType(kind ExternKind, index uint32, first TypeIndex) ExternType {
	t := ExternType{Kind: kind}
	switch kind {
	case ExternFunc:
		t.Func = first + m.Funcs[index]
	case ExternTable:
		t.Table = m.Tables[index].TableType
		t.Table.Elem = t.Table.Elem.Shifted(first)
	case ExternMemory:
		t.Memory = m.Memories[index]
	case ExternGlobal:
		t.Global = m.Globals[index].GlobalType
		t.Global.Type = t.Global.Type.Shifted(first)
	case ExternTag:
		t.Func = first + m.Tags[index]
	}
	return t
}

// Mismatch says why something of type have cannot be imported as want, or returns "" if it can.
func (s *TypeSpace) Mismatch(have, want ExternType) string {
	m := &s.module
	same := func(a, b ValType) bool { return m.Matches(a, b) && m.Matches(b, a) }
	differ := func(found, expected any) string {
		return fmt.Sprintf("expected %v %v, found %v", want.Kind, expected, found)
	}
	haveFunc, wantFunc := nonNull(HeapType(have.Func)), nonNull(HeapType(want.Func))
	switch kind := want.Kind; {
	case have.Kind != kind:
		return fmt.Sprintf("expected %v, found %v", kind, have.Kind)
	case kind == ExternFunc && !m.Matches(haveFunc, wantFunc), kind == ExternTag && !same(haveFunc, wantFunc):
		return differ(&m.Types[have.Func].Func, &m.Types[want.Func].Func)
	case kind == ExternTable && !same(have.Table.Elem, want.Table.Elem):
		return differ(have.Table.Elem, want.Table.Elem)
	case kind == ExternTable && !have.Table.within(want.Table.Limits):
		return differ(have.Table.Limits, want.Table.Limits)
	case kind == ExternMemory && have.Memory.Shared != want.Memory.Shared:
		return "only one of the memories is shared"
	case kind == ExternMemory && !have.Memory.within(want.Memory.Limits):
		return differ(have.Memory.Limits, want.Memory.Limits)
	case kind == ExternGlobal && have.Global.Mutable != want.Global.Mutable:
		return "only one of the globals is mutable"
	case kind == ExternGlobal && (!m.Matches(have.Global.Type, want.Global.Type) || want.Global.Mutable && !same(have.Global.Type, want.Global.Type)):
		return differ(have.Global.Type, want.Global.Type)
	}
	return ""
}

func (l *Limits) within(outer Limits) bool {
	return l.Is64 == outer.Is64 && l.BytePages == outer.BytePages && l.Min >= outer.Min && (!outer.HasMax || l.HasMax && l.Max <= outer.Max)
}
