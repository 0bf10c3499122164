package engine

import (
	"encoding/binary"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
)

// This file rewrites a module so that listeners hear of calls to its functions. Such a function moves to a new
// index, and in its place comes one that calls a hook, then it, and then another hook. The hooks are in a table
// of their own, for the host to fill, since importing them would renumber every function.

// The exports that a rewritten module gains. The start function must wait until the hooks are there.
const (
	hooksExport = "pith:listeners"
	startExport = "pith:start"
)

// sectionOrder has the IDs of all but custom sections.
var sectionOrder = []byte{sectionTypes, 2, sectionFunctions, sectionTables, sectionMemories, 13, 6, sectionExports, sectionStart, 9, 12, sectionCode, 11}

// A hook takes a function's arguments or its results, and then its index.
type hook struct {
	values []api.ValueType
	after  bool
}

func (h hook) params() []api.ValueType { return append(slices.Clip(h.values), api.ValueTypeI32) }

// A vector is the contents of a section, or of a list in one.
type vector struct {
	count    uint32
	elements []byte
}

// add appends an element, and returns its index.
func (v *vector) add(parts ...[]byte) uint32 {
	v.elements = append(v.elements, slices.Concat(parts...)...)
	v.count++
	return v.count - 1
}

func (v *vector) bytes() []byte { return append(unsigned(v.count), v.elements...) }

func unsigned(n uint32) []byte { return binary.AppendUvarint(nil, uint64(n)) }

func sized(b []byte) []byte { return append(unsigned(uint32(len(b))), b...) }

type rewriter struct {
	*program
	sections map[byte]*vector
	hooks    []hook
	// firstHook gives the first of the two hooks for a type.
	firstHook map[uint32]uint32
	table     uint32
}

// instrument returns the module that p was compiled from, with hooks for the functions that are wanted.
func (p *program) instrument(module []byte, wanted func(index uint32) bool) ([]byte, []hook) {
	w := &rewriter{program: p, sections: map[byte]*vector{}, firstHook: map[uint32]uint32{}}
	for _, id := range []byte{sectionTables, sectionExports} {
		w.sections[id] = new(vector)
	}
	for r := reader(module[headerSize:]); len(r) > 0; {
		if id, section := r.byte(), r.sized(); id != sectionCustom && id != sectionStart {
			w.sections[id] = &vector{section.number(), slices.Clone(section)}
		}
	}
	w.table = w.sections[sectionTables].count
	for _, im := range p.imports {
		if kindOf(im.Type) == api.ExternTypeTable {
			w.table++
		}
	}

	names := w.moveFunctions(wanted)
	w.sections[sectionTables].add([]byte{definition.Funcref, 0}, unsigned(uint32(len(w.hooks))))
	w.sections[sectionExports].add(sized([]byte(hooksExport)), []byte{api.ExternTypeTable}, unsigned(w.table))
	if p.index.hasStart {
		w.sections[sectionExports].add(sized([]byte(startExport)), []byte{api.ExternTypeFunc}, unsigned(p.index.start))
	}
	out := slices.Clone(module[:headerSize])
	for _, id := range sectionOrder {
		if section := w.sections[id]; section != nil {
			out = append(append(out, id), sized(section.bytes())...)
		}
	}
	nameSection := slices.Concat(sized([]byte("name")), []byte{functionNames}, sized(names.bytes()))
	return slices.Concat(out, []byte{sectionCustom}, sized(nameSection)), w.hooks
}

// moveFunctions returns the names that go with the bodies.
func (w *rewriter) moveFunctions(wanted func(uint32) bool) (names *vector) {
	all := w.functions()
	bodies, code, imported := reader(w.sections[sectionCode].elements), new(vector), uint32(len(all)-len(w.index.functions))
	var movedBodies, movedNames vector
	names = new(vector)
	for i, t := range w.index.functions {
		def, body := all[imported+uint32(i)], sized(bodies.sized())
		index, itsNames := def.Position, names
		if wanted(index) {
			movedBodies.add(body)
			index, itsNames = imported+w.sections[sectionFunctions].add(unsigned(t)), &movedNames
			body = sized(w.wrapper(def.Position, index, t))
		}
		code.add(body)
		if def.Called != "" {
			itsNames.add(unsigned(index), sized([]byte(def.Called)))
		}
	}
	w.sections[sectionCode] = &vector{code.count + movedBodies.count, append(code.elements, movedBodies.elements...)}
	return &vector{names.count + movedNames.count, append(names.elements, movedNames.elements...)}
}

// hooksFor returns the place in the table of the hook before a function of type t. The hook after it follows.
func (w *rewriter) hooksFor(t uint32) uint32 {
	const funcType = 0x60
	if _, ok := w.firstHook[t]; !ok {
		w.firstHook[t] = uint32(len(w.hooks))
		for _, h := range []hook{{w.index.types[t].Params, false}, {w.index.types[t].Results, true}} {
			w.hooks = append(w.hooks, h)
			w.sections[sectionTypes].add([]byte{funcType}, sized(h.params()), []byte{0})
		}
	}
	return w.firstHook[t]
}

const (
	opEnd          = 0x0b
	opCall         = 0x10
	opCallIndirect = 0x11
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opI32Const     = 0x41
)

func (w *rewriter) wrapper(index, moved, t uint32) []byte {
	var locals vector
	for _, result := range w.index.types[t].encodedResults {
		locals.add(unsigned(1), result)
	}
	body, params := locals.bytes(), uint32(len(w.index.types[t].Params))
	emit := func(op byte, operand uint32) { body = binary.AppendUvarint(append(body, op), uint64(operand)) }
	get := func(first, count uint32) {
		for i := range count {
			emit(opLocalGet, first+i)
		}
	}
	callHook := func(place uint32) {
		for _, n := range []uint32{index, place} {
			emit(opI32Const, n)
			if last := len(body) - 1; body[last]&0x40 != 0 { // which would be its sign
				body = append(body[:last], body[last]|0x80, 0)
			}
		}
		emit(opCallIndirect, uint32(len(w.index.types))+place)
		body = append(body, unsigned(w.table)...)
	}

	get(0, params)
	callHook(w.hooksFor(t))
	get(0, params)
	emit(opCall, moved)
	for i := locals.count; i > 0; i-- {
		emit(opLocalSet, params+i-1)
	}
	get(params, locals.count)
	callHook(w.hooksFor(t) + 1)
	get(params, locals.count)
	return append(body, opEnd)
}
