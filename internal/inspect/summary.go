package inspect

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Summarize writes the file's header, features, imports and exports.
func (f *File) Summarize(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	switch {
	case f.module != nil:
		features, err := f.module.ValidateBodies()
		if err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		field(w, "Module", fmt.Sprintf("%s, %d bytes", f.path, len(f.data)))
		field(w, "Code", fmt.Sprintf("%d bytes in %s", len(f.module.Code), count(len(f.module.Bodies), "function")))
		field(w, "Custom sections", list(customSections(f.module)))
		field(w, "Wasm features", list(features.Names()))
		writeInterface(w, f.module.Imports, f.module.Exports, moduleTypes(f.module))
	case f.image != nil:
		field(w, "Image", fmt.Sprintf("%s, %d bytes", f.path, len(f.data)))
		writeHeader(w, &f.image.Header)
		field(w, "Requires", list(f.image.Requires))
		field(w, "Debug link", cmp.Or(f.image.DebugLink, "none"))
		fmt.Fprintln(w, "\nBytes:")
		for _, part := range f.image.Parts() {
			if part.Bytes > 0 {
				fmt.Fprintf(w, "  %s\t%d\n", part.Name, part.Bytes)
			}
		}
		p := f.image.Program
		writeInterface(w, p.Imports, p.Exports, programTypes(p))
	default:
		field(w, "Debug file", fmt.Sprintf("%s, %d bytes", f.path, len(f.data)))
		writeHeader(w, &f.debug.Header)
		field(w, "Functions", fmt.Sprint(f.debug.Frames.Len()))
	}
	return w.Flush()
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

func writeHeader(w io.Writer, h *image.Header) {
	field(w, "Build ID", h.BuildID.String())
	field(w, "Built by", "pith "+h.Version)
	field(w, "Target", h.Target.String())
	field(w, "Options", cmp.Or(h.Options, "none"))
	field(w, "Wasm code", fmt.Sprintf("%d bytes", h.WasmCodeSize))
	field(w, "Wasm features", list(h.WasmFeatures))
}

func customSections(m *wasm.Module) []string {
	var names []string
	for _, s := range m.Sections {
		if s.ID == wasm.SectionCustom {
			names = append(names, s.Name)
		}
	}
	return names
}

// typeFinder returns the type of an entry of an index space.
type typeFinder func(kind wasm.ExternKind, index uint32) fmt.Stringer

func moduleTypes(m *wasm.Module) typeFinder {
	return func(kind wasm.ExternKind, index uint32) fmt.Stringer {
		switch kind {
		case wasm.ExternFunc:
			return m.FuncType(wasm.FuncIndex(index))
		case wasm.ExternTable:
			return m.Tables[index].TableType
		case wasm.ExternMemory:
			return m.Memories[index]
		case wasm.ExternGlobal:
			return m.Globals[index].GlobalType
		}
		return m.Types[m.Tags[index]].Func
	}
}

func programTypes(p *image.Program) typeFinder {
	return func(kind wasm.ExternKind, index uint32) fmt.Stringer {
		switch kind {
		case wasm.ExternTable:
			return p.Tables[index].TableType
		case wasm.ExternMemory:
			return p.Memories[index].MemoryType
		case wasm.ExternGlobal:
			return p.Globals[index].GlobalType
		case wasm.ExternTag:
			return p.Types[p.Tags[index].Type].Func
		}
		i, _ := slices.BinarySearchFunc(p.Funcs, wasm.FuncIndex(index), func(f image.Func, index wasm.FuncIndex) int {
			return cmp.Compare(f.Index, index)
		})
		return p.Types[p.Funcs[i].Type].Func
	}
}

func writeInterface(w io.Writer, imports []wasm.Import, exports []wasm.Export, typeOf typeFinder) {
	entry := func(kind wasm.ExternKind, index uint32, name string) {
		fmt.Fprintf(w, "  %v %d\t%s\t%v\n", kind, index, printable.String(name), typeOf(kind, index))
	}
	fmt.Fprintf(w, "\nImports: %d\n", len(imports))
	for _, im := range imports {
		entry(im.Kind, im.Index, im.Module+"."+im.Name)
	}
	fmt.Fprintf(w, "\nExports: %d\n", len(exports))
	for _, ex := range exports {
		entry(ex.Kind, ex.Index, ex.Name)
	}
}
