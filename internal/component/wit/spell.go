package wit

import "strings"

// String spells a type of a value or a function as WIT does where it is used, by the names that it has.
func (t *Type) String() string {
	return spelling(func(t *Type) string { return t.Name }).of(t)
}

// Signature spells a type by its structure alone, with the name that each resource was first given. Apart
// from resources, two types are equal exactly if their signatures are.
func (t *Type) Signature() string {
	return spelling(func(*Type) string { return "" }).of(t)
}

// maxSpelling is about where a spelling is cut short. A few bytes of a component can stand for a vast one.
const maxSpelling = 1 << 20

// A spelling gives the name to use for a type, or "" to have it written out.
type spelling func(*Type) string

func (s spelling) of(t *Type) string {
	var b strings.Builder
	s.write(&b, t)
	return b.String()
}

func (s spelling) write(b *strings.Builder, t *Type) {
	if name := s(t); name != "" {
		b.WriteString(name)
	} else {
		s.writeOut(b, t)
	}
}

func (s spelling) writeOut(b *strings.Builder, t *Type) {
	list := func(open string, fields []Field, end string) {
		b.WriteString(t.Kind.String() + open)
		s.writeFields(b, t.Kind, fields, ", ")
		b.WriteString(end)
	}
	switch t.Kind {
	case Resource:
		b.WriteString(t.Identity.Name)
	case Own:
		s.write(b, t.Elem)
	case List, Borrow:
		list("<", []Field{{Type: t.Elem}}, ">")
	case Map:
		list("<", t.Elem.Fields, ">")
	case Tuple:
		list("<", t.Fields, ">")
	case Option:
		list("<", []Field{{Type: t.Fields[1].Type}}, ">")
	case Result:
		switch ok, err := (Field{Type: t.Fields[0].Type}), (Field{Type: t.Fields[1].Type}); {
		case ok.Type == nil && err.Type == nil:
			b.WriteString("result")
		case ok.Type == nil:
			list("<_, ", []Field{err}, ">")
		case err.Type == nil:
			list("<", []Field{ok}, ">")
		default:
			list("<", []Field{ok, err}, ">")
		}
	case Record, Flags, Variant, Enum:
		list(" { ", t.Fields, " }")
	case Func:
		list("(", t.Fields, ")")
		s.writeResult(b, t)
	default:
		b.WriteString(t.Kind.String())
	}
}

func (s spelling) writeResult(b *strings.Builder, t *Type) {
	if t.Elem != nil {
		b.WriteString(" -> ")
		s.write(b, t.Elem)
	}
}

func (s spelling) writeFields(b *strings.Builder, of Kind, fields []Field, separator string) {
	for i, f := range fields {
		if b.Len() > maxSpelling {
			b.WriteString("...")
			return
		}
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(identifier(f.Name))
		switch {
		case f.Type == nil:
		case of == Variant:
			b.WriteString("(")
			s.write(b, f.Type)
			b.WriteString(")")
		case f.Name != "":
			b.WriteString(": ")
			fallthrough
		default:
			s.write(b, f.Type)
		}
	}
}

const keywords = " as async bool borrow char constructor enum export f32 f64 flags from func future import include interface list map" +
	" option own package record resource result s16 s32 s64 s8 static stream string tuple type u16 u32 u64 u8 use variant with world "

// identifier puts a percent sign before a name that is a keyword.
func identifier(name string) string {
	if name != "" && strings.Contains(keywords, " "+name+" ") {
		return "%" + name
	}
	return name
}
