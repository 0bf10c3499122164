package bindgen

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/component/wit"
)

// scalars has the Go type of each, the method that reads it, and the type of that method's result.
var scalars = [wit.String + 1]struct{ name, method, wide string }{
	wit.Bool: {"bool", "Bool", "bool"}, wit.Char: {"rune", "Char", "rune"}, wit.String: {"string", "Text", "string"},
	wit.S8: {"int8", "Int", "int64"}, wit.S16: {"int16", "Int", "int64"}, wit.S32: {"int32", "Int", "int64"}, wit.S64: {"int64", "Int", "int64"},
	wit.U8: {"uint8", "Uint", "uint64"}, wit.U16: {"uint16", "Uint", "uint64"}, wit.U32: {"uint32", "Uint", "uint64"}, wit.U64: {"uint64", "Uint", "uint64"},
	wit.F32: {"float32", "Float32", "float32"}, wit.F64: {"float64", "Float64", "float64"},
}

// goType spells t, which is nil for no value.
func (g *generator) goType(t *wit.Type) string {
	switch {
	case t == nil:
		return "struct{}"
	case t.Kind <= wit.String:
		return scalars[t.Kind].name
	case t.Kind.NeedsName():
		if g.names[t] == "" {
			g.names[t], g.pending = g.taken.claim(exported(cmp.Or(t.Name, t.Kind.String()))), append(g.pending, t)
		}
		return g.names[t]
	case isBytes(t):
		return "[]byte"
	}
	switch t.Kind {
	case wit.List, wit.Map:
		return "[]" + g.goType(t.Elem)
	case wit.Option:
		return "component.Option[" + g.goType(t.Fields[1].Type) + "]"
	case wit.Result:
		return "component.Result[" + g.goType(t.Fields[0].Type) + ", " + g.goType(t.Fields[1].Type) + "]"
	case wit.Tuple:
		fields := make([]string, len(t.Fields))
		for i, name := range fieldNames(t) {
			fields[i] = name + " " + g.goType(t.Fields[i].Type)
		}
		return "struct{ " + strings.Join(fields, "; ") + " }"
	}
	return cmp.Or(g.resources[t.Elem.Identity], "component.Value")
}

func isBytes(t *wit.Type) bool { return t.Kind == wit.List && t.Elem.Kind == wit.U8 }

// fieldNames returns Go's names for the fields of a record or a tuple, or for the payloads of a variant.
func fieldNames(t *wit.Type) []string {
	names, taken := make([]string, len(t.Fields)), scope{"Case": t.Kind == wit.Variant}
	for i, f := range t.Fields {
		names[i] = taken.claim(cmp.Or(exported(f.Name), fmt.Sprint("F", i)))
	}
	return names
}

func converted(to, from, value string) string {
	if to == from {
		return value
	}
	return to + "(" + value + ")"
}

// lifted returns an expression for the value in an In, or "" if that takes statements.
func (g *generator) lifted(t *wit.Type, in string) string {
	switch {
	case t.Kind <= wit.String:
		s := scalars[t.Kind]
		return converted(s.name, s.wide, in+"."+s.method+"()")
	case t.Kind.NeedsName():
		return fmt.Sprintf("lift%s(%s%s)", g.goType(t), g.exportsParam(t, "e, "), in)
	case isBytes(t):
		return in + ".Bytes()"
	case t.Kind != wit.Own && t.Kind != wit.Borrow:
		return ""
	case g.resources[t.Elem.Identity] == "":
		return in + ".Resource()"
	case g.ofGuest[t.Elem.Identity]:
		return fmt.Sprintf("%s{component.As[*component.Resource](%s), e}", g.goType(t), in)
	}
	return fmt.Sprintf("component.As[%s](%s)", g.goType(t), in)
}

// lift writes statements that set a variable, which is zero, from an In. The depth keeps their own variables apart.
func (g *generator) lift(t *wit.Type, to, in string, depth int) {
	switch {
	case t == nil:
	case g.lifted(t, in) != "":
		g.line("%s = %s", to, g.lifted(t, in))
	case t.Kind == wit.List, t.Kind == wit.Map:
		g.line("if list%d := %s.List(); list%[1]d.Len() > 0 {", depth, in)
		g.line("%s = make(%s, list%d.Len())\nfor i%[3]d := range %[1]s {", to, g.goType(t), depth)
		g.lift(t.Elem, fmt.Sprintf("%s[i%d]", to, depth), fmt.Sprintf("list%d.At(i%[1]d)", depth), depth+1)
		g.line("}\n}")
	case t.Kind == wit.Tuple:
		g.liftFields(t, to, in, depth)
	case t.Kind == wit.Option:
		g.line("if which%d, in%[1]d := %s.Case(); which%[1]d == 1 {\n%[3]s.Some = true", depth, in, to)
		g.lift(t.Fields[1].Type, to+".Value", fmt.Sprint("in", depth), depth+1)
		g.line("}")
	case t.Kind == wit.Result:
		g.liftResult(t, to, in, depth)
	}
}

func (g *generator) liftFields(t *wit.Type, to, in string, depth int) {
	for i, name := range fieldNames(t) {
		g.lift(t.Fields[i].Type, to+"."+name, fmt.Sprintf("%s.Field(%d)", in, i), depth)
	}
}

func (g *generator) liftResult(t *wit.Type, to, in string, depth int) {
	ok, failure, payload := t.Fields[0].Type, t.Fields[1].Type, fmt.Sprint("in", depth)
	if ok == nil && failure == nil {
		payload = "_"
	}
	g.line("if which%d, %s := %s.Case(); which%[1]d == 1 {\n%[4]s.Failed = true", depth, payload, in, to)
	g.lift(failure, to+".Err", payload, depth+1)
	if ok != nil {
		g.line("} else {")
		g.lift(ok, to+".Value", payload, depth+1)
	}
	g.line("}")
}

// lower writes statements that set an Out to a value.
func (g *generator) lower(t *wit.Type, out, from string, depth int) {
	switch {
	case t == nil:
		g.line("%s", out)
	case t.Kind <= wit.String:
		s := scalars[t.Kind]
		g.line("%s.Set%s(%s)", out, s.method, converted(s.wide, s.name, from))
	case t.Kind.NeedsName():
		g.line("lower%s(%s, %s)", g.goType(t), out, from)
	case isBytes(t):
		g.line("%s.SetBytes(%s)", out, from)
	case t.Kind == wit.List, t.Kind == wit.Map:
		g.line("for i%d, list%[1]d := 0, %s.SetList(len(%s)); i%[1]d < len(%[3]s); i%[1]d++ {", depth, out, from)
		g.lower(t.Elem, fmt.Sprintf("list%d.At(i%[1]d)", depth), fmt.Sprintf("%s[i%d]", from, depth), depth+1)
		g.line("}")
	case t.Kind == wit.Tuple:
		g.lowerFields(t, out, from, depth) // Setting a case again, which is all that out can do, changes nothing.
	case t.Kind == wit.Option:
		g.lowerEither(t, out, from+".Some", "", from+".Value", depth)
	case t.Kind == wit.Result:
		g.lowerEither(t, out, from+".Failed", from+".Value", from+".Err", depth)
	case g.ofGuest[t.Elem.Identity]:
		g.line("%s.SetResource(%s.resource)", out, from)
	default:
		g.line("%s.SetResource(%s)", out, from)
	}
}

func (g *generator) lowerFields(t *wit.Type, out, from string, depth int) {
	for i, name := range fieldNames(t) {
		g.lower(t.Fields[i].Type, fmt.Sprintf("%s.Field(%d)", out, i), from+"."+name, depth)
	}
}

func (g *generator) lowerEither(t *wit.Type, out, isSecond, first, second string, depth int) {
	g.line("if %s {", isSecond)
	g.lower(t.Fields[1].Type, out+".SetCase(1)", second, depth)
	g.line("} else {")
	g.lower(t.Fields[0].Type, out+".SetCase(0)", first, depth)
	g.line("}")
}

// writeType writes a type that has a name, with its functions.
func (g *generator) writeType(t *wit.Type) {
	g.use("component")
	name, fields := g.names[t], fieldNames(t)
	g.line("\n// %s is the %v %s.", name, t.Kind, cmp.Or(t.Name, "that has no name"))
	var lift, lower func()
	switch t.Kind {
	case wit.Record:
		g.writeStruct(t, name, "")
		lift, lower = func() { g.liftFields(t, "v", "in", 1) }, func() { g.lowerFields(t, "out", "v", 1) }
	case wit.Flags:
		g.writeConstants(t, name, name, "1 << iota")
		lift, lower = func() { g.line("v = %s(in.Uint())", name) }, func() { g.line("out.SetUint(uint64(v))") }
	case wit.Enum:
		g.writeConstants(t, name, name, "iota")
		lift, lower = func() { g.line("which, _ := in.Case()\nv = %s(which)", name) }, func() { g.line("out.SetCase(int(v))") }
	default:
		tag := g.taken.claim(name + "Case")
		g.line("// Only the field of its Case counts.")
		g.writeStruct(t, name, "\nCase "+tag)
		g.line("\n// %s is a case of a [%s].", tag, name)
		cases := g.writeConstants(t, tag, name, "iota")
		each := func(payload func(i int)) {
			g.line("switch v.Case {")
			for i, f := range t.Fields {
				if f.Type != nil {
					g.line("case %s:", cases[i])
					payload(i)
				}
			}
			g.line("}")
		}
		lift = func() {
			g.line("which, in := in.Case()\nv.Case = %s(which)", tag)
			each(func(i int) { g.lift(t.Fields[i].Type, "v."+fields[i], "in", 1) })
		}
		lower = func() {
			g.line("out = out.SetCase(int(v.Case))")
			each(func(i int) { g.lower(t.Fields[i].Type, "out", "v."+fields[i], 1) })
		}
	}
	g.line("\nfunc lift%s(%sin component.In) (v %[1]s) {", name, g.exportsParam(t, "e *Exports, "))
	lift()
	g.line("return v\n}\n\nfunc lower%s(out component.Out, v %[1]s) {", name)
	lower()
	g.line("}")
}

// exportsParam returns the text if reading t needs the Exports, to which a guest's resources refer.
func (g *generator) exportsParam(t *wit.Type, text string) string {
	if t.Kind == wit.Resource && g.ofGuest[t.Identity] {
		return text
	}
	for part := range t.Parts {
		if part.Traits&wit.HasResource != 0 && g.exportsParam(part, text) != "" {
			return text
		}
	}
	return ""
}

func (g *generator) writeStruct(t *wit.Type, name, first string) {
	g.line("type %s struct {%s", name, first)
	for i, field := range fieldNames(t) {
		if t.Fields[i].Type != nil {
			g.line("%s %s", field, g.goType(t.Fields[i].Type))
		}
	}
	g.line("}")
}

func (g *generator) writeConstants(t *wit.Type, typ, prefix, first string) (names []string) {
	g.line("type %s uint32\n\n// The values of a [%[1]s].\nconst (", typ)
	for i, f := range t.Fields {
		names = append(names, g.taken.claim(prefix+exported(f.Name)))
		if i == 0 {
			g.line("%s %s = %s", names[i], typ, first)
		} else {
			g.line("%s", names[i])
		}
	}
	g.line(")")
	return names
}
