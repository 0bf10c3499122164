package debuginfo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wire"
)

// Layout is what the compiler knows about an image's code.
type Layout struct {
	image.Header
	Frames frametable.Full
	Stubs  []Stub
	// Links and Outline are the records of package facts, which only the size profiler decodes.
	Links, Outline []byte
}

// Stub is code that was not compiled from a function.
type Stub struct {
	Name        string
	Kind        abi.CodeKind
	Start, Size uint32
}

// File is a debug file that has been read. It answers for any offset and any kind of span.
type File struct {
	Layout
	Resolver
}

// fileSource is the Source of a debug file. What no image keeps is answered here and not by sourceTable,
// so that a host that loads no debug file does not link it.
type fileSource struct {
	*sourceTable
	typeNames, tagNames, places []byte
}

// PathInDir returns where the debug file of a build belongs in a folder of them, in the layout
// that gdb, perf and debuginfod search.
func PathInDir(dir string, id image.BuildID) string {
	hex := id.String()
	return filepath.Join(dir, ".build-id", hex[:2], hex[2:]+".debug")
}

// PathBeside returns where the debug file beside an image is, given the image's build ID in
// hexadecimal. A build that is about to replace the image, or was killed then, has moved it aside.
func PathBeside(imagePath, id string) string {
	path := imagePath + ".debug"
	if kept, err := ReadBuildID(atomicfile.Previous(path)); err == nil && kept.String() == id {
		return atomicfile.Previous(path)
	}
	return path
}

// Open reads the debug file at path, less the sections that are there for outside tools.
func Open(path string) (*File, error) {
	return withFile(path, read)
}

// Load reads the debug file in b.
func Load(b []byte) (*File, error) {
	return read(bytes.NewReader(b), int64(len(b)))
}

// ReadBuildID returns the build ID of the debug file at path, reading only its start.
func ReadBuildID(path string) (image.BuildID, error) {
	return withFile(path, func(r io.ReaderAt, size int64) (image.BuildID, error) {
		_, pre, err := readPreamble(r, size)
		return pre.BuildID, err
	})
}

func withFile[T any](path string, use func(io.ReaderAt, int64) (T, error)) (result T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return result, err
	}
	if result, err = use(f, info.Size()); err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func readPreamble(r io.ReaderAt, size int64) ([]byte, container.Preamble, error) {
	b := make([]byte, container.PreambleSize)
	n, err := r.ReadAt(b, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, container.Preamble{}, err
	}
	pre, err := container.ReadPreamble(b[:n], uint64(size), container.DebugFile)
	return b, pre, err
}

func read(r io.ReaderAt, size int64) (*File, error) {
	const kind = container.DebugFile
	start, pre, err := readPreamble(r, size)
	if err != nil {
		return nil, err
	}
	b := make([]byte, pre.RecordsSize)
	if _, err := r.ReadAt(b, int64(pre.Records)); err != nil {
		return nil, err
	}
	if container.Checksum(start, b) != pre.Checksum {
		return nil, kind.Damaged("its checksum does not match")
	}

	var records container.Records
	if !records.Read(b) {
		return nil, kind.Damaged("its records are malformed")
	}
	header, err := image.ReadHeader(&pre, records[container.TagHeader])
	if err != nil {
		return nil, err
	}
	// This version writes no such record, but a later one may.
	if _, err := image.ReadRequires(kind, records[container.TagRequires], nil, header.Version); err != nil {
		return nil, err
	}
	sources, sourcesOK := readSourceTable(records[container.TagSources])
	stubs, stubsOK := readStubs(records[container.TagStubs])
	if !sourcesOK || !stubsOK {
		return nil, kind.Damaged("its records are malformed")
	}
	src := &fileSource{sources, records[container.TagTypeNames], records[container.TagTagNames], records[container.TagPlaces]}
	layout := Layout{header, records[container.TagFullFrames], stubs, records[container.TagLinks], records[container.TagOutline]}
	return &File{layout, *layout.WithSource(src)}, nil
}

// WithSource returns a Resolver of the whole layout.
func (l *Layout) WithSource(src Source) *Resolver {
	return &Resolver{l.Frames, src, l.WasmCodeStart, l.Modules}
}

func encodeStubs(stubs []Stub) []byte {
	var b []byte
	for _, s := range stubs {
		b = wire.Append(wire.Append(wire.Append(wire.AppendBytes(b, s.Name), s.Kind), s.Start), s.Size)
	}
	return b
}

func readStubs(b []byte) ([]Stub, bool) {
	var stubs []Stub
	r := wire.NewReader(b)
	for r.More() {
		stubs = append(stubs, Stub{r.Text(), abi.CodeKind(r.Below(uint64(abi.Function))), r.Uint32(), r.Uint32()})
	}
	return stubs, !r.Failed()
}

func (l *Layout) container(code []byte) *container.File {
	return &container.File{Kind: container.DebugFile, Arch: l.Target.Arch(), BuildID: l.BuildID, Code: code, Records: &container.Records{
		container.TagHeader:     l.Record(),
		container.TagFullFrames: l.Frames,
		container.TagStubs:      encodeStubs(l.Stubs),
		container.TagLinks:      l.Links,
		container.TagOutline:    l.Outline,
	}}
}

// Encode returns a debug file of the layout alone, from which a whole one can be made later.
func (l *Layout) Encode() ([]byte, error) {
	return l.container(nil).Encode()
}

// DebugFile returns the debug file of the program that has this layout.
func (l *Layout) DebugFile(p *image.Program, src Source) ([]byte, error) {
	m := newModel(l.Frames, src, selection{names: true, accesses: true, locals: p.Has(image.FeatureStandardFrames), lines: func(frametable.SpanKind) bool { return true }})
	f := l.container(p.Code)
	f.Records[container.TagSources] = m.encode()
	f.Records[container.TagTypeNames] = encodeTypeNames(p.Types, src)
	f.Records[container.TagTagNames] = encodeTagNames(src)
	f.Records[container.TagPlaces] = encodePlaces(src)
	f.Sections = l.toolSections(p, m)
	return f.Encode()
}

// LayoutSuffix ends the name of a file in the compile cache. That has the build ID of a debug file and none of its names, so it must not be taken for one.
const LayoutSuffix = ".layout"
