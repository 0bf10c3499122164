// Package source says which source code a module's functions and instructions came from.
//
// It takes the best that the module offers: DWARF, else a source map, else Go's line table, else
// the name section, else nothing. A module is untrusted, so none of these can make a call fail:
// what is broken gives a warning, and the next best takes its place.
package source

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Options says where a module's separate debug information may be read from.
type Options struct {
	// Dir is the module's folder. Files that the module names are read from there and below, and
	// not at all if it is empty.
	Dir string
	// File, if set, is read in place of the file that the module names, wherever it is. It holds
	// DWARF in a .wasm, split DWARF, or a source map.
	File string
	// Warn, if set, is told about information that cannot be used. Calls to it never overlap.
	Warn func(error)
}

// Function is a function of the source. An Info has one for each name, so pointers can be compared.
type Function struct {
	// Name is for people: demangled, and empty if nothing names the function.
	Name string
	// Linkage is the symbol's name if that is not Name.
	Linkage string
}

// Frame is a place in a source function. What is not known has its zero value.
type Frame struct {
	// Function is never nil.
	Function     *Function
	File         string
	Line, Column uint32
}

// Info is a module's source information. It is read when first asked for, and may be used by
// several goroutines at once.
type Info struct {
	module *wasm.Module
	opts   Options
	// parts has the information of those that the module was joined from.
	parts map[*wasm.Module]*Info

	filesOnce sync.Once
	files     files

	tableOnce sync.Once
	table     *table
	detail    Detail
}

// New returns the source information of m, which must not change afterwards. It reads nothing.
func New(m *wasm.Module, opts Options) *Info {
	if len(m.Parts) > 0 {
		return &Info{module: m, parts: newParts(m, opts)}
	}
	return &Info{module: m, opts: opts}
}

// Digest hashes all the source information that lies outside the module's standard sections,
// with little parsing. It reads the files that the module names, and lookups use what it read.
func (in *Info) Digest() [sha256.Size]byte {
	files := in.read()
	h := sha256.New()
	add := func(contents []byte) {
		h.Write(wire.AppendCount(nil, len(contents)))
		h.Write(contents)
	}
	for _, name := range dwarfSections {
		add(files.dwarf[name])
	}
	names, _ := in.module.Custom("name")
	add(names.Contents)
	add(files.sourceMap)
	for _, f := range files.splitFiles {
		add(f.contents)
	}
	// File offsets, which traces print and source maps use, depend on where the code lies.
	add(wire.Append(nil, in.module.CodeStart))
	digests := map[*Info][sha256.Size]byte{}
	for _, part := range in.parts {
		digests[part] = part.Digest()
	}
	for _, p := range in.module.Parts {
		if part := in.parts[p.Module]; part != nil {
			digest := digests[part]
			add(wire.Append(wire.AppendBytes(digest[:], p.Name), p.FileOffset))
		}
	}
	return [sha256.Size]byte(h.Sum(nil))
}

// SelfContained reports whether the module is all that Digest depends on, whatever files there may come to be.
func (in *Info) SelfContained() bool {
	for _, part := range in.parts {
		if !part.SelfContained() {
			return false
		}
	}
	_, namesDWARF := in.module.Custom(externalDWARFSection)
	_, namesMap := in.module.Custom(sourceMapSection)
	return !namesDWARF && !namesMap && in.opts.File == "" && len(in.read().splits) == 0
}

// Function returns the source function that f was compiled from. It is never nil.
func (in *Info) Function(f wasm.FuncIndex) *Function {
	if p, part := in.partOf(f); part != nil {
		return part.Function(p.OwnIndex(f))
	}
	return in.load().funcs[f].function
}

// AppendFrames appends the source frames of the instruction at offset in function f, innermost
// first. There is at least one, and the last is in f itself.
func (in *Info) AppendFrames(frames []Frame, f wasm.FuncIndex, offset wasm.CodeOffset) []Frame {
	if p, part := in.partOf(f); part != nil {
		return part.AppendFrames(frames, p.OwnIndex(f), offset-p.Code)
	}
	return in.load().appendFrames(frames, f, offset)
}

// HasLines reports whether any instruction has a position in the source.
func (in *Info) HasLines() bool {
	return in.Detail() == Lines
}

// Detail says how much a module tells of its source. More is greater.
type Detail uint8

// The levels of detail.
const (
	Stripped Detail = iota
	Names
	Lines
)

// Detail returns the most that is known of any function.
func (in *Info) Detail() Detail {
	in.load()
	return in.detail
}

// HasName reports whether f has a name of its own, and not only that of an import or an export.
func (in *Info) HasName(f wasm.FuncIndex) bool {
	if p, part := in.partOf(f); part != nil {
		return part.HasName(p.OwnIndex(f))
	}
	return in.load().funcs[f].hasName
}

func (in *Info) warn(err error) {
	if in.opts.Warn != nil {
		in.opts.Warn(err)
	}
}

func (in *Info) read() *files {
	in.filesOnce.Do(func() { in.files = readFiles(in.module, in.opts, in.warn) })
	return &in.files
}

func (in *Info) load() *table {
	in.tableOnce.Do(func() {
		in.table = in.readBest()
		in.table.nameTheRest()
		if slices.ContainsFunc(in.table.funcs, func(f funcInfo) bool { return len(f.rows) > 0 }) {
			in.detail = Lines
		} else if slices.ContainsFunc(in.table.funcs, func(f funcInfo) bool { return f.hasName }) {
			in.detail = Names
		}
		if len(in.parts) > 0 {
			in.detail = Stripped // The glue's names do not count.
		}
		for _, part := range in.parts {
			in.detail = max(in.detail, part.Detail())
		}
	})
	return in.table
}

func (in *Info) readBest() *table {
	files := in.read()
	for _, reader := range []struct {
		what string
		// read fills in a table, and reports whether there was anything to put in it.
		read func(*table) (bool, error)
	}{
		{"the module's DWARF", func(t *table) (bool, error) { return readDWARF(t, files, in.warn) }},
		{"the module's source map", func(t *table) (bool, error) { return readSourceMap(t, files.sourceMap) }},
		{"Go's line table", func(t *table) (bool, error) { return readGoLines(t, in.warn) }},
	} {
		t := newTable(in.module)
		t.budget = newBudget(in.module, files)
		var found bool
		err := guard(func() (err error) {
			found, err = reader.read(t)
			return err
		})
		if err != nil {
			in.warn(fmt.Errorf("ignoring %s: %w", reader.what, err))
		} else if found {
			return t
		}
	}
	return newTable(in.module)
}

// guard turns a panic into an error. That is how a budget ends, and neither debug/dwarf nor the
// demangler is hardened against hostile input.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return read()
}
