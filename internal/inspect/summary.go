package inspect

import (
	"fmt"

	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// schemaVersion changes with any change to a summary's JSON, other than a new field.
const schemaVersion = 1

// fileKind says what a file is.
type fileKind string

const (
	moduleFile    fileKind = "module"
	componentFile fileKind = "component"
	imageFile     fileKind = "image"
	bundleFile    fileKind = "bundle"
	debugFile     fileKind = "debug_file"
)

// summary is what a file says of itself. It is also the JSON schema, in which a list that is nil does
// not apply to the kind of file, and is left out.
type summary struct {
	Version int      `json:"version"`
	Kind    fileKind `json:"kind"`
	File    string   `json:"file"`
	Bytes   int      `json:"bytes"`
	*origin
	*runner
	*world
	WasmCodeBytes  int      `json:"wasm_code_bytes"`
	WasmFeatures   []string `json:"wasm_features"`
	Functions      *int     `json:"functions,omitzero"`
	ModuleName     string   `json:"module_name,omitzero"`
	CustomSections []part   `json:"custom_sections,omitzero"`

	Requires  []image.Feature `json:"requires,omitzero"`
	DebugLink string          `json:"debug_link,omitzero"`
	Snapshot  *snapshot       `json:"snapshot,omitzero"`
	Parts     []part          `json:"parts,omitzero"`
	Imports   []extern        `json:"imports,omitzero"`
	Exports   []extern        `json:"exports,omitzero"`
}

// origin is the build that made an image or a debug file.
type origin struct {
	BuildID      string `json:"build_id"`
	PithVersion  string `json:"pith_version"`
	Target       string `json:"target"`
	BuildOptions string `json:"build_options"`
}

// runner is what a bundle adds to an image.
type runner struct {
	runnerName    string
	RunnerVersion string   `json:"runner_version"`
	Flags         []string `json:"flags"`
	ImageOffset   uint64   `json:"image_offset"`
	ImageBytes    int      `json:"image_bytes"`
}

// snapshot is what an image's instances start with.
type snapshot struct {
	MemoryBytes uint64 `json:"memory_bytes"`
	Objects     int    `json:"objects"`
}

type part struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

func (f *File) summary() (*summary, error) {
	s := &summary{Version: schemaVersion, File: f.path, Bytes: len(f.data)}
	switch {
	case f.module != nil:
		if err := s.describeModule(f.module); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
	case f.bundle != nil:
		s.describeImage(f.image)
		s.describeBundle(f.bundle)
	case f.image != nil:
		s.describeImage(f.image)
	default:
		s.Kind, s.Functions = debugFile, new(f.debug.Frames.Len())
		s.describeHeader(&f.debug.Header)
	}
	return s, f.describeComponent(s)
}

func (s *summary) describeModule(m *wasm.Module) error {
	features, err := m.ValidateBodies()
	if err != nil {
		return err
	}
	s.Kind, s.Functions = moduleFile, new(len(m.Bodies))
	s.WasmCodeBytes, s.WasmFeatures = len(m.Code), append([]string{}, features.Names()...)
	s.ModuleName, s.CustomSections = m.Names().Module, []part{}
	for _, section := range m.Sections {
		if section.ID == wasm.SectionCustom {
			s.CustomSections = append(s.CustomSections, part{section.Name, len(section.Contents)})
		}
	}
	s.Imports, s.Exports = externs(m.Imports, m.Exports, moduleTypes(m))
	return nil
}

func (s *summary) describeImage(img *image.Image) {
	s.describeHeader(&img.Header)
	s.Kind, s.Requires, s.DebugLink = imageFile, append([]image.Feature{}, img.Requires...), img.DebugLink
	if p := img.Program; p.Snapshot != nil {
		s.Snapshot = &snapshot{Objects: p.Snapshot.Objects}
		for _, m := range p.Memories {
			s.Snapshot.MemoryBytes += m.Bytes(m.Min)
		}
	}
	s.addParts(img.Parts())
	s.Imports, s.Exports = externs(img.Program.Imports, img.Program.Exports, programTypes(img.Program))
}

func (s *summary) describeBundle(b *bundle.Bundle) {
	s.Kind, s.runner = bundleFile, &runner{b.Runner.Name, b.Runner.Version, append([]string{}, b.Flags...), b.ImageOffset, len(b.Image)}
	s.addParts(b.Parts(s.Bytes))
}

func (s *summary) addParts(parts []image.Part) {
	for _, p := range parts {
		s.Parts = append(s.Parts, part{string(p.Name), p.Bytes})
	}
}

func (s *summary) describeHeader(h *image.Header) {
	s.origin = &origin{h.BuildID.String(), h.Version, h.Target.String(), h.Options}
	s.WasmCodeBytes, s.WasmFeatures = int(h.WasmCodeSize), append([]string{}, h.WasmFeatures...)
}
