package image

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/wire"
)

// Contents is what an image is made from.
type Contents struct {
	Header
	Program *Program
	// Frames is an encoded frametable.Compact, and Sources an encoded table of names and lines.
	// Either may be empty.
	Frames, Sources []byte
}

// New returns the image of a program, with no trace information.
func New(h Header, p *Program) (*Image, error) {
	return (&Contents{Header: h, Program: p}).Build()
}

// Build encodes the image and loads the result, which shares no memory with c. If c has no target, it is
// given the default.
func (c *Contents) Build() (*Image, error) {
	c.Target = cmp.Or(c.Target, DefaultTarget())
	p := withPreloads(c.Program)
	records := container.Records{
		container.TagRequires:      appendFeatures(p.features(c.Target.Arch())),
		container.TagHeader:        c.Record(),
		container.TagCompactFrames: c.Frames,
		container.TagSources:       c.Sources,
		container.TagManifest:      p.Manifest,
	}
	for _, r := range programRecords {
		records[r.tag] = encoders[r.tag](nil, p)
	}
	b, err := (&container.File{Kind: container.Image, Arch: c.Target.Arch(), BuildID: c.BuildID, Code: p.Code, Records: &records}).Encode()
	if err != nil {
		return nil, err
	}
	img, err := Load(b, OpenOptions{SkipChecksum: true})
	if err != nil {
		return nil, fmt.Errorf("internal error: the compiled program is inconsistent: %w", err)
	}
	return img, nil
}

func appendFeatures(features []Feature) []byte {
	return wire.AppendList(nil, features, wire.AppendBytes)
}

// WithDebugLink returns the bytes of the same image with a .gnu_debuglink section, which tells
// outside tools that the given debug file lies beside it under the given name.
func (img *Image) WithDebugLink(name string, debugFile []byte) ([]byte, error) {
	return (&container.File{
		Kind: container.Image, Arch: img.Target.Arch(), BuildID: img.BuildID, Code: img.Program.Code, Records: &img.records,
		Sections: []container.Section{debugLink(name, debugFile)},
	}).Encode()
}

func debugLink(name string, debugFile []byte) container.Section {
	link := append([]byte(name), make([]byte, 4-len(name)%4)...)
	link = binary.LittleEndian.AppendUint32(link, crc32.ChecksumIEEE(debugFile))
	return container.Section{Name: ".gnu_debuglink", Type: elf.SHT_PROGBITS, Align: 4, Data: [][]byte{link}}
}
