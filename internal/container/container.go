// Package container is the ELF frame that images and debug files share. Both begin alike, so that
// Pith finds what it needs at fixed offsets, and tools find the same addresses in either:
//
//	0x000  ELF header
//	0x040  PT_LOAD (from address 0 to the end of the code), PT_NOTE
//	0x0b0  .note.gnu.build-id
//	0x0d4  .note.pith     type: Kind; format version u32, checksum u32, file size u64,
//	                      offset u32 and size u32 of .pith
//	0x100  .text          the code; in a debug file it takes no room
//	       .pith          records: tag, length, contents
//	       the other sections, which only outside tools read
//	       .shstrtab, section headers
//
// Every later format keeps the first 0xec bytes' layout, so that any version can name another.
package container

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/filekind"
)

const (
	// CodeAddress is the ELF address of the code, and its offset in an image.
	CodeAddress = 0x100
	// PreambleSize is the length of the part that ReadPreamble needs.
	PreambleSize = CodeAddress
	// BuildIDSize is the most that perf accepts.
	BuildIDSize = 20
	// FormatVersion changes only when an older Pith could not skip or refuse by name what is new.
	FormatVersion = 1

	machineAt     = 0x12
	buildIDNoteAt = 0xb0
	buildIDAt     = 0xc0
	kindAt        = 0xdc
	ownerAt       = 0xe0
	versionAt     = 0xe8
	checksumAt    = 0xec
	fileSizeAt    = 0xf0
	recordsAt     = 0xf8
	recordsSizeAt = 0xfc

	noteOwner = "Pith\x00\x00\x00\x00"
)

var le = binary.LittleEndian

// Kind says what a file is for.
type Kind uint32

// The kinds of file. The numbers are note types, chosen so that readelf mistakes them for no other.
const (
	Image     Kind = 0x5001
	DebugFile Kind = 0x5002
)

func (k Kind) String() string {
	if k == DebugFile {
		return "debug file"
	}
	return "image"
}

// Preamble is what the fixed start of a file says.
type Preamble struct {
	Kind     Kind
	Version  uint32
	Machine  uint16
	BuildID  [BuildIDSize]byte
	Checksum uint32
	FileSize uint64
	// The records are RecordsSize bytes at offset Records. In an image, the code ends there.
	Records, RecordsSize uint64
}

// ErrDamaged is wrapped by every error about a file that Pith wrote but that has since changed.
var ErrDamaged = errors.New("damaged")

// Damaged returns an error that wraps ErrDamaged.
func (k Kind) Damaged(format string, args ...any) error {
	return fmt.Errorf("the %v is %w: %s; build or copy it again", k, ErrDamaged, fmt.Sprintf(format, args...))
}

// Identify returns the kind of the file that begins with b, or zero if Pith did not write it.
func Identify(b []byte) Kind {
	if len(b) < versionAt || !bytes.HasPrefix(b, []byte(elf.ELFMAG)) || string(b[ownerAt:versionAt]) != noteOwner {
		return 0
	}
	return Kind(le.Uint32(b[kindAt:]))
}

// ReadPreamble checks that b begins a whole file of the wanted kind, which is size bytes long.
func ReadPreamble(b []byte, size uint64, want Kind) (Preamble, error) {
	switch kind := Identify(b); {
	case len(b) < PreambleSize && bytes.HasPrefix(b, []byte(elf.ELFMAG)):
		return Preamble{}, want.Damaged("it is cut off after %d bytes", len(b))
	case kind != want:
		return Preamble{}, fmt.Errorf("not a Pith %v: %s", want, describe(b, kind))
	}
	switch version := le.Uint32(b[versionAt:]); {
	case version > FormatVersion:
		return Preamble{}, Unsupported("the %v has format version %d, and this Pith reads up to version %d: upgrade Pith, or build it again with this one",
			want, version, FormatVersion)
	case version == 0:
		return Preamble{}, want.Damaged("it has no format version")
	}
	p := Preamble{
		Kind:        want,
		Version:     le.Uint32(b[versionAt:]),
		Machine:     le.Uint16(b[machineAt:]),
		BuildID:     [BuildIDSize]byte(b[buildIDAt:]),
		Checksum:    le.Uint32(b[checksumAt:]),
		FileSize:    le.Uint64(b[fileSizeAt:]),
		Records:     uint64(le.Uint32(b[recordsAt:])),
		RecordsSize: uint64(le.Uint32(b[recordsSizeAt:])),
	}
	switch {
	case size != p.FileSize && isWholeELF(b, size):
		return Preamble{}, rewrittenError{want}
	case size < p.FileSize:
		return Preamble{}, want.Damaged("it is cut off after %d of its %d bytes", size, p.FileSize)
	case size > p.FileSize:
		return Preamble{}, want.Damaged("it has %d bytes instead of %d", size, p.FileSize)
	case p.Records < CodeAddress || p.Records+p.RecordsSize > size:
		return Preamble{}, want.Damaged("its records lie outside it")
	}
	return p, nil
}

func describe(b []byte, kind Kind) string {
	switch start := string(b[:min(len(b), len(elf.ELFMAG))]); {
	case kind == Image:
		return "it is an image"
	case kind == DebugFile:
		return "it is a debug file"
	case start == "":
		return "it is empty"
	case start == "\x00asm":
		return "it is a WebAssembly module, which has to be compiled first"
	case start == elf.ELFMAG:
		return "it is an ELF file that Pith did not write, or that another tool has rewritten"
	case filekind.Compressed(b) != "":
		return "it is " + filekind.Compressed(b)
	case filekind.IsWasmText(b):
		return "it looks like WebAssembly text"
	}
	return "it is not an ELF file"
}

// Unsupported returns the error for a file that needs another Pith or another machine. It matches
// errors.ErrUnsupported.
func Unsupported(format string, args ...any) error { return unsupported(fmt.Sprintf(format, args...)) }

type unsupported string

func (e unsupported) Error() string { return string(e) }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }
