package wasm

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/filekind"
)

const (
	magic  = "\x00asm"
	header = magic + "\x01\x00\x00\x00"

	// A component has a version in the first half of that field, and this in the second.
	componentLayer = 1
)

// The standard sections.
const (
	sectionType SectionID = iota + 1
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	SectionCode
	sectionData
	sectionDataCount
	sectionTag
)

// sectionKinds has each section's name, and its place in the order that a module must keep.
var sectionKinds = [...]struct {
	name string
	rank int
}{
	SectionCustom:    {"custom", 0},
	sectionType:      {"type", 1},
	sectionImport:    {"import", 2},
	sectionFunction:  {"function", 3},
	sectionTable:     {"table", 4},
	sectionMemory:    {"memory", 5},
	sectionTag:       {"tag", 6},
	sectionGlobal:    {"global", 7},
	sectionExport:    {"export", 8},
	sectionStart:     {"start", 9},
	sectionElement:   {"element", 10},
	sectionDataCount: {"data count", 11},
	SectionCode:      {"code", 12},
	sectionData:      {"data", 13},
}

// String returns the name that the specification gives the section.
func (id SectionID) String() string {
	if int(id) >= len(sectionKinds) {
		return fmt.Sprintf("section(%d)", uint8(id))
	}
	return sectionKinds[id].name
}

func (s Section) end() int { return int(s.Offset) + len(s.Contents) }

const cutOffAdvice = "build or copy it again"

// IsComponent reports whether file begins as a component does, of any version.
func IsComponent(file []byte) bool {
	return len(file) >= len(header) && bytes.HasPrefix(file, []byte(magic)) && file[4] != 0 && binary.LittleEndian.Uint16(file[6:]) == componentLayer
}

// checkHeader says what file is, unless it begins as a module does.
func checkHeader(file []byte) *Error {
	var message string
	switch {
	case len(file) > MaxModuleSize:
		message = fmt.Sprintf("the file is too large: a module may have at most %d bytes", MaxModuleSize)
	case bytes.HasPrefix(file, []byte(header)):
		return nil
	case len(file) == 0:
		message = "the file is empty, not a WebAssembly module; " + cutOffAdvice
	case len(file) < len(header) && bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))]):
		return &Error{Offset: uint32(len(file)), Message: "the file is cut off inside its header; " + cutOffAdvice}
	case IsComponent(file):
		message = "this is a WebAssembly component, not a core module; compile it with package component, or with `pith build`"
		return &Error{Message: message, NotModule: true, lacks: components}
	case bytes.HasPrefix(file, []byte(magic)):
		version := binary.LittleEndian.Uint32(file[len(magic):])
		return &Error{Offset: uint32(len(magic)), Message: fmt.Sprintf("unknown binary version %d; only version 1 exists", version)}
	case bytes.HasPrefix(file, []byte("\x7fELF")):
		message = "this is an ELF file, such as a Pith image or a native program, not a WebAssembly module; " +
			"give the .wasm file instead"
	case filekind.Compressed(file) != "":
		message = "this file is " + filekind.Compressed(file)
	case filekind.IsWasmText(file):
		message = "this is WebAssembly text format, not a binary module; assemble it first, " +
			"with `wasm-tools parse` or `wat2wasm`"
	default:
		message = fmt.Sprintf("this is not a WebAssembly module: it begins with %q, not %q; give a .wasm file",
			file[:min(len(file), len(magic))], magic)
	}
	return &Error{Message: message, NotModule: true}
}

// splitSections checks the header, and the size and order of the sections.
func splitSections(file []byte, meter *budget.Meter) ([]Section, *Error) {
	if err := checkHeader(file); err != nil {
		return nil, err
	}
	var sections []Section
	var last SectionID
	c := cursor{buf: file, pos: len(header)}
	for c.more() {
		start := c.pos
		s := c.section()
		if s.ID != SectionCustom {
			if sectionKinds[s.ID].rank <= sectionKinds[last].rank {
				c.failAt(start, "unexpected %v section after the %v section", s.ID, last)
			}
			last = s.ID
		}
		meter.Keep(sectionBytes + len(s.Name))
		sections = append(sections, s)
	}
	return sections, c.err
}

func (c *cursor) section() Section {
	start := c.pos
	s := Section{ID: SectionID(c.u8())}
	if int(s.ID) >= len(sectionKinds) {
		c.failAt(start, "malformed section id %d", uint8(s.ID))
		return Section{}
	}
	if _, n := binary.Uvarint(c.buf[c.pos:]); n == 0 {
		c.failAt(start, "the file is cut off at the start of its %v section; %s", s.ID, cutOffAdvice)
	}
	size := c.u32()
	if left := len(c.buf) - c.pos; uint64(size) > uint64(left) {
		c.failAt(start, "the file is cut off: its %v section has %d of %d bytes; %s", s.ID, left, size, cutOffAdvice)
	}
	contents := cursor{base: uint32(c.pos)}
	contents.buf = c.bytes(size)
	if s.ID == SectionCustom && c.err == nil {
		s.Name = contents.name()
		if contents.err != nil {
			c.failAt(int(contents.err.Offset), "%s", contents.err.Message)
		}
	}
	s.Offset, s.Contents = contents.base+uint32(contents.pos), contents.buf[contents.pos:]
	return s
}

// StripCustom returns a copy of a module without its custom sections. It checks only the header,
// and the size and order of the sections.
func StripCustom(binary []byte) ([]byte, error) {
	sections, err := splitSections(binary, nil)
	if err != nil {
		return nil, err
	}
	stripped, start := []byte(header), len(header)
	for _, s := range sections {
		if s.ID != SectionCustom {
			stripped = append(stripped, binary[start:s.end()]...)
		}
		start = s.end()
	}
	return stripped, nil
}
