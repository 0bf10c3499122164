package wat

import (
	"bytes"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// The flags that begin a segment.
const (
	passive        = 1
	hasTarget      = 2
	declarative    = 3
	hasExpressions = 4
)

var funcRef = valueTypes["funcref"]

// placement says where a segment goes. It has an offset if it is active.
type placement struct {
	flags  byte
	target uint32
	offset []byte
}

func (m *module) placement(l *list, k kind) placement {
	var p placement
	if target := l.sub(keywords[k]); target != nil {
		p.flags, p.target = hasTarget, m.spaces[k].lastIndex(target)
	} else if isNumber(l.peek(0)) {
		p.flags, p.target = hasTarget, m.spaces[k].index(l)
	} else if head := l.peek(0).Head(); head == "" || head == "ref" {
		return placement{flags: passive}
	}
	p.offset = m.wrappedExpression(l, "offset")
	return p
}

func (p placement) encode() []byte {
	if p.flags&^hasExpressions == hasTarget {
		return slices.Concat([]byte{p.flags}, leb(p.target), p.offset)
	}
	return append([]byte{p.flags}, p.offset...)
}

// wrappedExpression reads an expression in a list with a keyword, or one folded instruction.
func (m *module) wrappedExpression(l *list, keyword string) []byte {
	if inner := l.sub(keyword); inner != nil {
		return m.expression(inner)
	}
	if l.peek(0).Head() == "" {
		l.expected("an " + keyword)
	}
	return m.expression(&list{items: []sexpr.Node{l.next()}})
}

func (m *module) data(l *list) {
	if p := m.placement(l, memories); p.flags == passive {
		m.defined[datas].add(p.encode(), sized(l.contents()))
	} else {
		m.activeData(p.target, p.offset, l.contents())
	}
}

func (m *module) activeData(memory uint32, offset, contents []byte) {
	p := placement{target: memory, offset: offset}
	if memory != 0 {
		p.flags = hasTarget
	}
	m.defined[datas].add(p.encode(), sized(contents))
}

func (m *module) elem(l *list) {
	p := placement{flags: declarative}
	if !l.word("declare") {
		p = m.placement(l, tables)
	}
	if l.word("func") || !l.more() || isIndex(l.peek(0)) {
		m.elemOfIndexes(p, l)
	} else {
		m.elemOfExpressions(p, m.valueType(l), l)
	}
}

// inlineElem reads the elements that a table is written with, and returns how many there are.
func (m *module) inlineElem(l *list, typ []byte, table uint32, offset []byte) int {
	items := l.sub("elem")
	if items == nil {
		l.expected("(elem ...)")
	}
	n, p := len(items.items), placement{hasTarget, table, offset}
	if bytes.Equal(typ, funcRef) && items.peek(0).Head() == "" {
		m.elemOfIndexes(p, items)
	} else {
		m.elemOfExpressions(p, typ, items)
	}
	return n
}

func (m *module) elemOfIndexes(p placement, l *list) {
	var items vector
	for l.more() {
		items.add(leb(m.spaces[funcs].index(l)))
	}
	var elemKind []byte
	if p.flags != 0 {
		elemKind = []byte{0}
	}
	m.defined[elems].add(p.encode(), elemKind, items.encode())
}

func (m *module) elemOfExpressions(p placement, typ []byte, l *list) {
	var items vector
	for l.more() {
		if isIndex(l.peek(0)) {
			items.add(wasm.OpRefFunc.Append(nil), leb(m.spaces[funcs].index(l)), wasm.OpEnd.Append(nil))
		} else {
			items.add(m.wrappedExpression(l, "item"))
		}
	}
	// The short form implies both the first table and the type.
	if p.flags == 0 && bytes.Equal(typ, funcRef) {
		typ = nil
	} else if p.flags == 0 {
		p.flags = hasTarget
	}
	p.flags |= hasExpressions
	m.defined[elems].add(p.encode(), typ, items.encode())
}
