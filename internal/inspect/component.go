package inspect

import (
	"fmt"
	"io"
	"slices"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
)

// world is what a component adds to a summary, in place of its imports and exports.
type world struct {
	CoreModules []coreModule `json:"core_modules"`
	// WIT is empty for a debug file.
	WIT string `json:"wit,omitzero"`
}

// coreModule is a copy of a module's code, or the glue.
type coreModule struct {
	Name      string `json:"name"`
	CodeBytes int    `json:"code_bytes"`
}

// describeComponent does nothing for a file that is not of one.
func (f *File) describeComponent(s *summary) error {
	var modules image.CoreModules
	switch {
	case f.module != nil:
		modules = image.CoreModulesOf(f.module, true)
	case f.image != nil:
		modules = f.image.Modules
	default:
		modules = f.debug.Modules
	}
	if len(modules) == 0 {
		return nil
	} else if s.Kind == moduleFile {
		s.Kind = componentFile
	}
	s.world, s.Imports, s.Exports, s.CustomSections = new(world), nil, nil, nil
	end := s.WasmCodeBytes
	for _, m := range slices.Backward(modules) {
		s.CoreModules, end = append(s.CoreModules, coreModule{m.Name, end - int(m.Code)}), int(m.Code)
	}
	slices.Reverse(s.CoreModules)
	if s.Kind == debugFile {
		return nil
	}
	t, err := f.World()
	if err == nil {
		s.WIT = wit.Document(t)
	}
	return err
}

func (w *world) write(out io.Writer) {
	fmt.Fprintln(out, "\nBytes of wasm code, by core module:")
	for _, m := range w.CoreModules {
		fmt.Fprintf(out, "  %s\t%d\n", printable.String(m.Name), m.CodeBytes)
	}
	if w.WIT != "" {
		fmt.Fprintf(out, "\n%s", printable.Lines(w.WIT))
	}
}

// World returns the type of a component, or of its image.
func (f *File) World() (*wit.Type, error) {
	record, exports := f.manifest()
	if len(record) == 0 {
		return nil, fmt.Errorf("%s is neither a component nor the image of one", f.path)
	}
	m, err := manifest.Decode(record, exports)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return m.World, nil
}

// manifest returns the record, if the file has one, and the number of exports that it can refer to.
func (f *File) manifest() (record []byte, exports int) {
	switch {
	case f.module != nil:
		return f.module.Manifest, len(f.module.Exports)
	case f.image != nil:
		return f.image.Program.Manifest, len(f.image.Program.Exports)
	}
	return nil, 0
}

// WriteWIT writes the World.
func (f *File) WriteWIT(out io.Writer) error {
	world, err := f.World()
	if err == nil {
		_, err = io.WriteString(out, printable.Lines(wit.Document(world)))
	}
	return err
}
