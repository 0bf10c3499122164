package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pithwasm/pith/internal/printable"
)

// Summarize writes the file's header, features, imports and exports.
func (f *File) Summarize(out io.Writer) error {
	s, err := f.summary()
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	title := fmt.Sprintf("%s, %d bytes", s.File, s.Bytes)
	switch s.Kind {
	case moduleFile:
		field(w, "Module", title)
		s.writeModule(w)
	case componentFile:
		field(w, "Component", title)
		field(w, "Code", fmt.Sprintf("%d bytes in %s", s.WasmCodeBytes, count(*s.Functions, "function")))
		field(w, "Wasm features", list(s.WasmFeatures))
	case imageFile:
		field(w, "Image", title)
		s.writeImage(w)
	case bundleFile:
		field(w, "Bundle", title)
		field(w, "Runner", s.runnerName+" "+s.RunnerVersion)
		field(w, "Flags", list(s.Flags))
		field(w, "Image", fmt.Sprintf("%d bytes at %#x", s.ImageBytes, s.ImageOffset))
		s.writeImage(w)
	case debugFile:
		field(w, "Debug file", title)
		s.writeHeader(w)
		field(w, "Functions", fmt.Sprint(*s.Functions))
	}
	if s.world != nil {
		s.write(w)
	}
	return w.Flush()
}

func (s *summary) writeModule(w io.Writer) {
	var sections []string
	for _, section := range s.CustomSections {
		sections = append(sections, section.Name)
	}
	if s.ModuleName != "" {
		field(w, "Name", s.ModuleName)
	}
	field(w, "Code", fmt.Sprintf("%d bytes in %s", s.WasmCodeBytes, count(*s.Functions, "function")))
	field(w, "Custom sections", list(sections))
	field(w, "Wasm features", list(s.WasmFeatures))
	writeExterns(w, "Imports", s.Imports)
	writeExterns(w, "Exports", s.Exports)
}

func (s *summary) writeImage(w io.Writer) {
	s.writeHeader(w)
	field(w, "Requires", list(s.Requires))
	if s.Snapshot != nil {
		field(w, "Snapshot", fmt.Sprintf("%d bytes of memory, %s", s.Snapshot.MemoryBytes, count(s.Snapshot.Objects, "object")))
	}
	field(w, "Debug link", cmp.Or(s.DebugLink, "none"))
	fmt.Fprintln(w, "\nBytes:")
	for _, p := range s.Parts {
		if p.Bytes > 0 {
			fmt.Fprintf(w, "  %s\t%d\n", p.Name, p.Bytes)
		}
	}
	writeExterns(w, "Imports", s.Imports)
	writeExterns(w, "Exports", s.Exports)
}

func (s *summary) writeHeader(w io.Writer) {
	field(w, "Build ID", s.BuildID)
	field(w, "Built by", "pith "+s.PithVersion)
	field(w, "Target", s.Target)
	field(w, "Options", cmp.Or(s.BuildOptions, "none"))
	field(w, "Wasm code", fmt.Sprintf("%d bytes", s.WasmCodeBytes))
	field(w, "Wasm features", list(s.WasmFeatures))
}

func writeExterns(w io.Writer, title string, externs []extern) {
	if externs == nil {
		return
	}
	fmt.Fprintf(w, "\n%s: %d\n", title, len(externs))
	for _, e := range externs {
		name := e.Name
		if e.Module != nil {
			name = *e.Module + "." + name
		}
		fmt.Fprintf(w, "  %s %d\t%s\t%s\n", e.Kind, e.Index, printable.String(name), e.Type)
	}
}

func field(w io.Writer, name, value string) {
	fmt.Fprintf(w, "%s:\t%s\n", name, printable.String(value))
}

func list[S ~string](items []S) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = string(item)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
