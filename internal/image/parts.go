package image

import "github.com/pithwasm/pith/internal/container"

// PartName names one of the parts into which every byte of an image falls.
type PartName string

// The parts of an image.
const (
	PartCode     PartName = "code"            // functions and the constants that they read
	PartData     PartName = "data"            // data segments and globals
	PartFrames   PartName = "frame table"     // func-idx, ip and trap-ip
	PartSources  PartName = "names and lines" // names and lines
	PartImports  PartName = "imports"
	PartExports  PartName = "exports"
	PartTables   PartName = "tables" // tables, element segments and the functions that can be referred to
	PartTypes    PartName = "types"
	PartAdapters PartName = "adapters" // and leaf stubs
	PartHeaders  PartName = "headers"  // ELF's own, the build's description, the context's layout and memories
	PartPadding  PartName = "padding"  // between sections

	PartSafepoints PartName = "GC and handler tables" // roots, landing pads and tags
)

// Part is the size of one part.
type Part struct {
	Name  PartName
	Bytes int
}

// Parts divides the file. Every part is listed, always in the same order, and the sizes add up to
// the file's.
func (img *Image) Parts() []Part {
	p := img.Program
	sizes := map[PartName]int{
		PartCode:     len(p.Code) - int(p.FunctionsStart-p.StubsStart),
		PartAdapters: int(p.FunctionsStart - p.StubsStart),
		PartFrames:   img.records.Size(container.TagCompactFrames),
		PartSources:  img.records.Size(container.TagSources),
		PartPadding:  container.Padding(img.data),
	}
	sizes[PartTypes] = img.records.Size(container.TagManifest)
	for _, r := range programRecords {
		sizes[r.part] += img.records.Size(r.tag)
	}
	// What remains is ELF's own structures, the header, and records of a later version.
	sizes[PartHeaders] = len(img.data)
	for name, size := range sizes {
		if name != PartHeaders {
			sizes[PartHeaders] -= size
		}
	}

	var parts []Part
	for _, name := range []PartName{
		PartCode, PartData, PartFrames, PartSources, PartSafepoints, PartImports, PartExports,
		PartTables, PartTypes, PartAdapters, PartHeaders, PartPadding,
	} {
		parts = append(parts, Part{name, sizes[name]})
	}
	return parts
}
