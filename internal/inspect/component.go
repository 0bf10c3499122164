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

// describeComponent does nothing if there are no modules. The record may be empty.
func (s *summary) describeComponent(modules image.CoreModules, record []byte, exports int) error {
	if len(modules) == 0 {
		return nil
	}
	s.world, s.Imports, s.Exports, s.CustomSections = new(world), nil, nil, nil
	end := s.WasmCodeBytes
	for _, m := range slices.Backward(modules) {
		s.CoreModules, end = append(s.CoreModules, coreModule{m.Name, end - int(m.Code)}), int(m.Code)
	}
	slices.Reverse(s.CoreModules)
	if len(record) == 0 {
		return nil
	}
	m, err := manifest.Decode(record, exports)
	if err == nil {
		s.WIT = wit.Document(m.World)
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

// WriteWIT writes the world of a component, or of its image.
func (f *File) WriteWIT(out io.Writer) error {
	s, err := f.summary()
	switch {
	case err != nil:
	case s.world == nil || s.WIT == "":
		err = fmt.Errorf("%s is neither a component nor the image of one", f.path)
	default:
		_, err = io.WriteString(out, printable.Lines(s.WIT))
	}
	return err
}
