// Package wasm decodes and validates WebAssembly 3.0 modules, with the legacy exception
// instructions and the threads proposal. It assumes nothing about its input.
//
// Decode checks all of a module but its function bodies, which Validators then check in any order
// and on any number of goroutines. Only a module that has passed both is valid. Time and memory
// are linear in the size of the input, given the constants in limits.go.
package wasm

import "sync"

// Module is a decoded module. Its byte slices point into the binary that it was decoded from.
// Funcs, Tables, Memories, Globals and Tags are whole index spaces, imports included.
type Module struct {
	Types    []SubType
	Imports  []Import
	Funcs    []TypeIndex
	Tables   []Table
	Memories []MemoryType
	Globals  []Global
	Tags     []TypeIndex
	Exports  []Export
	Start    FuncIndex
	HasStart bool
	Elems    []Elem
	Datas    []Data

	// Imported counts the imports of each ExternKind.
	Imported [ExternTag + 1]uint32

	// Code is the contents of the code section, which begin at file offset CodeStart.
	Code      []byte
	CodeStart uint32
	// Bodies has an entry for each function that is not imported.
	Bodies []Body

	// Sections lists every section in file order, custom ones included.
	Sections []Section

	// Features is what the module uses outside its function bodies. For a joined one, it is all that its parts use.
	Features Features

	// Parts lists, in order, the modules that this one was joined from, if it was.
	Parts []Part
	// Manifest is the record that describes the component that they came from.
	Manifest []byte
	// Overlays has the memories in whose place some part may see another, with the least pages of those.
	Overlays map[MemoryIndex]uint64

	registry  Registry
	typeIDs   []CanonicalID // by TypeIndex
	firstType []TypeIndex   // by CanonicalID

	declared     []bool // by FuncIndex: whether a body may name it in ref.func
	dataCount    uint32
	hasDataCount bool

	namesOnce sync.Once
	names     Names
}

// Import names something that the host provides, and gives its place in its index space.
type Import struct {
	Module, Name string
	Kind         ExternKind
	Index        uint32
}

// Export names an entry of an index space.
type Export struct {
	Name  string
	Kind  ExternKind
	Index uint32
}

// ConstExpr is an encoded constant expression, final end included.
type ConstExpr []byte

// Table is a table with the value that fills it. Init is nil for an import, and for a null fill.
type Table struct {
	TableType
	Init ConstExpr
}

// Global is a global with its first value. Init is nil for an import.
type Global struct {
	GlobalType
	Init ConstExpr
}

// SegmentMode says when an element or data segment is used.
type SegmentMode uint8

// The modes of a segment.
const (
	Active      SegmentMode = iota // copied at instantiation
	Passive                        // copied by table.init or memory.init
	Declarative                    // only declares functions for ref.func
)

// Elem is an element segment. Its items are in Funcs if each is a plain function reference,
// however it was encoded, and in Exprs otherwise.
type Elem struct {
	Mode   SegmentMode
	Type   ValType
	Table  TableIndex
	Offset ConstExpr
	Funcs  []FuncIndex
	Exprs  []ConstExpr
}

// Data is a data segment.
type Data struct {
	Mode   SegmentMode
	Memory MemoryIndex
	Offset ConstExpr
	Bytes  []byte
}

// Body is the part of Module.Code that holds one function's locals and instructions.
type Body struct {
	Start, End CodeOffset
}

// SectionID is a section's number in the binary format.
type SectionID uint8

// SectionCustom marks a section that has a name and no meaning to execution.
const SectionCustom SectionID = 0

// Section is the contents of one section. For a custom section, they begin after its Name.
type Section struct {
	ID       SectionID
	Name     string
	Offset   uint32 // of Contents in the file
	Contents []byte
}

// FuncType returns the signature of function f.
func (m *Module) FuncType(f FuncIndex) *FuncType {
	return &m.Types[m.Funcs[f]].Func
}

// IsImportedFunc reports whether f has no body in this module.
func (m *Module) IsImportedFunc(f FuncIndex) bool {
	return uint32(f) < m.Imported[ExternFunc]
}

// Body returns the body of f, which must not be imported.
func (m *Module) Body(f FuncIndex) Body {
	return m.Bodies[uint32(f)-m.Imported[ExternFunc]]
}

// CanonicalType returns the lowest index of a type that is equivalent to t.
func (m *Module) CanonicalType(t TypeIndex) TypeIndex {
	return m.firstType[m.typeIDs[t]]
}

// Matches reports whether a value of type sub may be used where super is wanted.
func (m *Module) Matches(sub, super ValType) bool {
	return sub == super || m.registry.Matches(sub.Canonical(m.typeIDs), super.Canonical(m.typeIDs))
}

// Custom returns the first custom section that has the given name.
func (m *Module) Custom(name string) (Section, bool) {
	for _, s := range m.Sections {
		if s.ID == SectionCustom && s.Name == name {
			return s, true
		}
	}
	return Section{}, false
}
