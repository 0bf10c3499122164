package source

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/wire"
)

// Limits on DWARF that keep debug/dwarf, and those who follow inlined calls, from exhausting the
// stack or the heap. Neither can be recovered from.
const (
	maxNesting    = 10_000
	maxAttributes = 256
)

// fieldCost is about the size of an entry, or of one of its fields, in memory.
const fieldCost = 32

// entryReader reads the entries of .debug_info within a budget.
type entryReader struct {
	r      *dwarf.Reader
	budget *budget
	depth  int
}

// next returns nil at the end.
func (r *entryReader) next() (*dwarf.Entry, error) {
	e, err := r.r.Next()
	if e == nil {
		return nil, err
	}
	r.budget.spend(entryCost(e))
	if e.Children {
		r.depth++
	} else if e.Tag == 0 && r.depth > 0 {
		r.depth--
	}
	if r.depth > maxNesting {
		return nil, fmt.Errorf("its entries are nested more than %d deep", maxNesting)
	}
	return e, nil
}

// at returns the entry at an offset, and goes on from there.
func (r *entryReader) at(offset dwarf.Offset) (*dwarf.Entry, error) {
	r.r.Seek(offset)
	r.depth = 0
	e, err := r.next()
	if e == nil && err == nil {
		err = fmt.Errorf("no entry at offset %#x", offset)
	}
	return e, err
}

// skipChildren skips those of e, which was read last. The method of dwarf.Reader recurses without limit.
func (r *entryReader) skipChildren(e *dwarf.Entry) error {
	for depth := r.depth; e.Children && r.depth >= depth; {
		if child, err := r.next(); child == nil {
			return err
		}
	}
	return nil
}

func entryCost(e *dwarf.Entry) int {
	cost := fieldCost * (1 + len(e.Field))
	for i := range e.Field {
		text, _ := e.Field[i].Val.(string)
		cost += len(text)
	}
	return cost
}

// checkAbbreviations pays for the tables that dwarf.New reads: one at each offset that a unit gives
// (DWARF 5, sections 7.5.1 and 7.5.3).
func checkAbbreviations(sections map[string][]byte, b *budget) error {
	seen := map[uint64]bool{}
	for units := wire.NewReader(sections[".debug_info"]); units.More(); {
		unit, offsetSize := readUnitContents(&units)
		if fixed(&unit, 2) >= 5 {
			unit.Take(2) // the unit's type and the size of an address
		}
		offset := fixed(&unit, offsetSize)
		if seen[offset] {
			continue
		}
		seen[offset] = true
		r := wire.NewReader(sections[".debug_abbrev"])
		for r.Take(offset); r.More() && r.Uint64() != 0; {
			b.spend(fieldCost * (1 + readAbbreviation(&r, func(uint64, []byte) {})))
		}
		if r.Failed() {
			return errors.New("malformed abbreviations")
		}
	}
	return nil
}

// readAbbreviation reads what follows an abbreviation's code, and returns how many attributes it has.
// It visits the form of each, and the bytes from there on.
func readAbbreviation(r *wire.Reader, visit func(form uint64, encoded []byte)) int {
	r.Uint64() // the tag
	r.Take(1)  // whether it has children
	for n := range maxAttributes + 1 {
		attr, encoded, form := r.Uint64(), r.Rest(), r.Uint64()
		if attr == 0 && form == 0 {
			return n
		}
		visit(form, encoded)
		if form == formImplicitConst {
			r.Uint64()
		}
	}
	r.Fail()
	return 0
}
