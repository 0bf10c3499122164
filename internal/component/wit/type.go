// Package wit has the types of the component model, with their layout in the canonical ABI and their
// spelling in WIT. A Type does not change once New has returned it, and types share their parts.
package wit

import "github.com/pithwasm/pith/internal/wasm"

// Kind is the outermost constructor of a type. Images hold these numbers, so they never change.
type Kind uint8

// The kinds of value, and then those of everything else.
const (
	Bool Kind = iota + 1
	S8
	U8
	S16
	U16
	S32
	U32
	S64
	U64
	F32
	F64
	Char
	String
	List
	Map
	Record
	Tuple
	Flags
	Variant
	Enum
	Option
	Result
	Own
	Borrow

	Resource
	Func
	Instance
	Component
	Module
)

var kindNames = [...]string{
	"nothing", "bool", "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "f32", "f64", "char", "string",
	"list", "map", "record", "tuple", "flags", "variant", "enum", "option", "result", "own", "borrow",
	"resource", "func", "instance", "component", "core module",
}

// String returns the kind's keyword.
func (k Kind) String() string { return kindNames[k] }

// IsValue reports whether a function can take a value of this kind.
func (k Kind) IsValue() bool { return k <= Borrow }

// HasCases reports whether a value of this kind is one of its type's Fields.
func (k Kind) HasCases() bool { return k >= Variant && k <= Result }

// NeedsName reports whether an import or an export may use a type of this kind only by a name.
func (k Kind) NeedsName() bool {
	return k == Record || k == Flags || k == Variant || k == Enum || k == Resource
}

// Type is any type.
type Type struct {
	Kind Kind
	// Name is set in the copy of a type that an import or an export of it makes.
	Name string
	// Fields are those of a record or a tuple, the names of flags, or the parameters of a function. Or
	// they are cases: "none" and "some" for an option, "ok" and "err" for a result.
	Fields []Field
	// Elem is the element of a list, the tuple of a map's key and value, the resource of a handle, or a
	// function's result if it has one.
	Elem *Type
	// Identity is what makes two resources the same.
	Identity *Identity

	// Imports and Exports are those of a component or an instance.
	Imports, Exports []Extern
	// Defines lists the resources that are new in each instance of this type.
	Defines []*Identity
	// Core is the type of a core module.
	Core *CoreModule

	// Layout is that of a value, or of a function's parameters as a tuple.
	Layout
	Traits Traits
	// Nodes counts the types in this one as if none were shared, and Depth their nesting.
	Nodes, Depth int
}

// Field is a field, a case or a parameter. A flag has no Type, and a case may have none.
type Field struct {
	Name string
	Type *Type
	// Offset is its place in memory, and Slot its place among the flat values.
	Offset, Slot uint32
}

// An Identity is a resource type, whatever names it has.
type Identity struct {
	Name string
	// Index numbers the resources of a whole component, once it is known what each one stands for.
	Index uint32
}

// Extern is an import or an export.
type Extern struct {
	Name string
	// Type is that of the function, instance, component or module. If IsType, it is the thing itself.
	Type   *Type
	IsType bool
	// Abstract is set for a resource that is declared here, and so may stand for any.
	Abstract bool
}

// Sort says what is imported or exported.
func (e Extern) Sort() string {
	if e.IsType {
		return "type"
	}
	return e.Type.Kind.String()
}

// CoreModule is the type of a core module. That of a core instance has no imports.
type CoreModule struct {
	Imports, Exports []CoreExtern
}

// CoreExtern is an import or an export of a core module.
type CoreExtern struct {
	Module, Name string
	Type         wasm.ExternType
}

// Traits says what a type has in it, at any depth.
type Traits uint8

// The traits.
const (
	HasPointer Traits = 1 << iota // a string, a list or a map
	HasBorrow
	HasResource
	// HasSlack is set unless all the bytes of a value count, and any bytes are a value.
	HasSlack
)

// New completes a type whose parts are complete.
func New(t Type) *Type {
	t.Nodes, t.Depth, t.Traits = 1+len(t.Fields), 1, kindTraits[t.Kind]
	if t.Core != nil {
		t.Nodes += len(t.Core.Imports) + len(t.Core.Exports)
	}
	for part := range t.Parts {
		t.Nodes, t.Depth, t.Traits = t.Nodes+part.Nodes, max(t.Depth, part.Depth+1), t.Traits|part.Traits
	}
	t.layOut()
	return &t
}

var kindTraits = [Module + 1]Traits{
	Bool: HasSlack, Char: HasSlack, Flags: HasSlack, Variant: HasSlack, Enum: HasSlack, Option: HasSlack, Result: HasSlack,
	String: HasPointer | HasSlack, List: HasPointer | HasSlack, Map: HasPointer | HasSlack,
	Own: HasSlack, Borrow: HasBorrow | HasSlack, Resource: HasResource,
}

// Parts yields the types that t is made of.
func (t *Type) Parts(yield func(*Type) bool) {
	for _, f := range t.Fields {
		if f.Type != nil && !yield(f.Type) {
			return
		}
	}
	if t.Elem != nil && !yield(t.Elem) {
		return
	}
	for _, list := range [...][]Extern{t.Imports, t.Exports} {
		for _, e := range list {
			if !yield(e.Type) {
				return
			}
		}
	}
}

// Named returns a copy of t under a name.
func (t *Type) Named(name string) *Type {
	named := *t
	named.Name = name
	return &named
}
