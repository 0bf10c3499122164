package manifest

import (
	"errors"

	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wire"
)

// The record is these lists and numbers. A type refers to earlier ones by one more than their places, and to
// none by 0.
//
//	instances
//	resources   name, path, instance, destructor
//	types       kind, name, resource if it is one, element, fields (name, type), imports and exports (name, type, flags)
//	the world's type
//	sides       instance, encoding, memory, realloc
//	lowers      path, type, side
//	lifts       path, type, side, function, post-return
//	start, the table of branches
//	branches    first import, functions, memories, first table, tables, first segment, segments, entries (function, slot)

// Encode returns the record of m.
func (m *Manifest) Encode() []byte {
	e := encoder{places: map[*wit.Type]uint32{}, spellings: map[string]uint32{}}
	tail := wire.Append(nil, e.place(m.World))
	tail = wire.AppendList(tail, m.Sides, func(b []byte, s Side) []byte {
		return appendNumbers(b, s.Instance, uint32(s.Encoding), uint32(s.Memory), uint32(s.Realloc))
	})
	tail = wire.AppendList(tail, m.Lowers, func(b []byte, l Lower) []byte {
		return appendNumbers(wire.AppendBytes(b, l.Path), e.place(l.Type), l.Side)
	})
	tail = wire.AppendList(tail, m.Lifts, func(b []byte, l Lift) []byte {
		return appendNumbers(wire.AppendBytes(b, l.Path), e.place(l.Type), l.Side, uint32(l.Func), uint32(l.PostReturn))
	})
	tail = wire.AppendList(wire.Append(wire.Append(tail, m.Start), m.BranchTable), m.Branches, appendBranch)

	b := wire.AppendList(wire.Append(nil, m.Instances), m.Resources, func(b []byte, r Resource) []byte {
		return appendNumbers(wire.AppendBytes(wire.AppendBytes(b, r.Identity.Name), r.Path), r.Instance, uint32(r.Destructor))
	})
	return append(append(wire.AppendCount(b, len(e.spellings)), e.types...), tail...)
}

func appendNumbers(b []byte, numbers ...uint32) []byte {
	for _, n := range numbers {
		b = wire.Append(b, n)
	}
	return b
}

func appendBranch(b []byte, br Branch) []byte {
	b = wire.AppendList(wire.AppendList(wire.Append(b, br.FirstImport), br.Funcs, wire.Append), br.Memories, wire.Append)
	b = appendNumbers(b, br.FirstTable, br.Tables, br.FirstElem, br.Elems)
	return wire.AppendList(b, br.Entries, func(b []byte, e Entry) []byte { return wire.Append(wire.Append(b, e.Func), e.Slot) })
}

// An encoder writes each type once, however many copies of it there are.
type encoder struct {
	types     []byte
	places    map[*wit.Type]uint32
	spellings map[string]uint32
}

func (e *encoder) place(t *wit.Type) uint32 {
	if place, known := e.places[t]; known || t == nil {
		return place
	}
	b := wire.AppendBytes(wire.Append(nil, t.Kind), t.Name)
	if t.Kind == wit.Resource {
		b = wire.Append(b, t.Identity.Index)
	}
	b = wire.AppendList(wire.Append(b, e.place(t.Elem)), t.Fields, func(b []byte, f wit.Field) []byte {
		return wire.Append(wire.AppendBytes(b, f.Name), e.place(f.Type))
	})
	if t.Kind >= wit.Instance {
		b = wire.AppendList(wire.AppendList(b, t.Imports, e.appendExtern), t.Exports, e.appendExtern)
	}
	if e.spellings[string(b)] == 0 {
		e.types = append(e.types, b...)
		e.spellings[string(b)] = uint32(len(e.spellings)) + 1
	}
	e.places[t] = e.spellings[string(b)]
	return e.places[t]
}

func (e *encoder) appendExtern(b []byte, x wit.Extern) []byte {
	return wire.AppendBool(wire.AppendBool(wire.Append(wire.AppendBytes(b, x.Name), e.place(x.Type)), x.IsType), x.Abstract)
}

var errMalformed = errors.New("the image is damaged: its description of the component is malformed")

// Decode reads the record of a module that has so many exports.
func Decode(record []byte, exports int) (*Manifest, error) {
	d := decoder{Reader: wire.NewReader(record), m: new(Manifest), exports: uint64(exports), types: []*wit.Type{nil}}
	m := d.m
	m.Instances = uint32(d.Below(MaxInstances + 1))
	m.Resources = wire.ReadList(&d.Reader, func() Resource {
		return Resource{&wit.Identity{Name: d.Text()}, d.Text(), d.instance(), d.export()}
	})
	for i, r := range m.Resources {
		r.Identity.Index = uint32(i)
	}
	for n := d.Count(); n > 0 && !d.Failed(); n-- {
		d.typeDefinition()
	}
	m.World = d.typeOf(wit.Component)
	m.Sides = wire.ReadList(&d.Reader, func() Side {
		return Side{d.instance(), wit.Encoding(d.Below(uint64(wit.Compact) + 1)), d.export(), d.export()}
	})
	m.Lowers = wire.ReadList(&d.Reader, func() Lower { return Lower{d.Text(), d.typeOf(wit.Func), d.side()} })
	m.Lifts = wire.ReadList(&d.Reader, func() Lift { return Lift{d.Text(), d.typeOf(wit.Func), d.side(), d.export(), d.export()} })
	m.Start, m.BranchTable = d.export(), d.export()
	m.Branches = wire.ReadList(&d.Reader, d.branch)
	if d.Failed() || d.More() {
		return nil, errMalformed
	}
	return m, nil
}

// MaxInstances bounds the instances in one component, core ones included.
const MaxInstances = 10_000

type decoder struct {
	wire.Reader
	m       *Manifest
	exports uint64
	types   []*wit.Type
}

func (d *decoder) instance() uint32 { return uint32(d.Below(uint64(d.m.Instances))) }
func (d *decoder) side() uint32     { return uint32(d.Below(uint64(len(d.m.Sides)))) }
func (d *decoder) export() Export   { return Export(d.Below(d.exports + 1)) }

func (d *decoder) optionalType() *wit.Type { return d.types[d.Below(uint64(len(d.types)))] }

func (d *decoder) typeOf(kind wit.Kind) *wit.Type {
	t := d.optionalType()
	if t == nil || t.Kind != kind {
		d.Fail()
	}
	return t
}

func (d *decoder) typeDefinition() {
	t := wit.Type{Kind: wit.Kind(d.Below(uint64(wit.Module))), Name: d.Text()}
	if t.Kind == wit.Resource {
		if i := d.Below(uint64(len(d.m.Resources))); !d.Failed() {
			t.Identity = d.m.Resources[i].Identity
		}
	}
	t.Elem = d.optionalType()
	t.Fields = wire.ReadList(&d.Reader, func() wit.Field { return wit.Field{Name: d.Text(), Type: d.optionalType()} })
	if t.Kind >= wit.Instance {
		t.Imports, t.Exports = wire.ReadList(&d.Reader, d.extern), wire.ReadList(&d.Reader, d.extern)
	}
	if d.Failed() || !isWhole(&t) {
		d.Fail()
		return
	}
	d.types = append(d.types, wit.New(t))
}

// isWhole reports whether t has the parts that its kind needs.
func isWhole(t *wit.Type) bool {
	switch t.Kind {
	case 0:
		return false
	case wit.List, wit.Map:
		return t.Elem != nil && t.Elem.Size > 0
	case wit.Own, wit.Borrow:
		return t.Elem != nil && t.Elem.Kind == wit.Resource
	case wit.Record, wit.Tuple, wit.Func:
		for _, f := range t.Fields {
			if f.Type == nil {
				return false
			}
		}
	}
	return true
}

func (d *decoder) extern() wit.Extern {
	e := wit.Extern{Name: d.Text(), Type: d.optionalType(), IsType: d.Bool(), Abstract: d.Bool()}
	if e.Type == nil {
		d.Fail()
	}
	return e
}

func (d *decoder) branch() Branch {
	return Branch{
		d.Uint32(), wire.ReadList(&d.Reader, d.export), wire.ReadList(&d.Reader, d.export), d.Uint32(), d.Uint32(), d.Uint32(), d.Uint32(),
		wire.ReadList(&d.Reader, func() Entry { return Entry{d.export(), d.Uint32()} }),
	}
}
