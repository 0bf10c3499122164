package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
)

// An index has what wazero tells of a module and an image does not keep: its parts by their numbers.
type index struct {
	types []funcType
	// functions has the type of each that is not imported, and memory that of the memory if it is not.
	functions []uint32
	memory    *pith.MemoryType
	exports   []export
	byName    map[string]export
	// tables has a name of each that is exported.
	tables   map[uint32]string
	hasStart bool
	start    uint32
}

type funcType struct {
	definition.Signature
	encodedResults [][]byte
}

type export struct {
	name  string
	kind  api.ExternType
	index uint32
}

// The sections that are read, and the parts of the name section.
const (
	headerSize = 8

	sectionCustom    = 0
	sectionTypes     = 1
	sectionFunctions = 3
	sectionTables    = 4
	sectionMemories  = 5
	sectionExports   = 7
	sectionStart     = 8
	sectionCode      = 10

	functionNames = 1
	localNames    = 2
)

// readIndex takes a module that Pith has found valid, with no more features than wazero has.
func readIndex(module []byte) *index {
	x := &index{byName: map[string]export{}, tables: map[uint32]string{}}
	for r := reader(module[headerSize:]); len(r) > 0; {
		switch id, section := r.byte(), r.sized(); id {
		case sectionTypes:
			for range section.number() {
				section.byte()
				var t funcType
				t.Params, _ = section.valueTypes()
				t.Results, t.encodedResults = section.valueTypes()
				x.types = append(x.types, t)
			}
		case sectionFunctions:
			for range section.number() {
				x.functions = append(x.functions, section.number())
			}
		case sectionMemories:
			if section.number() > 0 {
				flags := section.byte()
				x.memory = &pith.MemoryType{Min: uint64(section.number()), Max: uint64(section.number()), HasMax: flags&1 != 0}
			}
		case sectionExports:
			for range section.number() {
				e := export{string(section.sized()), section.byte(), section.number()}
				x.exports, x.byName[e.name] = append(x.exports, e), e
				if e.kind == api.ExternTypeTable {
					x.tables[e.index] = e.name
				}
			}
		case sectionStart:
			x.hasStart, x.start = true, section.number()
		}
	}
	return x
}

// readNames names the functions and their parameters. Nothing has validated the name section.
func readNames(section reader, functions []*definition.Function) {
	for len(section) > 0 {
		id, part := section.byte(), section.sized()
		for part.number(); len(part) > 0 && (id == functionNames || id == localNames); {
			f := new(definition.Function)
			if i := part.number(); uint64(i) < uint64(len(functions)) {
				f = functions[i]
			}
			if id == functionNames {
				f.Called = string(part.sized())
			} else {
				f.ParamLabels = part.firstNames(len(f.Params))
			}
		}
	}
}

// A reader gives zeros and empty values once it has run out.
type reader []byte

func (r *reader) take(n uint32) reader {
	taken := (*r)[:min(uint64(n), uint64(len(*r)))]
	*r = (*r)[len(taken):]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (r *reader) number() uint32 {
	value, size := binary.Uvarint(*r)
	if size <= 0 {
		size = len(*r)
	}
	*r = (*r)[size:]
	return uint32(value)
}

func (r *reader) sized() reader { return r.take(r.number()) }

func (r *reader) valueTypes() (types []api.ValueType, encoded [][]byte) {
	const nullableRef, ref = 0x63, 0x64
	for range r.number() {
		start := *r
		t := r.byte()
		if t == nullableRef || t == ref {
			// What follows is one of the short forms, or the index of a function's type.
			t = definition.Funcref
			if short := (*r)[0]; short == api.ValueTypeExternref || short == definition.Exnref {
				t = short
			}
			r.number()
		}
		types, encoded = append(types, t), append(encoded, bytes.Clone(start[:len(start)-len(*r)]))
	}
	return types, encoded
}

// firstNames reads a map of names, and returns the first count if it has them all.
func (r *reader) firstNames(count int) (names []string) {
	for n := r.number(); n > 0 && len(*r) > 0; n-- {
		if i, name := r.number(), r.sized(); int(i) == len(names) && len(names) < count {
			names = append(names, string(name))
		}
	}
	if len(names) < count {
		return nil
	}
	return names
}
