package wasm

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Names is what a module's name section calls its parts. The names are valid UTF-8, but may hold
// any character, control characters included.
type Names struct {
	Module   string
	Funcs    NameMap
	Locals   IndirectNameMap // by function
	Types    NameMap
	Tables   NameMap
	Memories NameMap
	Globals  NameMap
	Elems    NameMap
	Datas    NameMap
	Fields   IndirectNameMap // by type
	Tags     NameMap
}

// Naming gives a name to an index.
type Naming struct {
	Index uint32
	Name  string
}

// NameMap names some of an index space, in order of index.
type NameMap []Naming

// Name returns the name of index, or "" if it has none.
func (m NameMap) Name(index uint32) string {
	i, ok := slices.BinarySearchFunc(m, index, func(n Naming, index uint32) int { return cmp.Compare(n.Index, index) })
	if !ok {
		return ""
	}
	return m[i].Name
}

// IndirectNameMap holds the names inside each function or type.
type IndirectNameMap map[uint32]NameMap

// Names returns the contents of the name section, which it parses on the first call. Damage to a
// custom section must not make a module invalid, so it only loses the names from there to the end
// of their subsection. The caller must not modify the result.
func (m *Module) Names() Names {
	m.namesOnce.Do(func() {
		if s, ok := m.Custom("name"); ok {
			m.names = parseNames(s.Contents)
		}
	})
	return m.names
}

// OwnName returns Names().Module, without the memory that the other names would take.
func (m *Module) OwnName() string {
	s, _ := m.Custom("name")
	c := cursor{buf: s.Contents}
	if c.u8() != 0 {
		return ""
	}
	sub := cursor{buf: c.bytes(c.u32())}
	return sub.name()
}

// FuncName finds one name for an error, without the memory that Names would take. It cuts a long one short.
func (m *Module) FuncName(f FuncIndex) string {
	const funcNames, maxBytes = 1, 200
	s, _ := m.Custom("name")
	for c := (cursor{buf: s.Contents}); c.more(); {
		id, sub := c.u8(), cursor{buf: c.bytes(c.u32())}
		for n := sub.u32(); id == funcNames && n > 0 && sub.more(); n-- {
			if index, name := sub.u32(), sub.bytes(sub.u32()); FuncIndex(index) == f {
				return strings.ToValidUTF8(string(name[:min(len(name), maxBytes)]), "")
			}
		}
	}
	return ""
}

func parseNames(contents []byte) Names {
	var n Names
	maps := [...]*NameMap{1: &n.Funcs, 4: &n.Types, 5: &n.Tables, 6: &n.Memories, 7: &n.Globals, 8: &n.Elems, 9: &n.Datas, 11: &n.Tags}
	for c := (cursor{buf: contents}); c.more(); {
		id := int(c.u8())
		sub := cursor{buf: c.bytes(c.u32())}
		switch {
		case c.err != nil:
		case id == 0:
			n.Module = sub.name()
		case id == 2:
			n.Locals = sub.indirectNameMap()
		case id == 10:
			n.Fields = sub.indirectNameMap()
		case id < len(maps) && maps[id] != nil:
			*maps[id] = sub.nameMap()
		}
	}
	return n
}

func (c *cursor) nameMap() NameMap {
	var m NameMap
	for range c.count("names", math.MaxInt32) {
		n := Naming{Index: c.u32(), Name: c.name()}
		if c.err != nil {
			break
		}
		m = append(m, n)
	}
	slices.SortStableFunc(m, func(a, b Naming) int { return cmp.Compare(a.Index, b.Index) })
	return m
}

func (c *cursor) indirectNameMap() IndirectNameMap {
	m := IndirectNameMap{}
	for range c.count("name maps", math.MaxInt32) {
		if index, names := c.u32(), c.nameMap(); len(names) > 0 {
			m[index] = names
		}
	}
	return m
}
