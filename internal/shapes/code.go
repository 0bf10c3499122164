package shapes

import (
	"encoding/binary"
	"slices"
)

// code is part of a module, in the binary format.
type code []byte

// Types, and the forms of defined ones.
const (
	i32, anyref, funcref           = 0x7f, 0x6e, 0x70
	funcForm, structForm, sub, rec = 0x60, 0x5f, 0x50, 0x4e
	arrayForm, contForm            = 0x5e, 0x5d
)

// The opcodes that take a block type or an index, and the prefix of those for objects.
const (
	opBlock, opLoop, opIf, opElse, opThrow, opTryTable = 0x02, 0x03, 0x04, 0x05, 0x08, 0x1f
	opBr, opBrIf, opBrTable, opCall, opCallIndirect    = 0x0c, 0x0d, 0x0e, 0x10, 0x11
	opGet, opSet, opGlobalGet, opGlobalSet             = 0x20, 0x21, 0x23, 0x24
	opObject, opStructNew, opStructGet, opTest, opCast = 0xfb, 0x00, 0x02, 0x14, 0x16
	opStructNewDefault, opArrayNewDefault, opArrayLen  = 0x01, 0x07, 0x0f
)

var (
	block   = code{opBlock, 0x40}
	loop    = code{opLoop, 0x40}
	ifThen  = code{opIf, 0x40}
	end     = code{0x0b}
	nop     = code{0x01}
	drop    = code{0x1a}
	choose  = code{0x1b}
	i32Eqz  = code{0x45}
	i32Less = code{0x49}
	i32Add  = code{0x6a}
	i32Mul  = code{0x6c}
	i32And  = code{0x71}
	i32Xor  = code{0x73}
	i32Load = code{0x28, 0, 0}
)

func number(n int) code { return binary.AppendUvarint(nil, uint64(n)) }

// signed encodes a number that is not negative, where one could be.
func signed(n int) code {
	c := number(n)
	if last := &c[len(c)-1]; *last&0x40 != 0 {
		*last |= 0x80
		return append(c, 0)
	}
	return c
}

func indexed(op byte, i int) code { return binary.AppendUvarint(code{op}, uint64(i)) }

func br(depth int) code   { return indexed(opBr, depth) }
func brIf(depth int) code { return indexed(opBrIf, depth) }
func call(f int) code     { return indexed(opCall, f) }
func get(local int) code  { return indexed(opGet, local) }
func set(local int) code  { return indexed(opSet, local) }
func i32Const(n int) code { return seq(code{0x41}, signed(n)) }

// brTable has n targets and a default, at the depths that target gives.
func brTable(n int, target func(i int) int) code {
	return seq(indexed(opBrTable, n), times(n+1, func(i int) code { return number(target(i)) }))
}

func seq(parts ...code) code { return slices.Concat(parts...) }

func times(n int, part func(i int) code) (all code) {
	for i := range n {
		all = append(all, part(i)...)
	}
	return all
}

func sized(c code) code { return seq(number(len(c)), c) }

func i32s(n int) code { return sized(slices.Repeat(code{i32}, n)) }

// list is the contents of a section.
type list struct {
	count int
	code  code
}

// add returns the index of a new entry.
func (l *list) add(parts ...code) int {
	l.code = append(l.code, seq(parts...)...)
	l.count++
	return l.count - 1
}

func (l *list) section(id byte) code {
	if l.count == 0 {
		return nil
	}
	return seq(code{id}, sized(seq(number(l.count), l.code)))
}

type module struct {
	groups, funcs, tables, tags, globals, exports, elems, bodies, datas list
	types                                                               int
}

// addTypes adds a recursion group of n types, and returns the index of the first.
func (m *module) addTypes(n int, group code) int {
	m.groups.add(group)
	m.types += n
	return m.types - n
}

func (m *module) addSignature(params, results int) int {
	return m.addTypes(1, seq(code{funcForm}, i32s(params), i32s(results)))
}

func (m *module) addFunc(signature, locals int, localType byte, body ...code) int {
	m.bodies.add(sized(seq(code{1}, number(locals), code{localType}, seq(body...), end)))
	return m.funcs.add(number(signature))
}

// function adds one of type [i32] -> [i32], with i32 locals after its parameter. It returns local 0.
func (m *module) function(locals int, body ...code) int {
	return m.addFunc(unary, locals, i32, seq(body...), get(0))
}

func (m *module) export(name string, kind byte, index int) {
	m.exports.add(sized(code(name)), indexed(kind, index))
}

func (m *module) binary() []byte {
	memory := list{1, code{0, 1}}
	return seq(code("\x00asm\x01\x00\x00\x00"), m.groups.section(1), m.funcs.section(3), m.tables.section(4), memory.section(5),
		m.tags.section(13), m.globals.section(6), m.exports.section(7), m.elems.section(9), m.bodies.section(10), m.datas.section(11))
}
