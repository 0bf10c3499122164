package source

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// splitFile is a .dwo or a .dwp file. Both are WebAssembly files with only custom sections that matter.
type splitFile struct {
	contents []byte
	sections map[string][]byte // by name, less ".dwo"
	// index has the sections of each unit of a package, by ID.
	index map[uint64]map[string][]byte
	used  bool
}

func newSplitFile(contents []byte) *splitFile {
	f := &splitFile{contents: contents, sections: map[string][]byte{}}
	sections, _ := bytes.CutPrefix(contents, []byte(wasmHeader))
	for r := wire.NewReader(sections); r.More(); {
		if id, s := wasm.SectionID(r.Uint32()), wire.NewReader(r.Bytes()); id == wasm.SectionCustom {
			name := s.Text()
			if name, isSplit := strings.CutSuffix(name, ".dwo"); isSplit {
				f.sections[name] = s.Rest()
			} else if name == ".debug_cu_index" {
				f.sections[name] = s.Rest()
			}
		}
	}
	if index := f.sections[".debug_cu_index"]; index != nil {
		f.readIndex(wire.NewReader(index))
	}
	return f
}

// readIndex reads a package's index (DWARF 5, section 7.3.5.3), and leaves out what is malformed.
func (f *splitFile) readIndex(r wire.Reader) {
	names := map[uint64]string{1: ".debug_info", 3: ".debug_abbrev", 6: ".debug_str_offsets"}
	if version := fixed(&r, 4); version == 5 {
		names[8] = ".debug_rnglists"
	}
	columns, units, slots := fixed(&r, 4), fixed(&r, 4), fixed(&r, 4)
	const maxColumns = 8
	f.index = map[uint64]map[string][]byte{}
	if columns > maxColumns {
		return
	}
	ids, rows, kinds := wire.NewReader(r.Take(8*slots)), wire.NewReader(r.Take(4*slots)), r.Take(4*columns)
	offsets, sizes := r.Take(4*columns*units), r.Take(4*columns*units)
	cell := func(table []byte, i uint64) uint64 { return uint64(binary.LittleEndian.Uint32(table[4*i:])) }
	for ids.More() && !r.Failed() {
		id, row := fixed(&ids, 8), fixed(&rows, 4)
		if row == 0 || row > units {
			continue
		}
		parts := map[string][]byte{}
		for column := range columns {
			if name, ok := names[cell(kinds, column)]; ok {
				i := (row-1)*columns + column
				parts[name] = from(f.sections[name], cell(offsets, i))
				parts[name] = parts[name][:min(cell(sizes, i), uint64(len(parts[name])))]
			}
		}
		f.index[id] = parts
	}
}

// from returns a section from an offset on, or nothing if that is outside it.
func from(section []byte, offset uint64) []byte {
	return section[min(offset, uint64(len(section))):]
}

// open makes unit the other half of a skeleton, whose own DWARF is in module.
//
// debug/dwarf knows nothing of split units. It gets each of the unit's tables from where that
// starts, so that all the bases which it would look for in the unit's entry are zero.
func (f *splitFile) open(unit *splitUnit, skeleton *dwarf.Entry, id uint64, module map[string][]byte, b *budget) error {
	parts := f.sections
	if f.index != nil {
		parts = f.index[id]
		if parts == nil {
			return errNoSuchUnit
		}
	}
	info := parts[".debug_info"]
	if len(info) == 0 {
		return errors.New("has no split DWARF")
	}
	base := func(attr dwarf.Attr) uint64 {
		offset, _ := skeleton.Val(attr).(int64)
		return uint64(offset)
	}
	b.spend(len(parts[".debug_abbrev"]) + len(info))
	sections := map[string][]byte{
		".debug_info":        info,
		".debug_abbrev":      withoutGNUForms(parts[".debug_abbrev"]),
		".debug_str":         f.sections[".debug_str"],
		".debug_str_offsets": parts[".debug_str_offsets"],
		".debug_addr":        from(module[".debug_addr"], base(dwarf.AttrAddrBase)+base(attrGNUAddrBase)),
		".debug_ranges":      from(module[".debug_ranges"], base(attrGNURangesBase)),
	}
	if skeleton.Tag == dwarf.TagSkeletonUnit { // version 5, whose tables have headers
		sections[".debug_str_offsets"] = afterHeader(parts[".debug_str_offsets"], 4)
		sections[".debug_rnglists"] = afterHeader(parts[".debug_rnglists"], 8)
	}
	data, err := openDWARF(sections, b)
	if err == nil {
		err = eachUnit(data, info, b, func(e *dwarf.Entry, other uint64) {
			if other == id && e.Tag == dwarf.TagCompileUnit {
				unit.data, unit.entry = data, e.Offset
			}
		})
	}
	if err != nil {
		return fmt.Errorf("is malformed: %w", err)
	}
	if unit.data == nil {
		return errNoSuchUnit
	}
	return nil
}

// afterHeader returns a table less its length, and the size bytes that follow that.
func afterHeader(table []byte, size uint64) []byte {
	r := wire.NewReader(table)
	contents, _ := readUnitContents(&r)
	return from(contents.Rest(), size)
}

// withoutGNUForms returns abbreviations that have DWARF 5's numbers for the same forms.
func withoutGNUForms(abbreviations []byte) []byte {
	const gnuAddrIndex, gnuStrIndex, addrx, strx, more = 0x1f01, 0x1f02, 0x1b, 0x1a, 0x80
	b := slices.Clone(abbreviations)
	for r := wire.NewReader(b); r.More(); {
		if r.Uint64() == 0 {
			continue
		}
		readAbbreviation(&r, func(form uint64, encoded []byte) {
			switch form {
			case gnuAddrIndex:
				encoded[0], encoded[1] = addrx|more, encoded[1]&more
			case gnuStrIndex:
				encoded[0], encoded[1] = strx|more, encoded[1]&more
			}
		})
	}
	return b
}

// eachUnit visits the entry of each unit in info, with the ID that pairs a skeleton and a split unit.
func eachUnit(data *dwarf.Data, info []byte, b *budget, visit func(e *dwarf.Entry, id uint64)) error {
	const unitSkeleton, unitSplitCompile = 4, 5
	entries := entryReader{r: data.Reader(), budget: b}
	for units := wire.NewReader(info); units.More(); {
		unit, offsetSize := readUnitContents(&units)
		version, id := fixed(&unit, 2), uint64(0)
		if version >= 5 {
			if kind := fixed(&unit, 1); kind != unitSkeleton && kind != unitSplitCompile {
				continue
			}
		}
		unit.Take(offsetSize + 1) // the abbreviations, and the size of an address
		if version >= 5 {
			id = fixed(&unit, 8)
		}
		if !unit.More() {
			continue
		}
		e, err := entries.at(dwarf.Offset(len(info) - len(units.Rest()) - len(unit.Rest())))
		if err != nil {
			return err
		}
		if gnuID, ok := e.Val(attrGNUSplitID).(int64); ok {
			id = uint64(gnuID)
		}
		visit(e, id)
	}
	return nil
}
