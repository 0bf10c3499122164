package bindgen

import (
	"cmp"
	"fmt"
	"strings"
)

// params returns Go's names for a function's parameters.
func params(f function) []string {
	names, taken := make([]string, len(f.typ.Fields)), scope{}
	for i, p := range f.typ.Fields {
		names[i] = taken.claim(unexported(p.Name))
	}
	return names
}

// signature spells the parameters, without the self of a method, and the results.
func (g *generator) signature(f function, first, result, err string) string {
	list := []string{first}
	for i, name := range params(f) {
		if i > 0 || f.role != "method" {
			list = append(list, name+" "+g.goType(f.typ.Fields[i].Type))
		}
	}
	if f.typ.Elem == nil {
		return fmt.Sprintf("(%s) (%s error)", strings.Join(list, ", "), err)
	}
	return fmt.Sprintf("(%s) (%s %s, %s error)", strings.Join(list, ", "), result, g.goType(f.typ.Elem), err)
}

// A receiver is a Go type that functions are the methods of.
type receiver struct {
	name    string
	methods scope
	funcs   []function
}

// receivers gives each function of an interface its Go name, and a receiver: a resource's for a method, and
// otherwise the first.
func receiversOf(in *iface, name string, reserved scope) []*receiver {
	list := []*receiver{{name: name, methods: reserved}}
	byResource := map[string]*receiver{}
	for _, r := range in.resources {
		byResource[r.label] = &receiver{name: r.name, methods: scope{"Drop": true}}
		list = append(list, byResource[r.label])
	}
	for _, f := range in.funcs {
		r, name := list[0], exported(f.resource)+exported(f.label)
		switch {
		case f.role == "constructor":
			name = "New" + name
		case f.role == "method" && byResource[f.resource] != nil:
			r, name = byResource[f.resource], exported(f.label)
		case f.role == "method": // The resource is from elsewhere, and so is an argument like any other.
			f.role = "static"
		}
		f.name = r.methods.claim(name)
		r.funcs = append(r.funcs, f)
	}
	return list
}

func (g *generator) writeImports(list []*iface) {
	if len(list) == 0 {
		return
	}
	g.use("component")
	fields, all := scope{"Define": true}, make([][]*receiver, len(list))
	names := make([]string, len(list))
	g.line("\n// Imports is what the component needs of its host.\ntype Imports struct {")
	for i, in := range list {
		all[i] = receiversOf(in, g.taken.claim(cmp.Or(in.name, "World"), in.name+"Imports"), scope{})
		if len(all[i][0].funcs) > 0 {
			names[i] = fields.claim(cmp.Or(in.name, "World"))
			g.line("%s %s", names[i], all[i][0].name)
		}
	}
	g.line("}")
	for i, in := range list {
		g.writeInterfaces(in, all[i])
	}
	g.line("\n// Define adds them to imports.\nfunc (host Imports) Define(imports *component.Imports) {")
	for i, in := range list {
		for _, r := range in.resources {
			g.line("imports.DefineResource(%q, func(v component.Value) {\nif r, ok := v.(%s); ok {\nr.Drop()\n}\n})", r.path, r.name)
		}
		for _, r := range all[i] {
			for _, f := range r.funcs {
				g.writeDefinition(f, "host."+names[i])
			}
		}
	}
	g.line("}")
}

func (g *generator) writeInterfaces(in *iface, receivers []*receiver) {
	for i, r := range receivers {
		switch {
		case i > 0:
			g.line("\n// %s is the host's resource %s.\ntype %[1]s interface {", r.name, in.resources[i-1].label)
			g.line("// Drop is called when a guest lets go of one that it owns.\nDrop()")
		case len(r.funcs) == 0:
			continue
		default:
			g.line("\n// %s has the functions of %s. An error ends the guest's call.\ntype %[1]s interface {", r.name, cmp.Or(in.String(), "the world itself"))
		}
		for _, f := range r.funcs {
			g.use("pith")
			g.line("%s%s", f.name, g.signature(f, "c *pith.Caller", "", ""))
		}
		g.line("}")
	}
}

func (g *generator) writeDefinition(f function, receiver string) {
	g.line("imports.DefineTyped(%q, %q,\nfunc(c *pith.Caller, args component.In, out component.Out) error {", f.path, f.typ.Signature())
	names := params(f)
	for i, name := range names {
		t, in := f.typ.Fields[i].Type, fmt.Sprintf("args.Field(%d)", i)
		if value := g.lifted(t, in); value != "" {
			g.line("%s := %s", name, value)
		} else {
			g.line("var %s %s", name, g.goType(t))
			g.lift(t, name, in, 1)
		}
	}
	if f.role == "method" {
		receiver, names = names[0], names[1:]
	}
	call := fmt.Sprintf("%s.%s(%s)", receiver, f.name, strings.Join(append([]string{"c"}, names...), ", "))
	if f.typ.Elem == nil {
		g.line("return %s\n})", call)
		return
	}
	g.line("result, err := %s\nif err != nil {\nreturn err\n}", call)
	g.lower(f.typ.Elem, "out", "result", 1)
	g.line("return nil\n})")
}

func (g *generator) writeExports(list []*iface) {
	g.use("component")
	members, all := scope{}, make([][]*receiver, len(list))
	var funcs []function
	var groups []string
	g.line("\n// Exports has the functions of an instance.\ntype Exports struct {")
	for i, in := range list {
		if in.path == "" {
			all[i] = receiversOf(in, "Exports", members)
		} else {
			all[i] = receiversOf(in, g.taken.claim(in.name, in.name+"Exports"), scope{})
			groups = append(groups, members.claim(in.name))
			g.line("%s %s", groups[len(groups)-1], all[i][0].name)
		}
		for _, r := range all[i] {
			funcs = append(funcs, r.funcs...)
		}
	}
	g.line("\nfuncs [%d]*component.Func\n}", len(funcs))
	g.writeBind(funcs, groups)
	index := 0
	for i, in := range list {
		for j, r := range all[i] {
			g.writeReceiver(in, j, r)
			for _, f := range r.funcs {
				g.writeCall(f, r, index)
				index++
			}
		}
	}
}

func (g *generator) writeBind(funcs []function, groups []string) {
	g.use("fmt")
	g.line("\n// Bind finds the functions of an instance, and checks their types.\nfunc Bind(inst *component.Instance) (*Exports, error) {\ne := new(Exports)")
	for _, name := range groups {
		g.line("e.%s.exports = e", name)
	}
	g.line("for i, f := range []struct{ name, signature string }{")
	for _, f := range funcs {
		g.line("{%q, %q},", f.path, f.typ.Signature())
	}
	g.line("} {\ne.funcs[i] = inst.Func(f.name)\nif found := e.funcs[i].Type().Signature(); found != f.signature {")
	g.line("return nil, fmt.Errorf(%q, f.name, found, f.signature)\n}\n}\nreturn e, nil\n}", "the component's export %s is %s, but the bindings are for %s")
}

func (g *generator) writeReceiver(in *iface, place int, r *receiver) {
	switch {
	case place > 0:
		g.use("context")
		g.line("\n// %s is the guest's resource %s.\ntype %[1]s struct {\nresource *component.Resource\nexports *Exports\n}", r.name, in.resources[place-1].label)
		g.line("\n// Drop runs its destructor.\nfunc (r %s) Drop(ctx context.Context) error { return r.resource.Drop(ctx) }", r.name)
	case in.path != "":
		g.line("\n// %s has the functions of %v.\ntype %[1]s struct{ exports *Exports }", r.name, in)
	}
}

func (g *generator) writeCall(f function, r *receiver, index int) {
	g.use("context")
	names, signature := params(f), g.signature(f, "ctx context.Context", "result", "err")
	g.line("\n// %s calls %s.", f.name, f.path[strings.LastIndex(f.path, "#")+1:])
	if r.name == "Exports" {
		g.line("func (e *Exports) %s%s {", f.name, signature)
	} else {
		g.line("func (r %s) %s%s {\ne := r.exports", r.name, f.name, signature)
	}
	if f.role == "method" {
		names[0] = "r"
	}
	if len(names) == 0 {
		fmt.Fprintf(g, "err = e.funcs[%d].CallTyped(ctx, nil, ", index)
	} else {
		g.line("err = e.funcs[%d].CallTyped(ctx, func(args component.Out) {", index)
		for i, name := range names {
			g.lower(f.typ.Fields[i].Type, fmt.Sprintf("args.Field(%d)", i), name, 1)
		}
		g.WriteString("}, ")
	}
	if f.typ.Elem == nil {
		g.line("nil)\nreturn err\n}")
		return
	}
	g.line("func(in component.In) {")
	g.lift(f.typ.Elem, "result", "in", 1)
	g.line("})\nreturn result, err\n}")
}
