package wit

import (
	"slices"
	"strings"
)

// Document spells the type of a component as a WIT file: a world, and then a package for each of the
// interfaces that it names. The type must have only functions, instances, resources and types of values.
func Document(world *Type) string {
	d := document{origins: map[origin]declared{}, packages: map[string]string{}}
	root := d.newScope("")
	root.externs("import ", world.Imports)
	root.externs("export ", world.Exports)
	text := "package root:component;\n\n" + block("world root", root.text.String())
	for _, name := range d.order {
		text += "\n" + block("package "+name, d.packages[name])
	}
	return text
}

func block(head, body string) string {
	var b strings.Builder
	b.WriteString(head + " {\n")
	for line := range strings.Lines(body) {
		if line != "\n" {
			b.WriteString("  ")
		}
		b.WriteString(line)
	}
	return b.String() + "}\n"
}

type document struct {
	origins  map[origin]declared
	packages map[string]string
	order    []string
	// interfaces lists those that have been written, since one can be both imported and exported.
	interfaces []string
}

// An origin is what all the names of one type have in common.
type origin struct {
	identity *Identity
	typ      *Type
}

func originOf(t *Type) origin {
	if t.Kind == Resource {
		return origin{identity: t.Identity}
	}
	return origin{typ: t}
}

// declared is the interface that first has a type, and its name there.
type declared struct{ path, name string }

// A scope is a world or an interface.
type scope struct {
	*document
	path  string
	text  strings.Builder
	names map[*Type]string
	// first has the first name here of each type.
	first map[origin]string
}

func (d *document) newScope(path string) *scope {
	return &scope{document: d, path: path, names: map[*Type]string{}, first: map[origin]string{}}
}

// name is the scope's spelling. A type of another interface gets a use.
func (s *scope) name(t *Type) string {
	if name := s.names[t]; name != "" || t.Name == "" {
		return name
	}
	if from := s.origins[originOf(t)]; s.first[originOf(t)] == "" && from.path != "" {
		s.use(from, t, identifier(t.Name))
	}
	return s.first[originOf(t)]
}

func (s *scope) use(from declared, t *Type, name string) {
	s.first[originOf(t)] = name
	if name != from.name {
		name = from.name + " as " + name
	}
	path := from.path
	own, _ := splitInterface(s.path)
	if pkg, item := splitInterface(path); pkg == own {
		path = identifier(item) // A package that named itself would depend on itself.
	}
	s.text.WriteString("use " + path + ".{" + name + "};\n")
}

// splitInterface returns the package of an interface, with its version, and its name there. A plain name gives neither.
func splitInterface(path string) (pkg, item string) {
	name, version, hasVersion := strings.Cut(path, "@")
	pkg, item, ok := strings.Cut(name, "/")
	switch {
	case !ok:
		return "", ""
	case hasVersion:
		pkg += "@" + version
	}
	return pkg, item
}

func (s *scope) externs(keyword string, list []Extern) {
	members := map[string][]Extern{}
	for _, e := range list {
		if _, resource, _ := Member(e.Name); resource != "" {
			members[resource] = append(members[resource], e)
		}
	}
	for _, e := range list {
		if e.IsType {
			s.names[e.Type] = identifier(e.Name)
		}
	}
	for _, e := range list {
		switch role, _, _ := Member(e.Name); {
		case role != "":
		case e.IsType:
			s.declare(e, members[e.Name])
		case e.Type.Kind == Func:
			s.text.WriteString(keyword + identifier(e.Name) + ": " + s.signature(e.Type, e.Type.Fields) + ";\n")
		default:
			s.instance(keyword, e)
		}
	}
}

// Member takes apart the name of a function. Only one that belongs to a resource has a role: "constructor",
// "method" or "static".
func Member(name string) (role, resource, function string) {
	role, rest, ok := strings.Cut(name, "]")
	if !ok {
		return "", "", name
	}
	resource, function, _ = strings.Cut(rest, ".")
	return strings.TrimPrefix(role, "["), resource, function
}

func (s *scope) signature(t *Type, params []Field) string {
	return spelling(s.name).of(&Type{Kind: Func, Fields: params, Elem: t.Elem})
}

func (s *scope) declare(e Extern, members []Extern) {
	t, name := e.Type, identifier(e.Name)
	from, known := s.origins[originOf(t)]
	switch first := s.first[originOf(t)]; {
	case first == name:
		return
	case first != "":
		s.text.WriteString("type " + name + " = " + first + ";\n")
		return
	case known && from.path != "" && from.path != s.path:
		s.use(from, t, name)
		return
	}
	s.origins[originOf(t)], s.first[originOf(t)] = declared{s.path, name}, name
	var b strings.Builder
	switch {
	case t.Kind == Resource && len(members) == 0:
		s.text.WriteString("resource " + name + ";\n")
	case t.Kind == Resource:
		for _, m := range members {
			b.WriteString(s.member(m) + ";\n")
		}
		s.text.WriteString(block("resource "+name, b.String()))
	case t.Kind.NeedsName():
		spelling(s.name).writeFields(&b, t.Kind, t.Fields, ",\n")
		s.text.WriteString(block(t.Kind.String()+" "+name, b.String()+",\n"))
	default:
		spelling(s.name).writeOut(&b, t)
		s.text.WriteString("type " + name + " = " + b.String() + ";\n")
	}
}

func (s *scope) member(e Extern) string {
	t := e.Type
	switch role, _, name := Member(e.Name); {
	case role == "method":
		return identifier(name) + ": " + s.signature(t, t.Fields[1:])
	case role == "static":
		return identifier(name) + ": static " + s.signature(t, t.Fields)
	case t.Elem.Kind == Own:
		t = &Type{Fields: t.Fields}
	}
	return "constructor" + strings.TrimPrefix(s.signature(t, t.Fields), "func")
}

func (s *scope) instance(keyword string, e Extern) {
	pkg, item := splitInterface(e.Name)
	inner := s.newScope("")
	if pkg != "" {
		inner.path = e.Name
	}
	inner.externs("", e.Type.Exports)
	if pkg == "" {
		s.text.WriteString(block(keyword+identifier(e.Name)+": interface", inner.text.String()))
		return
	}
	s.text.WriteString(keyword + e.Name + ";\n")
	if slices.Contains(s.interfaces, e.Name) {
		return
	}
	s.interfaces = append(s.interfaces, e.Name)
	if s.packages[pkg] == "" {
		s.order = append(s.order, pkg)
	}
	s.packages[pkg] += block("interface "+identifier(item), inner.text.String())
}
