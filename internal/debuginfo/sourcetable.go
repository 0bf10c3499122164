package debuginfo

import (
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/size/symbol"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// sourceTable is a Source that has been saved, in an image or a debug file:
//
//	length, then the end of each string u32; string 0 is empty and has no entry
//	length, then the strings
//	rows by function index, with only colFunction
//	rows by wasm offset, each of which holds until the next
//	rows of callers, numbered from 1; a caller's own caller has a lower number
//	if the image records values, rows by function index, whose colFunction describes the locals
//	in a debug file, if any type is named, rows by wasm offset, whose colFunction describes an access
type sourceTable struct {
	stringEnds            []byte
	strings               string
	names, lines, callers rows
	locals, accesses      rows

	// Most of a lookup is its chain of callers, so they are unpacked when first needed.
	unpack   sync.Once
	unpacked []place
}

const stringEndSize = 4

func readSourceTable(b []byte) (*sourceTable, bool) {
	if len(b) == 0 {
		return &sourceTable{}, true
	}
	r := wire.NewReader(b)
	t := &sourceTable{stringEnds: r.Bytes(), strings: r.Text(), names: readRows(&r), lines: readRows(&r), callers: readRows(&r)}
	if r.More() {
		t.locals = readRows(&r)
	}
	if r.More() {
		t.accesses = readRows(&r)
	}
	if r.Failed() {
		return &sourceTable{}, false
	}
	return t, true
}

func (t *sourceTable) string(n uint32) string {
	if n == 0 || uint64(n) > uint64(len(t.stringEnds)/stringEndSize) {
		return ""
	}
	var start uint32
	if n > 1 {
		start = le.Uint32(t.stringEnds[(n-2)*stringEndSize:])
	}
	end := le.Uint32(t.stringEnds[(n-1)*stringEndSize:])
	if start > end || uint64(end) > uint64(len(t.strings)) {
		return ""
	}
	return t.strings[start:end]
}

// name returns a string that names a function. Version 0.1 stored some with their hashes.
func (t *sourceTable) name(n uint32) string {
	return symbol.WithoutHashes(t.string(n))
}

func (t *sourceTable) FuncName(f wasm.FuncIndex) string {
	p, _ := t.names.find(uint32(f))
	return t.name(p[colFunction])
}

func (t *sourceTable) AppendPositions(dst []Position, at wasm.CodeOffset) []Position {
	p, ok := t.lines.find(uint32(at))
	if !ok {
		return dst
	}
	t.unpack.Do(func() { t.unpacked = t.callers.places() })
	var room [32]*place
	chain := append(room[:0], &p)
	// Numbers fall along a chain, which bounds a damaged one.
	for n, below := p[colCaller], uint32(len(t.unpacked))+1; 0 < n && n < below; n, below = t.unpacked[n-1][colCaller], n {
		chain = append(chain, &t.unpacked[n-1])
	}
	dst = slices.Grow(dst, len(chain))
	for _, p := range chain {
		dst = append(dst, Position{t.name(p[colFunction]), t.string(p[colFile]), p[colLine], p[colColumn]})
	}
	return dst
}

// encode returns the model as a sourceTable, or nothing if it has nothing to say.
func (m *model) encode() []byte {
	if len(m.strings) == 1 {
		return nil
	}
	var ends, strings []byte
	for _, s := range m.strings[1:] {
		strings = append(strings, s...)
		ends = le.AppendUint32(ends, uint32(len(strings)))
	}
	var names, lines, callers rowsWriter
	for f, name := range m.names {
		if name != names.last[colFunction] {
			names.add(uint32(f), place{colFunction: name})
		}
	}
	for _, row := range m.lines {
		lines.add(uint32(row.from), row.place)
	}
	for i, p := range m.callers {
		callers.add(uint32(i+1), p)
	}
	b := wire.AppendBytes(wire.AppendBytes(nil, ends), strings)
	b = callers.appendTo(lines.appendTo(names.appendTo(b)))
	if m.locals.count+m.accesses.count > 0 {
		b = m.locals.appendTo(b)
	}
	if m.accesses.count > 0 {
		b = m.accesses.appendTo(b)
	}
	return b
}
