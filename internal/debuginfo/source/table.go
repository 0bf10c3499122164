package source

import (
	"debug/dwarf"
	"sort"

	"github.com/pithwasm/pith/internal/wasm"
)

// table is what every kind of source information is read into.
type table struct {
	module *wasm.Module
	funcs  []funcInfo // by wasm.FuncIndex
	scopes []scope    // by scopeID
	paths  []string   // by pathID
	budget budget

	pathIDs   map[string]pathID
	functions map[string]*Function // by symbol
	// variables is set if the table was read from DWARF.
	variables *variableReader
}

// funcInfo describes one wasm function. Rows and runs are sorted, and each lasts until the next.
type funcInfo struct {
	function   *Function
	hasName    bool // which no import or export gave it
	rows       []row
	runs       []run
	subprogram entryIn // if it has one
}

// entryIn is an entry of the module's own DWARF, or of a split unit.
type entryIn struct {
	data   *dwarf.Data
	offset dwarf.Offset
}

// pathID stands for a file's path. Zero is the empty one.
type pathID uint32

type position struct {
	path         pathID
	line, column uint32
}

// row gives the position of the code from start on.
type row struct {
	start wasm.CodeOffset
	position
}

// scopeID stands for an inlined call. Zero is no call: the wasm function itself.
type scopeID uint32

// scope is a call of callee at a position in parent, which is always a smaller ID.
type scope struct {
	parent scopeID
	callee *Function
	call   position
	depth  int // how many calls lead here, this one included
}

// run gives the innermost inlined call of the code from start on.
type run struct {
	start wasm.CodeOffset
	scope scopeID
}

func newTable(m *wasm.Module) *table {
	return &table{
		module:    m,
		funcs:     make([]funcInfo, len(m.Funcs)),
		scopes:    []scope{{}},
		paths:     []string{""},
		pathIDs:   map[string]pathID{"": 0},
		functions: map[string]*Function{},
	}
}

func (t *table) pathID(path string) pathID {
	t.budget.spend(len(path))
	id, ok := t.pathIDs[path]
	if !ok {
		id = pathID(len(t.paths))
		t.paths = append(t.paths, path)
		t.pathIDs[path] = id
	}
	return id
}

func (t *table) addScope(parent scopeID, callee *Function, call position) scopeID {
	t.scopes = append(t.scopes, scope{parent, callee, call, t.scopes[parent].depth + 1})
	return scopeID(len(t.scopes) - 1)
}

func (t *table) appendFrames(frames []Frame, f wasm.FuncIndex, offset wasm.CodeOffset) []Frame {
	info := &t.funcs[f]
	var at position
	if i := sort.Search(len(info.rows), func(i int) bool { return info.rows[i].start > offset }); i > 0 {
		at = info.rows[i-1].position
	}
	if i := sort.Search(len(info.runs), func(i int) bool { return info.runs[i].start > offset }); i > 0 {
		for id := info.runs[i-1].scope; id != 0; id = t.scopes[id].parent {
			s := &t.scopes[id]
			frames = append(frames, Frame{s.callee, t.paths[at.path], at.line, at.column})
			at = s.call
		}
	}
	return append(frames, Frame{info.function, t.paths[at.path], at.line, at.column})
}

// FuncAt returns the function whose body holds the byte at offset.
func FuncAt(m *wasm.Module, offset wasm.CodeOffset) (wasm.FuncIndex, bool) {
	f, ok := funcEndingAfter(m, uint64(offset))
	return f, ok && m.Body(f).Start <= offset
}

// funcEndingAfter is like FuncAt, but counts the size before a body as part of it.
func funcEndingAfter(m *wasm.Module, offset uint64) (wasm.FuncIndex, bool) {
	i := sort.Search(len(m.Bodies), func(i int) bool { return uint64(m.Bodies[i].End) > offset })
	return wasm.FuncIndex(uint32(i) + m.Imported[wasm.ExternFunc]), i < len(m.Bodies)
}
