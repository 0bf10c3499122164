package bundle

import (
	"bytes"
	"crypto/sha256"
	"debug/macho"
	"encoding/binary"
	"errors"

	"github.com/pithwasm/pith/internal/sys"
)

const (
	machOMagic      = "\xcf\xfa\xed\xfe"
	machOHeaderSize = 32
	// The fields that change, as offsets in their load commands.
	segmentMemorySize, segmentFileSize = 32, 48
	stringsOffset, stringsSize         = 16, 20
	signatureOffset, signatureSize     = 8, 12

	loadCodeSignature macho.LoadCmd = 0x1d
	machOPageSize                   = 16 << 10
)

// addToMachO makes the contents the end of the table of strings, in the last segment. Apple's codesign refuses a
// file with bytes that no load command accounts for, and a bundle that is distributed will be signed with it again.
func addToMachO(d *draft) error {
	f, err := macho.NewFile(bytes.NewReader(d.file))
	if err != nil {
		return err
	}
	var linkEdit, symbols, signature uint64
	at := uint64(machOHeaderSize)
	for _, load := range f.Loads {
		switch command := macho.LoadCmd(le.Uint32(load.Raw())); {
		case load == f.Segment("__LINKEDIT"):
			linkEdit = at
		case command == macho.LoadCmdSymtab:
			symbols = at
		case command == loadCodeSignature && len(load.Raw()) >= signatureSize+4:
			signature = at
		}
		at += uint64(len(load.Raw()))
	}
	text := f.Segment("__TEXT")
	if linkEdit == 0 || symbols == 0 || text == nil {
		return errors.New("it lacks a load command")
	}
	if signature != 0 {
		end := uint64(le.Uint32(d.file[signature+signatureOffset:]))
		if end < max(at, d.runner.slot+uint64(len(slotMagic))+placeSize) || end > d.size() {
			return errors.New("its signature is misplaced")
		}
		d.file = d.file[:end]
	}
	d.appendContents()
	d.padTo(16)
	if d.size() >= 1<<32 {
		return errors.New("an executable for macOS cannot have 4 GiB")
	}
	le.PutUint32(d.file[symbols+stringsSize:], uint32(d.size())-le.Uint32(d.file[symbols+stringsOffset:]))
	end := d.size()
	if signature != 0 {
		size := signatureBytes(d.size())
		le.PutUint32(d.file[signature+signatureOffset:], uint32(end))
		le.PutUint32(d.file[signature+signatureSize:], uint32(size))
		end += size
	}
	size := end - f.Segment("__LINKEDIT").Offset
	le.PutUint64(d.file[linkEdit+segmentFileSize:], size)
	le.PutUint64(d.file[linkEdit+segmentMemorySize:], sys.AlignUp(size, machOPageSize))
	if signature != 0 {
		d.file = appendSignature(d.file, text)
	}
	return nil
}

// signatureHeader is the start of an ad hoc signature: a list of one blob, and that blob, the code directory.
// osfmk/kern/cs_blobs.h in Apple's XNU defines it. The hashes of the file's pages follow.
type signatureHeader struct {
	Magic, Length, Count uint32
	BlobType, BlobOffset uint32
	Directory            codeDirectory
	Identifier           [len(signedName) + 1]byte
}

type codeDirectory struct {
	Magic, Length, Version, Flags            uint32
	HashOffset, IdentifierOffset             uint32
	SpecialSlots, CodeSlots, CodeLimit       uint32
	HashSize, HashType, Platform, PageShift  uint8
	_, ScatterOffset, TeamOffset, _          uint32
	CodeLimit64, TextBase, TextSize, TextUse uint64
}

const (
	signedName      = "pith-bundle"
	signedPageShift = 12
)

func signedPages(size uint64) uint64 { return sys.AlignUp(size, 1<<signedPageShift) >> signedPageShift }

func signatureBytes(size uint64) uint64 {
	return uint64(binary.Size(signatureHeader{})) + signedPages(size)*sha256.Size
}

// appendSignature signs a file as a linker does, with no identity. macOS on arm64 runs nothing without that.
func appendSignature(file []byte, text *macho.Segment) []byte {
	const (
		listMagic, directoryMagic = 0xfade0cc0, 0xfade0c02
		versionWithText           = 0x20400
		adHoc, linkerSigned       = 0x2, 0x20000
		hashSHA256, mainBinary    = 2, 1
		directoryAt               = 5 * 4
	)
	size := uint64(len(file))
	length := uint32(signatureBytes(size))
	header := signatureHeader{Magic: listMagic, Length: length, Count: 1, BlobOffset: directoryAt, Directory: codeDirectory{
		Magic: directoryMagic, Length: length - directoryAt, Version: versionWithText, Flags: adHoc | linkerSigned,
		HashOffset: uint32(binary.Size(signatureHeader{})) - directoryAt, IdentifierOffset: uint32(binary.Size(codeDirectory{})),
		CodeSlots: uint32(signedPages(size)), CodeLimit: uint32(size),
		HashSize: sha256.Size, HashType: hashSHA256, PageShift: signedPageShift,
		TextBase: text.Offset, TextSize: text.Filesz, TextUse: mainBinary,
	}}
	copy(header.Identifier[:], signedName)
	file, _ = binary.Append(file, binary.BigEndian, &header) // It fails only for a type of no fixed size.
	for at := uint64(0); at < size; at += 1 << signedPageShift {
		sum := sha256.Sum256(file[at:min(at+1<<signedPageShift, size)])
		file = append(file, sum[:]...)
	}
	return file
}
