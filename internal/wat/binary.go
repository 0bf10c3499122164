package wat

import (
	"encoding/binary"
	"slices"
)

func leb[T uint32 | uint64 | int](n T) []byte { return binary.AppendUvarint(nil, uint64(n)) }

func signedLEB(n int64) []byte {
	var b []byte
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n)&0x7f)
}

// sized puts a length before contents.
func sized[T string | []byte](contents T) []byte { return append(leb(len(contents)), contents...) }

// vector is a count and that many encoded items.
type vector struct {
	count int
	items []byte
}

// add appends one item, given in parts.
func (v *vector) add(parts ...[]byte) {
	v.count++
	for _, part := range parts {
		v.items = append(v.items, part...)
	}
}

// addNames appends the names inside one function or type, if it has any.
func (v *vector) addNames(owner uint32, inner *space) {
	if inner.names.count > 0 {
		v.add(leb(owner), inner.names.encode())
	}
}

func (v *vector) encode() []byte { return append(leb(v.count), v.items...) }

// section encodes v as a section or a subsection, which is left out if it is empty.
func (v *vector) section(id byte) []byte {
	if v.count == 0 {
		return nil
	}
	return section(id, v.encode())
}

// section is nothing if there are no contents.
func section(id byte, contents []byte) []byte {
	if len(contents) == 0 {
		return nil
	}
	return append([]byte{id}, sized(contents)...)
}

func customSection(name string, contents []byte) []byte {
	return section(0, append(sized(name), contents...))
}

func (m *module) encode() []byte {
	var dataCount []byte
	if m.needsDataCount {
		dataCount = leb(m.spaces[datas].count)
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		m.defined[types].section(1),
		m.imports.section(2),
		m.defined[funcs].section(3),
		m.defined[tables].section(4),
		m.defined[memories].section(5),
		m.defined[tags].section(13),
		m.defined[globals].section(6),
		m.exports.section(7),
		section(8, m.start),
		m.defined[elems].section(9),
		section(12, dataCount),
		m.bodies.section(10),
		m.defined[datas].section(11),
		m.customSections,
		m.nameSection(),
	)
}

func (m *module) nameSection() []byte {
	var names []byte
	if m.name != "" {
		names = section(0, sized(m.name))
	}
	for i, subsection := range []*vector{
		&m.spaces[funcs].names, &m.localNames, &m.labelNames, &m.spaces[types].names, &m.spaces[tables].names,
		&m.spaces[memories].names, &m.spaces[globals].names, &m.spaces[elems].names, &m.spaces[datas].names,
		&m.fieldNames, &m.spaces[tags].names,
	} {
		names = append(names, subsection.section(byte(1+i))...)
	}
	if names == nil {
		return nil
	}
	return customSection("name", names)
}
