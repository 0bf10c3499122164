package source

import (
	"bytes"
	"debug/dwarf"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// The custom sections that name other files.
const (
	externalDWARFSection = "external_debug_info"
	sourceMapSection     = "sourceMappingURL"
)

const wasmHeader = "\x00asm\x01\x00\x00\x00"

// dwarfSections are the sections that say where code came from. Their order is part of Digest.
var dwarfSections = []string{
	".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_ranges",
	".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists",
}

// files is a module's source information, read but not parsed.
type files struct {
	dwarf     map[string][]byte // by section name
	sourceMap []byte

	splits     map[dwarf.Offset]*splitUnit // by skeleton
	splitFiles []*splitFile                // those that they are in
	givenSplit *splitFile                  // in Options.File
}

func readFiles(m *wasm.Module, opts Options, warn func(error)) files {
	f := files{dwarf: map[string][]byte{}}
	for _, name := range dwarfSections {
		if s, ok := m.Custom(name); ok {
			f.dwarf[name] = s.Contents
		}
	}
	f.readNamedFiles(m, opts, warn)
	f.findSplitUnits(opts.Dir, newBudget(m, &f))
	return f
}

func (f *files) readNamedFiles(m *wasm.Module, opts Options, warn func(error)) {
	if opts.File != "" {
		contents, err := os.ReadFile(opts.File)
		if err == nil {
			err = f.add(m, contents)
		}
		if err != nil {
			warn(fmt.Errorf("ignoring %s: %w", opts.File, err))
		} else if f.givenSplit == nil {
			return
		}
	}
	for _, section := range []string{externalDWARFSection, sourceMapSection} {
		s, ok := m.Custom(section)
		if !ok || section == externalDWARFSection && f.dwarf[".debug_info"] != nil {
			continue
		}
		r := wire.NewReader(s.Contents)
		name := r.Text()
		contents, err := readNamed(opts.Dir, name)
		if err == nil {
			err = f.add(m, contents)
		}
		// A source map is only the second choice.
		if err != nil && f.dwarf[".debug_info"] == nil {
			warn(fmt.Errorf("ignoring the module's %s %.200q: %w", section, name, err))
		}
	}
}

// readNamed reads the file that a URL in a module refers to, if that is in dir or below it, or in the URL.
func readNamed(dir, name string) ([]byte, error) {
	if scheme, rest, _ := strings.Cut(name, ":"); strings.EqualFold(scheme, "data") {
		return readDataURL(rest)
	}
	path := name // tools write plain paths too, which need not be valid URLs
	if u, err := url.Parse(name); err == nil {
		if u.Scheme != "" && u.Scheme != "file" || u.Host != "" {
			return nil, errors.New("it is not a local file")
		}
		path = u.Path
	}
	if path == "" {
		return nil, errors.New("it names no file")
	}
	return readBelow(dir, path)
}

// readDataURL decodes what follows "data:" (RFC 2397).
func readDataURL(s string) ([]byte, error) {
	mediaType, escaped, ok := strings.Cut(s, ",")
	if !ok {
		return nil, errors.New("it has no comma before its data")
	}
	data, err := url.PathUnescape(escaped)
	if err != nil {
		data = escaped // a percent sign that stands for itself, as browsers allow
	}
	if strings.HasSuffix(strings.ToLower(mediaType), ";base64") {
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(data, "=\r\n"))
	}
	return []byte(data), nil
}

// readBelow reads a file that is in dir or below it.
func readBelow(dir, path string) ([]byte, error) {
	if dir == "" {
		return nil, errors.New("the module's folder is not known")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		if path, err = filepath.Rel(dir, path); err != nil {
			return nil, err
		}
	}
	if !filepath.IsLocal(path) {
		return nil, errors.New("it is outside the module's folder")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // reading a pipe would never end
		return nil, errors.New("it is not a regular file")
	}
	return root.ReadFile(path)
}

// add takes in a file of DWARF, of split DWARF, or a source map.
func (f *files) add(m *wasm.Module, contents []byte) error {
	sections, isWasm := bytes.CutPrefix(contents, []byte(wasmHeader))
	if !isWasm {
		f.sourceMap = contents
		return nil
	}
	if split := newSplitFile(contents); split.sections[".debug_info"] != nil {
		f.givenSplit = split
		return nil
	}
	// Tools strip such a file of standard sections at will, so it need not be a valid module.
	dwarf := map[string][]byte{}
	r := wire.NewReader(sections)
	for r.More() {
		id, s := wasm.SectionID(r.Uint32()), wire.NewReader(r.Bytes())
		if id == wasm.SectionCode && !r.Failed() && !bytes.Equal(s.Rest(), m.Code) {
			return errors.New("it has other code than the module")
		}
		if id != wasm.SectionCustom {
			continue
		}
		name := s.Text()
		if own, ok := m.Custom(name); ok && name == "build_id" && !bytes.Equal(own.Contents, s.Rest()) {
			return errors.New("it has another build_id than the module")
		}
		if slices.Contains(dwarfSections, name) {
			dwarf[name] = s.Rest()
		}
	}
	if r.Failed() {
		return errors.New("it is cut off")
	}
	if dwarf[".debug_info"] == nil {
		return errors.New("it has no DWARF")
	}
	f.dwarf = dwarf
	return nil
}
