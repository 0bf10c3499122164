package component

import "github.com/pithwasm/pith/internal/component/wit"

// A Type is the type of a value or a function, or a resource. The zero Type stands for no value.
type Type struct{ t *wit.Type }

// A Kind is the outermost constructor of a [Type], as WIT spells it: "u32", "string", "record", "own",
// "resource", "func" and so on. That of the zero Type is empty.
type Kind string

// Kind returns the type's kind.
func (t Type) Kind() Kind {
	if t.t == nil {
		return ""
	}
	return Kind(t.t.Kind.String())
}

// A Field is a field of a record or a tuple, a flag, a case or a parameter.
type Field struct {
	Name string
	Type Type
}

// Fields lists those of the type. An option has the cases "none" and "some", and a result "ok" and "err".
func (t Type) Fields() []Field {
	if t.t == nil {
		return nil
	}
	fields := make([]Field, len(t.t.Fields))
	for i, f := range t.t.Fields {
		fields[i] = Field{f.Name, Type{f.Type}}
	}
	return fields
}

// Elem returns the element of a list, the tuple of a map's key and value, the resource of a handle, or the
// result of a function.
func (t Type) Elem() Type {
	if t.t == nil {
		return t
	}
	return Type{t.t.Elem}
}

// String spells the type as WIT does, with the names that the component has for its parts.
func (t Type) String() string {
	if t.t == nil {
		return "nothing"
	}
	return t.t.String()
}

// Signature is like String, but writes out every type other than a resource:
//
//	func(at: record { x: s32, y: s32 }, on: borrow<canvas>) -> result<_, enum { outside, busy }>
func (t Type) Signature() string {
	if t.t == nil {
		return t.String()
	}
	return t.t.Signature()
}
