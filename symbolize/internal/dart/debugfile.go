package dart

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/pithwasm/pith/trace"
)

// ErrNotDart means that a file is not a Dart debug file.
var ErrNotDart = errors.New("not a Dart debug file")

// File is a Dart debug file that has been read.
type File struct {
	symbols map[string]uint64
	rows    []row      // by address
	funcs   []function // by address
}

type position struct {
	file         string
	line, column uint32
}

type row struct {
	address uint64
	position
}

// function is a function, or a call at a position that was inlined into one.
type function struct {
	low, high uint64
	origin    dwarf.Offset
	name      string
	call      position
	inlined   []function
}

// Open reads the debug file at path.
func Open(path string) (*File, error) {
	e, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	f := &File{symbols: map[string]uint64{}}
	symbols, _ := e.DynamicSymbols() // a file without them is not Dart's
	for _, s := range symbols {
		if strings.HasPrefix(s.Name, "_kDart") {
			f.symbols[s.Name] = s.Value
		}
	}
	if len(f.symbols) == 0 {
		return nil, ErrNotDart
	}
	data, err := e.DWARF()
	if err == nil {
		r := reader{File: f, data: data, entries: data.Reader(), names: map[dwarf.Offset]string{}, left: e.Section(".debug_info").Size}
		if f.funcs, err = r.readChildren(); err == nil {
			r.name(f.funcs)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	slices.SortStableFunc(f.rows, func(a, b row) int { return cmp.Compare(a.address, b.address) })
	slices.SortFunc(f.funcs, func(a, b function) int { return cmp.Compare(a.low, b.low) })
	return f, nil
}

type reader struct {
	*File
	data    *dwarf.Data
	entries *dwarf.Reader
	left    uint64 // entries that there can still be: debug/dwarf may never end on a damaged unit
	names   map[dwarf.Offset]string
	files   []*dwarf.LineFile
}

// readChildren returns the functions up to the end of the current entry's children.
func (r *reader) readChildren() (funcs []function, err error) {
	for ; r.left > 0; r.left-- {
		e, err := r.entries.Next()
		if e == nil || e.Tag == 0 {
			return funcs, err
		}
		if e.Tag == dwarf.TagCompileUnit {
			err = r.readLines(e)
		}
		f := r.function(e)
		if e.Children && err == nil {
			f.inlined, err = r.readChildren()
		}
		if err != nil {
			return nil, err
		}
		if e.Tag == dwarf.TagCompileUnit {
			funcs = append(funcs, f.inlined...)
		} else if f.low < f.high {
			funcs = append(funcs, f)
		}
	}
	return nil, errors.New("its DWARF is damaged")
}

func (r *reader) function(e *dwarf.Entry) (f function) {
	if name, ok := e.Val(dwarf.AttrName).(string); ok {
		r.names[e.Offset] = name
	}
	f.low, _ = e.Val(dwarf.AttrLowpc).(uint64)
	f.high, _ = e.Val(dwarf.AttrHighpc).(uint64)
	f.origin, _ = e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	line, _ := e.Val(dwarf.AttrCallLine).(int64)
	column, _ := e.Val(dwarf.AttrCallColumn).(int64)
	f.call = position{line: uint32(max(line, 0)), column: uint32(max(column, 0))}
	if i, ok := e.Val(dwarf.AttrCallFile).(int64); ok && uint64(i) < uint64(len(r.files)) && r.files[i] != nil {
		f.call.file = r.files[i].Name
	}
	return f
}

func (r *reader) name(funcs []function) {
	for i := range funcs {
		funcs[i].name = r.names[funcs[i].origin]
		r.name(funcs[i].inlined)
	}
}

func (r *reader) readLines(unit *dwarf.Entry) error {
	lines, err := r.data.LineReader(unit)
	if lines == nil {
		return err
	}
	r.files = lines.Files()
	for {
		var e dwarf.LineEntry
		if err := lines.Next(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !e.EndSequence && e.File != nil {
			r.rows = append(r.rows, row{e.Address, position{e.File.Name, uint32(max(e.Line, 0)), uint32(max(e.Column, 0))}})
		}
	}
}

// Address returns the address of a frame in the file.
func (f *File) Address(frame Frame) (uint64, bool) {
	start, ok := f.symbols[frame.Symbol]
	return start + frame.Offset, ok
}

// Frames returns the source frames at an address, innermost first, or none if it is in no function.
func (f *File) Frames(address uint64) []trace.Frame {
	i := sort.Search(len(f.funcs), func(i int) bool { return f.funcs[i].low > address })
	if i == 0 || address >= f.funcs[i-1].high {
		return nil
	}
	chain := []*function{&f.funcs[i-1]}
	for {
		inlined := chain[len(chain)-1].inlined
		i := slices.IndexFunc(inlined, func(c function) bool { return c.low <= address && address < c.high })
		if i < 0 {
			break
		}
		chain = append(chain, &inlined[i])
	}
	var at position
	if i := sort.Search(len(f.rows), func(i int) bool { return f.rows[i].address > address }); i > 0 && f.rows[i-1].address >= chain[0].low {
		at = f.rows[i-1].position
	}
	var frames []trace.Frame
	for _, fn := range slices.Backward(chain) {
		frames = append(frames, trace.Frame{Name: fn.name, File: at.file, Line: at.line, Column: at.column, Inlined: trace.InlinedInModule})
		at = fn.call
	}
	frames[len(frames)-1].Inlined = trace.NotInlined
	return frames
}
