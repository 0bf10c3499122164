package container

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/pithwasm/pith/internal/abi/arch"
)

// File is a file to write.
type File struct {
	Kind    Kind
	Arch    arch.ID
	BuildID [BuildIDSize]byte
	// Code is left out of a debug file, which takes only its length.
	Code    []byte
	Records *Records
	// Sections follow the records, and are numbered from FirstSection.
	Sections []Section
}

// Section is a section for outside tools.
type Section struct {
	Name             string
	Type             elf.SectionType
	Link, Info       uint32
	Align, EntrySize uint64
	// Data is the contents, in pieces that are written end to end.
	Data [][]byte
}

// Section numbers.
const (
	TextSection  = 3
	FirstSection = 5
)

const (
	headerSize        = 64
	programHeaderSize = 56
	sectionHeaderSize = 64
	codeAlign         = 64
	noteTypeBuildID   = 3
	buildIDSection    = ".note.gnu.build-id"
)

// layout assigns offsets to sections in the order in which they are added.
type layout struct {
	headers []elf.Section64
	data    [][][]byte
	names   []byte
	end     uint64
}

func (l *layout) add(s Section) *elf.Section64 {
	align := max(s.Align, 1)
	h := elf.Section64{
		Name: uint32(len(l.names)), Type: uint32(s.Type), Off: alignUp(l.end, align),
		Link: s.Link, Info: s.Info, Addralign: align, Entsize: s.EntrySize,
	}
	for _, piece := range s.Data {
		h.Size += uint64(len(piece))
	}
	l.end = h.Off + h.Size
	l.names = append(append(l.names, s.Name...), 0)
	l.headers, l.data = append(l.headers, h), append(l.data, s.Data)
	return &l.headers[len(l.headers)-1]
}

func (l *layout) addLoaded(s Section, flags elf.SectionFlag) *elf.Section64 {
	h := l.add(s)
	h.Addr, h.Flags = h.Off, uint64(elf.SHF_ALLOC|flags)
	return h
}

func alignUp(n, align uint64) uint64 {
	return (n + align - 1) &^ (align - 1)
}

func note(owner string, ownerSize int, noteType uint32, contents []byte) Section {
	head := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, uint32(ownerSize)), uint32(len(contents))), noteType)
	return Section{Type: elf.SHT_NOTE, Align: 4, Data: [][]byte{head, []byte(owner), contents}}
}

func (f *File) layOut() *layout {
	l := &layout{headers: make([]elf.Section64, 1), data: make([][][]byte, 1), names: []byte{0}, end: buildIDNoteAt}

	buildID := note("GNU\x00", len("GNU\x00"), noteTypeBuildID, f.BuildID[:])
	buildID.Name = buildIDSection
	l.addLoaded(buildID, 0)
	pith := note(noteOwner, len("Pith\x00"), uint32(f.Kind), make([]byte, PreambleSize-versionAt))
	pith.Name = ".note.pith"
	l.addLoaded(pith, 0)

	text := Section{Name: ".text", Type: elf.SHT_NOBITS, Align: codeAlign}
	if f.Kind == Image {
		text.Type, text.Data = elf.SHT_PROGBITS, [][]byte{f.Code}
	}
	l.addLoaded(text, elf.SHF_EXECINSTR).Size = uint64(len(f.Code))

	l.add(Section{Name: ".pith", Type: elf.SHT_PROGBITS, Data: f.Records.pieces()})
	for _, s := range f.Sections {
		l.add(s)
	}
	const names = ".shstrtab"
	l.add(Section{Name: names, Type: elf.SHT_STRTAB, Data: [][]byte{l.names, []byte(names + "\x00")}})
	return l
}

// ends returns the offset of the section headers, and the size of the file.
func (l *layout) ends() (sectionsAt, size uint64) {
	sectionsAt = alignUp(l.end, 8)
	return sectionsAt, sectionsAt + sectionHeaderSize*uint64(len(l.headers))
}

// Size returns the length of what Encode would return.
func (f *File) Size() uint64 {
	_, size := f.layOut().ends()
	return size
}

// Encode returns the file's bytes.
func (f *File) Encode() ([]byte, error) {
	l := f.layOut()
	sectionsAt, size := l.ends()
	if size > math.MaxUint32 {
		return nil, fmt.Errorf("the %v would take %d bytes, and the format allows 4 GiB", f.Kind, size)
	}

	b := make([]byte, size)
	for i, h := range l.headers {
		rest := b[h.Off:]
		for _, piece := range l.data[i] {
			rest = rest[copy(rest, piece):]
		}
	}
	if _, err := binary.Encode(b, le, f.headers(sectionsAt, len(l.headers))); err != nil {
		return nil, err
	}
	if _, err := binary.Encode(b[sectionsAt:], le, l.headers); err != nil {
		return nil, err
	}

	records := l.headers[FirstSection-1]
	le.PutUint32(b[versionAt:], FormatVersion)
	le.PutUint64(b[fileSizeAt:], size)
	le.PutUint32(b[recordsAt:], uint32(records.Off))
	le.PutUint32(b[recordsSizeAt:], uint32(records.Size))
	checked := b[PreambleSize:]
	if f.Kind == DebugFile {
		checked = b[records.Off:][:records.Size]
	}
	le.PutUint32(b[checksumAt:], Checksum(b, checked))
	return b, nil
}

type headers struct {
	elf.Header64
	Load, Notes elf.Prog64
}

func (f *File) headers(sectionsAt uint64, sections int) *headers {
	loaded := CodeAddress + uint64(len(f.Code))
	const notes = PreambleSize - buildIDNoteAt
	h := &headers{
		Header64: elf.Header64{
			Type: uint16(elf.ET_DYN), Machine: f.Arch.Processor().Machine, Version: uint32(elf.EV_CURRENT),
			Ehsize: headerSize, Phoff: headerSize, Phentsize: programHeaderSize, Phnum: 2,
			Shoff: sectionsAt, Shentsize: sectionHeaderSize, Shnum: uint16(sections), Shstrndx: uint16(sections - 1),
		},
		Load: elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Filesz: loaded, Memsz: loaded, Align: f.Arch.Processor().MaxPageSize,
		},
		Notes: elf.Prog64{
			Type: uint32(elf.PT_NOTE), Flags: uint32(elf.PF_R), Filesz: notes, Memsz: notes, Align: 4,
			Off: buildIDNoteAt, Vaddr: buildIDNoteAt, Paddr: buildIDNoteAt,
		},
	}
	if f.Kind == DebugFile {
		h.Load.Filesz = PreambleSize
	}
	copy(h.Ident[:], elf.ELFMAG)
	h.Ident[elf.EI_CLASS], h.Ident[elf.EI_DATA] = byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB)
	h.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	return h
}
