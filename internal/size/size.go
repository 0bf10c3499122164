// Package size is the model under every report of "pith size". It charges each byte of an image to
// exactly one [Owner], and, given the debug file, knows each function and what keeps it there.
//
// Package report arranges the model into reports, and packages render and page write them. Names
// stay as the module gave them, so whatever shows one must escape it.
package size

import (
	"fmt"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/image"
)

// Image is the model of one image.
type Image struct {
	// Path is that of the image or its bundle, or of the module that was compiled to it.
	Path string
	File *image.Image
	// CompressedBytes is the size of the file when zstd has compressed it. An [Opener] sets it.
	CompressedBytes int
	// BundleParts has the rest of the file, if that is a bundle.
	BundleParts []image.Part
	// Debug is nil if no debug file was found.
	Debug *debuginfo.File
	// Charges add up to the size of each part. Those of one function are next to each other.
	Charges []Charge
	// Funcs has every function of the module, by index, if there is a debug file.
	Funcs []Func

	// module is the .wasm, if the image was compiled here.
	module []byte
	// config is how it was compiled.
	config  build.Config
	links   *facts.Links
	outline *facts.Outline
	// pieces has the owner of each of links.Pieces.
	pieces []*Owner
	// memories has the owners of each memory's contents, by rising address.
	memories [][]memoryRange
	segments []*Owner
	graph    graph
}

// Kind says what an Owner is. Reports print it.
type Kind string

// The kinds of owner.
const (
	Function Kind = "function"
	Stub     Kind = "stub" // or adapter
	Import   Kind = "import"
	Export   Kind = "export"
	Table    Kind = "table"
	Type     Kind = "type"
	Data     Kind = "data"
	// Structure is what holds the file together, or serves many owners.
	Structure Kind = "structure"
)

// Owner is something that takes room.
type Owner struct {
	Kind Kind
	Name string
	// Index is its place in the module's index space of that kind, or NoIndex.
	Index int
	// Detail is a signature, a type or a range of addresses.
	Detail string
	// Func is set for a Function.
	Func *Func
}

// NoIndex is the Index of an owner that the module does not number.
const NoIndex = -1

// Charge is some bytes of one part, with their owner.
type Charge struct {
	Part  image.PartName
	Bytes int
	Owner *Owner
	// Type and Table are set if the bytes are of a type, or serve a table.
	Type, Table *Owner
	// Origin is set only by [Image.ChargesBySource].
	Origin

	isInstructions bool
}

// New returns the model of an image. debug is its debug file, or nil.
func New(path string, file *image.Image, debug *debuginfo.File) (*Image, error) {
	img := &Image{Path: path, File: file, Debug: debug}
	if debug != nil {
		if debug.BuildID != file.BuildID {
			return nil, fmt.Errorf("%s has build ID %v, but its debug file has %v", path, file.BuildID, debug.BuildID)
		}
		if !img.readFacts() {
			return nil, fmt.Errorf("the debug file of %s does not describe its code; build both again", path)
		}
		img.describeFuncs()
	}
	img.charge()
	if debug != nil {
		img.buildGraph()
		img.flagFuncs()
	}
	return img, nil
}

func (img *Image) addBundle(parts []image.Part) {
	img.BundleParts = parts
	for _, part := range parts {
		if part.Bytes > 0 {
			owner := &Owner{Kind: Structure, Name: string(part.Name), Index: NoIndex}
			img.Charges = append(img.Charges, Charge{Part: part.Name, Bytes: part.Bytes, Owner: owner})
		}
	}
}

// WithoutDebugFile returns the model that the image would have by itself.
func (img *Image) WithoutDebugFile() *Image {
	alone := &Image{Path: img.Path, File: img.File, CompressedBytes: img.CompressedBytes}
	alone.charge()
	alone.addBundle(img.BundleParts)
	return alone
}

// Bytes returns the size of the file.
func (img *Image) Bytes() int {
	bytes := len(img.File.Bytes())
	for _, part := range img.BundleParts {
		bytes += part.Bytes
	}
	return bytes
}

// readFacts decodes the debug file's facts, and checks every index and offset in them.
func (img *Image) readFacts() bool {
	links, linksOK := facts.ReadLinks(img.Debug.Links)
	outline, outlineOK := facts.ReadOutline(img.Debug.Outline)
	img.links, img.outline = links, outline
	p := img.File.Program
	ok := linksOK && outlineOK && len(links.Funcs) == len(outline.Funcs) && len(outline.Types) == len(p.Types)
	inCode := func(e facts.Extent) bool { return uint64(e.Start)+uint64(e.Size) <= uint64(len(p.Code)) }
	for _, f := range p.Funcs {
		ok = ok && int(f.Index) < len(links.Funcs)
	}
	for _, c := range links.Constants {
		ok = ok && inCode(c)
	}
	for _, t := range links.Tables {
		ok = ok && inCode(t.Extent) && int(t.Index) < len(p.Tables)
		for _, f := range t.Funcs {
			ok = ok && int(f) < len(links.Funcs)
		}
	}
	frames, described := img.Debug.Frames, 0
	for _, piece := range links.Pieces {
		ok = ok && inCode(piece.Extent) && inCode(piece.JumpTables)
		// The frame table has the same functions, in the same order.
		if piece.Role == facts.Function {
			ok = ok && described < frames.Len() && uint32(frames.Func(described).Frames.Index()) == piece.Index
			described++
		}
		switch piece.Role {
		case facts.Function, facts.ImportCall:
			ok = ok && int(piece.Index) < len(links.Funcs)
		case facts.Fragment, facts.Entrance:
			ok = ok && len(piece.Sites) <= 1
		case facts.IndirectCall:
			ok = ok && int(piece.Index) < len(p.Tables) && int(piece.Type) < len(p.Types)
		}
		for _, s := range piece.Sites {
			ok = ok && uint64(s.At)+facts.SiteSize <= uint64(piece.Size)
		}
	}
	return ok
}
