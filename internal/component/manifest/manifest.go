// Package manifest describes a compiled component to the runtime: its world, and how the one module that
// was made of it stands for that. An image holds a manifest in a record.
package manifest

import (
	"github.com/pithwasm/pith/internal/component/wit"
)

// Manifest is the description. Component instances are numbered from 0, which is the outermost.
type Manifest struct {
	// World has the imports and the exports that are functions, instances, resources or types of values.
	World     *wit.Type
	Instances uint32
	// Resources is by wit.Identity.Index.
	Resources []Resource
	Sides     []Side
	// Lowers are the module's imports that come after the intrinsics.
	Lowers []Lower
	Lifts  []Lift
	// Start runs the start functions of the core instances.
	Start Export

	Branches []Branch
	// BranchTable is the table through which the trunk calls branches.
	BranchTable Export
}

// An Export is one more than a place among the module's exports, or 0 for none.
type Export uint32

// Separator is between the names of an instance and of its export, in a path.
const Separator = "#"

// Resource is a resource type. It is the host's if it has a Path.
type Resource struct {
	Identity *wit.Identity
	Path     string
	// Instance implements one that is not the host's. Destructor may be none.
	Instance   uint32
	Destructor Export
}

// A Side is where the values at one end of a call are.
type Side struct {
	Instance        uint32
	Encoding        wit.Encoding
	Memory, Realloc Export
}

// Lower is a way in which the component calls one of its imports.
type Lower struct {
	Path string
	Type *wit.Type
	Side uint32
}

// Lift is an exported function. It has no Func if it is one of the imports.
type Lift struct {
	Path             string
	Type             *wit.Type
	Side             uint32
	Func, PostReturn Export
}

// A Branch is a core instance that has a context of its own. Its code sees other things than the trunk's at
// some indexes.
type Branch struct {
	// Funcs take the place of the imports from FirstImport on, and Memories of the first memories.
	FirstImport     uint32
	Funcs, Memories []Export
	// It has these tables and element segments to itself.
	FirstTable, Tables, FirstElem, Elems uint32
	// Entries are the functions of it that the trunk calls.
	Entries []Entry
}

// An Entry is a function of a branch, and its place in the BranchTable.
type Entry struct {
	Func Export
	Slot uint32
}
