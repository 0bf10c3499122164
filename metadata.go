package pith

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// Metadata is the part of a module that does not affect how it runs. An image keeps none of it.
type Metadata struct {
	// Name is what the module's name section calls it, or empty.
	Name string
	// CustomSections lists them all in the module's order. Names may repeat.
	CustomSections []CustomSection
}

// A CustomSection is a named part of a module that engines may ignore.
type CustomSection struct {
	Name string
	// Data points into the module's bytes.
	Data []byte
}

// ReadMetadata reads a module in the binary format. It checks only how the module is divided into sections,
// so [Compile] may still refuse it.
func ReadMetadata(module []byte) (*Metadata, error) {
	name, sections, err := wasm.Metadata(module)
	if err != nil {
		return nil, err
	}
	meta := &Metadata{Name: name}
	for _, s := range sections {
		meta.CustomSections = append(meta.CustomSections, CustomSection{s.Name, slices.Clip(s.Contents)})
	}
	return meta, nil
}
