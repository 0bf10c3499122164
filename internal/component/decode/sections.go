package decode

import (
	"bytes"
	"cmp"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

const (
	preamble     = "\x00asm\x0d\x00\x01\x00"
	coreHeader   = "\x00asm\x01\x00\x00\x00"
	versionStart = 4
)

// The sections of a component.
const (
	sectionCustom wasm.SectionID = iota
	sectionModule
	sectionCoreInstance
	sectionCoreType
	sectionComponent
	sectionInstance
	sectionAlias
	sectionType
	sectionCanon
	sectionStart
	sectionImport
	sectionExport
	sectionValue
)

type decoder struct {
	in wasm.Cursor
	// at is the offset of the definition that is being read.
	at    uint32
	scope *scope
	file  *File
	meter *budget.Meter

	worked     int
	primitives [wit.String + 1]*wit.Type
	// places has, for the types that have been searched, the place of each import and export.
	places map[*wit.Type]map[externKey]int
}

// Decode decodes a component and validates all of it. The result points into binary, which must not
// change afterwards. The meter may be nil.
func Decode(binary []byte, meter *budget.Meter) (file *File, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			file, err = nil, p.error
		default:
			panic(p)
		}
	}()
	d := &decoder{file: &File{CoreTypes: new(wasm.TypeSpace)}, meter: meter, places: map[*wit.Type]map[externKey]int{}}
	if len(binary) > wasm.MaxModuleSize {
		d.fail("the file is too large: a component may have at most %d bytes", wasm.MaxModuleSize)
	}
	for kind := wit.Bool; kind <= wit.String; kind++ {
		d.primitives[kind] = wit.New(wit.Type{Kind: kind})
	}
	d.in = wasm.NewCursor(binary, 0)
	d.file.Root = d.component()
	return d.file, nil
}

// component reads all that is left of the input.
func (d *decoder) component() *Component {
	d.at = d.in.Offset()
	d.preamble()
	c := new(Component)
	d.enter(wit.Component, c)
	for len(d.in.Rest()) > 0 {
		d.section()
	}
	c.Type = d.leave()
	return c
}

func (d *decoder) preamble() {
	switch b := d.in.Rest(); {
	case bytes.HasPrefix(b, []byte(preamble)):
		d.bytes(uint32(len(preamble)))
	case bytes.HasPrefix(b, []byte(coreHeader)):
		d.fail("this is a core module, not a component")
	case bytes.HasPrefix([]byte(preamble), b):
		d.fail("it is cut off inside its header; build or copy it again")
	case wasm.IsComponent(b):
		d.failAt(d.at+versionStart, "unknown version %#x of the component model; Pith reads version %#x", b[versionStart], preamble[versionStart])
	default:
		d.fail("it begins with %q, not %q", b[:min(len(b), len(preamble))], preamble)
	}
}

func (d *decoder) section() {
	d.at = d.in.Offset()
	d.meter.Keep(entryBytes)
	s := wasm.Section{ID: wasm.SectionID(d.u8())}
	if s.ID > sectionValue {
		d.malformed("section id", byte(s.ID))
	}
	size := d.u32()
	if left := len(d.in.Rest()); int64(size) > int64(left) {
		d.fail("it is cut off: a section has %d of %d bytes; build or copy it again", left, size)
	}
	s.Offset = d.in.Offset()
	s.Contents = d.bytes(size)
	after := d.in
	d.in = wasm.NewCursor(s.Contents, s.Offset)
	if s.ID == sectionModule || s.ID == sectionComponent {
		s.Contents = nil
		d.file.Sections = append(d.file.Sections, s)
	}
	d.contents(s.ID)
	if left := len(d.in.Rest()); left > 0 {
		d.failAt(d.in.Offset(), "section size mismatch: %d bytes are left over", left)
	}
	if s.ID != sectionCustom {
		d.file.Sections = append(d.file.Sections, s)
	}
	d.in = after
}

func (d *decoder) contents(id wasm.SectionID) {
	switch id {
	case sectionCustom:
		d.custom()
	case sectionModule:
		d.module()
	case sectionCoreInstance:
		d.each("core instances", d.coreInstance)
	case sectionCoreType:
		d.each("core types", d.coreType)
	case sectionComponent:
		c := d.component()
		d.define(Step{Op: OpComponent, Sort: SortComponent, Type: c.Type, Component: c})
	case sectionInstance:
		d.each("instances", d.instance)
	case sectionAlias:
		d.each("aliases", d.alias)
	case sectionType:
		d.each("types", d.typeDefinition)
	case sectionCanon:
		d.each("canonical definitions", d.canon)
	case sectionImport:
		d.each("imports", d.importDeclaration)
	case sectionExport:
		d.each("exports", d.export)
	case sectionStart, sectionValue:
		d.refuse(FeatureValues)
	}
}

// custom takes the names of core modules from a name section. Damage to that only loses names.
func (d *decoder) custom() {
	const sortNames, moduleSort = 1, "\x00\x11"
	name := d.in.Name()
	d.check()
	in := wasm.NewCursor(d.bytes(uint32(len(d.in.Rest()))), 0)
	for name == "component-name" && len(in.Rest()) > 0 {
		id, sub := in.U32(), wasm.NewCursor(in.Bytes(in.U32()), 0)
		if id != sortNames || string(sub.Bytes(2)) != moduleSort {
			continue
		}
		for range sub.Count("names", MaxEntries) {
			if m, name := d.scope.modules[sub.U32()], sub.Name(); m != nil {
				m.Name = cmp.Or(m.Name, name)
			}
		}
	}
}
