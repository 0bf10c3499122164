// Package decode reads and validates WebAssembly components, as WASI 0.2 has them, with maps and the
// attributes of names. It refuses asynchronous and later features by name, and assumes nothing about
// its input.
//
// It makes one pass. Each definition may refer only to earlier ones, and is checked as it is read. The
// result keeps what instantiating would do, with indexes that are known to be right. Types share their
// parts, so a few bytes can stand for a large one: limits.go bounds each type, and all the work on them.
package decode

import (
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// File is a valid component. Its byte slices point into the binary that it was decoded from.
type File struct {
	Root *Component
	// Modules lists the core modules at any depth, in the order of the file.
	Modules []*Module
	// CoreTypes has the types of all of them.
	CoreTypes *wasm.TypeSpace
	// Sections lists those that are not custom, at any depth. One that holds a module or a component is
	// there without its contents, before its own and again after them.
	Sections []wasm.Section
}

// Module is a core module, whose bodies are valid too.
type Module struct {
	*wasm.Module
	// Index is its place in File.Modules, and Offset that of Bytes in the file.
	Index  int
	Offset uint32
	Bytes  []byte
	// Name is from its own name section or its component's, if either has one.
	Name string
	// FirstType is where its types begin in File.CoreTypes.
	FirstType wasm.TypeIndex
	// Uses is all the features that it needs.
	Uses wasm.Features
}

// Component is the definition of a component, of which there may be many instances.
type Component struct {
	Type  *wit.Type
	Steps []Step
}

// Sort says which index space something is in. Those of a core module come first, as in wasm.ExternKind.
type Sort uint8

// The sorts.
const (
	SortCoreFunc Sort = iota
	SortCoreTable
	SortCoreMemory
	SortCoreGlobal
	SortCoreTag
	SortCoreType
	SortCoreInstance
	SortModule
	SortFunc
	SortType
	SortComponent
	SortInstance

	NumSorts
)

// String returns the sort as the text format has it.
func (s Sort) String() string {
	return [...]string{
		"core func", "core table", "core memory", "core global", "core tag", "core type", "core instance", "core module",
		"func", "type", "component", "instance",
	}[s]
}

// Ref is an entry of an index space, under a name. A type has no Index: Type says all.
type Ref struct {
	Name  string
	Sort  Sort
	Index uint32
	Type  *wit.Type
}

// Op says what a Step does.
type Op uint8

// The steps, with the fields that they use.
const (
	OpModule          Op = iota // Module
	OpComponent                 // Component
	OpInstantiateCore           // the module Index, with the core instances Args
	OpInstantiate               // the component Index, with Args
	OpBundle                    // makes an instance, core or not, that exports Args
	OpAlias                     // the export Name of the instance Index, which is a core one for a core Sort
	OpOuter                     // the entry Index of the component that is Levels further out
	OpImport                    // Name
	OpExport                    // Args[0]
	OpResource                  // the destructor Index, which may be None
	OpLift                      // the core function Index, with Options
	OpLower                     // the function Index, with Options
	OpResourceNew               // of the resource Type
	OpResourceRep
	OpResourceDrop
)

// None is in place of an index that is left out.
const None = ^uint32(0)

// Step is a definition, which adds an entry to the index space of its Sort. Types have steps only where
// they bring in a resource.
type Step struct {
	Op     Op
	Sort   Sort
	Offset uint32 // in the file
	// Type is that of the new entry, if it is no core one. For OpLower it is that of the function.
	Type *wit.Type

	Index, Levels uint32
	Name          string
	Args          []Ref
	Options       Options
	Module        *Module
	Component     *Component
}

// Options are the canonical options of a lift or a lower. Each index may be None.
type Options struct {
	Encoding                    wit.Encoding
	Memory, Realloc, PostReturn uint32
}
