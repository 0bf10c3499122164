package wasm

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

	// Features is what the module uses outside its function bodies.
	Features Features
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
