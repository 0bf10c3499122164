package debuginfo

import (
	"debug/elf"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/wasm"
)

// toolSections returns the sections that perf, gdb and their like read.
func (l *Layout) toolSections(p *image.Program, m *model) []container.Section {
	symbols, cfi, dwarf := newSymbolWriter(), newCFIWriter(l.Target.Processor()), newDWARFWriter(m, "Pith "+l.Version+" "+l.Options)
	entries := map[uint32]bool{}
	for _, f := range p.Funcs {
		entries[f.Entry] = true
	}
	for _, s := range l.Stubs {
		symbols.add(s.Name, s.Start, s.Size)
		cfi.addStub(s, p.Code, entries[s.Start] || s.Name == abi.FiberStartName)
	}
	for start, f := range l.Frames.All() {
		symbols.add(m.symbolName(f.Index), start, f.Size)
		cfi.addFrame(cfi.ordinary, start, f.Size, f.Unwind)
		dwarf.addFunc(start, f)
	}
	return append(symbols.sections(), append(dwarf.sections(), debugSection(".debug_frame", cfi.data))...)
}

// symbolName returns what outside tools call f. It is the name that a trace shows, not the
// mangled one, so that all tools agree.
func (m *model) symbolName(f wasm.FuncIndex) string {
	if name := m.strings[m.names[f]]; name != "" {
		return name
	}
	return "$f" + strconv.FormatUint(uint64(f), 10)
}

// appendCString appends s and a zero. Tools print it as it is, so controls are escaped first.
func appendCString(b []byte, s string) []byte {
	return append(append(b, printable.String(strings.TrimSpace(s))...), 0)
}

type symbolWriter struct {
	symbols, names []byte
}

func newSymbolWriter() *symbolWriter {
	return &symbolWriter{symbols: make([]byte, elf.Sym64Size), names: []byte{0}}
}

func (w *symbolWriter) add(name string, start, size uint32) {
	b := le.AppendUint32(w.symbols, uint32(len(w.names)))
	b = le.AppendUint16(append(b, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), byte(elf.STV_DEFAULT)), container.TextSection)
	w.symbols = le.AppendUint64(le.AppendUint64(b, address(start)), uint64(size))
	w.names = appendCString(w.names, name)
}

// sections must come first in the file, because one refers to the other by number.
func (w *symbolWriter) sections() []container.Section {
	const firstGlobal = 1
	return []container.Section{
		{
			Name: ".symtab", Type: elf.SHT_SYMTAB, Link: container.FirstSection + 1, Info: firstGlobal,
			Align: 8, EntrySize: elf.Sym64Size, Data: [][]byte{w.symbols},
		},
		{Name: ".strtab", Type: elf.SHT_STRTAB, Data: [][]byte{w.names}},
	}
}

func address(offset uint32) uint64 {
	return image.CodeAddress + uint64(offset)
}

func debugSection(name string, data []byte) container.Section {
	return container.Section{Name: name, Type: elf.SHT_PROGBITS, Data: [][]byte{data}}
}
