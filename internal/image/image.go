// Package image writes and opens images: ELF files that hold a compiled [Program], and as much
// trace information as their builder chose. Package container draws the file's frame, and
// docs/internals/formats.md describes the records in it.
//
// An image is trusted like a shared library. Its checksum finds damage, and without the checksum
// opening still never panics, but nothing shows that the code is what the compiler wrote.
// Everything but [Image.MapCode] works on every system.
package image

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wire"
)

// CodeAddress is the ELF address of Program.Code in every image and debug file.
const CodeAddress = container.CodeAddress

// Image is an opened image. The byte slices in it point into the file, and are valid until Close.
type Image struct {
	Contents
	// Requires is what the code needs of the processor, followed by Program.Requires.
	Requires []Feature
	// DebugLink is the name of the debug file that was written beside the image, if one was.
	DebugLink string

	data    []byte
	records container.Records
	path    string
	mapped  *sys.MappedFile // which holds data, if not nil

	mu     sync.Mutex
	code   []byte     // once it is executable
	copied sys.Region // the mapping that holds code, unless data does
	closed bool
}

// OpenOptions say how to open an image.
type OpenOptions struct {
	// SkipChecksum saves reading the whole file.
	SkipChecksum bool
	// SHA256, if set, is the digest that it must have. It is then read, so that nothing can change it afterwards.
	SHA256 string
}

// Is reports whether a file that begins with prefix, of 256 bytes or more, is an image.
func Is(prefix []byte) bool {
	return container.Identify(prefix) == container.Image
}

// Open opens the image at path, by mapping it where that is possible.
func Open(path string, opts OpenOptions) (*Image, error) {
	img := &Image{path: path}
	if err := img.readOrMap(path, opts); err != nil {
		return nil, err
	}
	if err := img.decode(opts); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), img.Close())
	}
	return img, nil
}

// Load opens the image in b, which must not change until the image is closed.
func Load(b []byte, opts OpenOptions) (*Image, error) {
	img := &Image{data: b}
	if err := img.decode(opts); err != nil {
		return nil, err
	}
	return img, nil
}

func (img *Image) decode(opts OpenOptions) error {
	const kind = container.Image
	b := img.data
	if err := CheckDigest(b, opts.SHA256); err != nil {
		return err
	}
	pre, err := container.ReadPreamble(b, uint64(len(b)), kind)
	if err != nil {
		return err
	}
	intact := func(b []byte) bool { return container.Checksum(b, b[container.PreambleSize:]) == pre.Checksum }
	if !opts.SkipChecksum && !intact(b) {
		return kind.BadChecksum(b)
	}
	if img.mapped != nil {
		img.mapped.SetIntact(intact)
	}
	sections, ok := container.ReadSections(b)
	if !ok || !img.records.Read(b[pre.Records:][:pre.RecordsSize]) {
		return kind.Damaged("its sections are malformed")
	}
	if len(sections) > 1 {
		name, _, _ := bytes.Cut(b[sections[0].Offset:][:sections[0].Size], []byte{0})
		img.DebugLink = string(name)
	}

	if img.Header, err = ReadHeader(&pre, img.records[container.TagHeader]); err != nil {
		return err
	}
	// An unknown feature may change the meaning of any other record, so features come first.
	if img.Requires, err = ReadRequires(kind, img.records[container.TagRequires], Known(img.Target.Arch()), img.Version); err != nil {
		return err
	}

	img.Program = &Program{Code: b[CodeAddress:pre.Records:pre.Records], Manifest: img.records[container.TagManifest]}
	img.Program.setFeatures(img.Target.Arch(), img.Requires)
	d := decoder{p: img.Program, intact: !opts.SkipChecksum}
	for _, record := range programRecords {
		d.Reader = wire.NewReader(img.records[record.tag])
		record.decode(&d)
		if d.Failed() || d.More() {
			return kind.Damaged("its record of %s is malformed", record.name)
		}
	}
	img.Frames, img.Sources = img.records[container.TagCompactFrames], img.records[container.TagSources]
	return nil
}

// Bytes returns the whole file.
func (img *Image) Bytes() []byte {
	return img.data
}

// MapCode returns Program.Code in memory that is executable after [Image.FinishCode], at the same address on every
// call. It fails if this system or this processor cannot run the code.
func (img *Image) MapCode() ([]byte, error) {
	img.mu.Lock()
	defer img.mu.Unlock()
	if img.closed {
		return nil, fmt.Errorf("map the image's code: %w", fs.ErrClosed)
	}
	if img.code == nil {
		if err := img.checkMachine(); err != nil {
			return nil, err
		}
		if err := img.mapCode(); err != nil {
			return nil, err
		}
	}
	return img.code, nil
}

// Close releases the image's mappings. None of its code may be running. Later calls do nothing.
func (img *Image) Close() error {
	img.mu.Lock()
	defer img.mu.Unlock()
	if img.closed {
		return nil
	}
	img.closed = true
	img.unmap()
	return nil
}
