package decode

import (
	"github.com/pithwasm/pith/internal/component/wit"
)

func sortOf(e wit.Extern) Sort {
	switch {
	case e.IsType:
		return SortType
	case e.Type.Kind == wit.Func:
		return SortFunc
	case e.Type.Kind == wit.Instance:
		return SortInstance
	case e.Type.Kind == wit.Component:
		return SortComponent
	}
	return SortModule
}

// externType reads the type of an import or an export. It also returns the resources that this brings in,
// which are new at each use of an instance's type.
func (d *decoder) externType(name string) (e wit.Extern, resources []*wit.Identity) {
	e.Name = name
	switch sort := d.sort(); sort {
	case SortModule:
		i := d.index(SortCoreType)
		if e.Type = d.scope.moduleTypes[i]; e.Type == nil {
			d.fail("core type %d is not that of a module", i)
		}
	case SortFunc:
		e.Type = d.typeOfKind(wit.Func)
	case SortComponent:
		e.Type = d.typeOfKind(wit.Component)
	case SortInstance:
		e.Type, resources = d.instanceOf(d.typeOfKind(wit.Instance), wit.NewSubstitution(d.visit))
	case SortType:
		e.IsType, e.Abstract = true, d.present("bound of a type")
		if e.Abstract {
			e.Type = newResource(name)
			resources = append(resources, e.Type.Identity)
		} else {
			_, e.Type = d.typeOf(SortType)
		}
		e.Type = e.Type.Named(name)
	default:
		d.fail("a component cannot import or export a %v", sort)
	}
	return e, resources
}

// instanceOf returns the type of one instance of t, which is that of an instance or a component, and the
// resources that are new in it.
func (d *decoder) instanceOf(t *wit.Type, s *wit.Substitution) (_ *wit.Type, resources []*wit.Identity) {
	d.work(len(t.Defines))
	d.meter.Keep(memberBytes * len(t.Defines))
	for _, id := range t.Defines {
		s.Resources[id] = &wit.Identity{Name: id.Name}
		resources = append(resources, s.Resources[id])
	}
	return d.newType(wit.Type{Kind: wit.Instance, Exports: s.Apply(&wit.Type{Kind: wit.Instance, Exports: t.Exports}).Exports}), resources
}

func (d *decoder) importDeclaration() {
	name := d.externName()
	e, _ := d.externType(name.text)
	d.declare(&d.scope.imports, name, e)
	d.define(Step{Op: OpImport, Sort: sortOf(e), Type: e.Type, Name: e.Name})
}

func (d *decoder) exportDeclaration() {
	s, name := d.scope, d.externName()
	e, resources := d.externType(name.text)
	s.defines = append(s.defines, resources...)
	d.declare(&s.exports, name, e)
	d.add(sortOf(e), e.Type)
}

// item reads a reference to something that can be imported or exported.
func (d *decoder) item(name string) (Ref, wit.Extern) {
	r := Ref{Name: name, Sort: d.sort()}
	if r.Sort < SortModule {
		d.fail("a component cannot import or export a %v", r.Sort)
	}
	r.Index, r.Type = d.typeOf(r.Sort)
	return r, wit.Extern{Name: name, Type: r.Type, IsType: r.Sort == SortType}
}

func (d *decoder) export() {
	s, name := d.scope, d.externName()
	ref, e := d.item(name.text)
	if d.present("optional type") {
		ascribed, resources := d.externType(name.text)
		if why := d.newMatcher().extern(e, ascribed); why != "" {
			d.fail("the export %q does not have the type that is given for it: %s", name.text, why)
		}
		e, s.defines = ascribed, append(s.defines, resources...)
	} else if e.IsType {
		e.Type = e.Type.Named(name.text)
	}
	d.declare(&s.exports, name, e)
	d.define(Step{Op: OpExport, Sort: ref.Sort, Type: e.Type, Args: []Ref{ref}})
}

// declare adds an import or an export to the scope.
func (d *decoder) declare(space *namespace, name externName, e wit.Extern) {
	// The type of an instance is checked where it is used, since only there is it known what has a name.
	if d.scope.kind == wit.Component {
		if t := d.reveal(space, e); t != nil {
			d.fail("the %s %q uses a type (%v) that has no name among the earlier %ss", space.what, name.text, t.Kind, space.what)
		}
	}
	d.insert(space, name, e)
	if e.IsType && e.Type.Kind == wit.Resource {
		space.resources[e.Type], space.isResource[name.text] = name.text, true
	}
}

// reveal makes the types that e names visible. It returns one that e uses and that is not, if there is any.
func (d *decoder) reveal(space *namespace, e wit.Extern) (hidden *wit.Type) {
	d.work(1)
	switch e.Type.Kind {
	case wit.Component: // That has been checked by itself.
	case wit.Instance:
		for _, inner := range e.Type.Exports {
			if hidden = d.reveal(space, inner); hidden != nil {
				break
			}
		}
	default:
		hidden = d.hiddenPart(space, e.Type)
	}
	if e.IsType {
		space.visible[e.Type], d.scope.exports.visible[e.Type] = true, true
	}
	return hidden
}

func (d *decoder) hiddenPart(space *namespace, t *wit.Type) *wit.Type {
	d.work(1 + len(t.Fields))
	for part := range t.Parts {
		switch {
		case space.visible[part]:
		case part.Kind.NeedsName():
			return part
		default:
			if hidden := d.hiddenPart(space, part); hidden != nil {
				return hidden
			}
		}
	}
	return nil
}

func (d *decoder) instance() {
	switch code := d.u8(); code {
	case 0x00:
		d.instantiate()
	case 0x01:
		d.bundle()
	default:
		d.malformed("instance", code)
	}
}

func (d *decoder) instantiate() {
	index, t := d.typeOf(SortComponent)
	step := Step{Op: OpInstantiate, Sort: SortInstance, Index: index}
	given := map[string]wit.Extern{}
	for range d.count("arguments") {
		ref, e := d.item(d.name())
		if _, ok := given[ref.Name]; ok {
			d.fail("duplicate argument %q", ref.Name)
		}
		given[ref.Name], step.Args = e, append(step.Args, ref)
	}
	m := d.newMatcher()
	for _, want := range t.Imports {
		d.workOnName(want.Name)
		have, ok := given[want.Name]
		if !ok {
			d.fail("missing argument %q for component %d", want.Name, index)
		}
		if why := m.extern(have, want); why != "" {
			d.fail("type mismatch in the argument %q: %s", want.Name, why)
		}
	}
	var resources []*wit.Identity
	step.Type, resources = d.instanceOf(t, m.found)
	d.scope.defines = append(d.scope.defines, resources...)
	d.define(step)
}

func (d *decoder) bundle() {
	step := Step{Op: OpBundle, Sort: SortInstance}
	exports := newNamespace("export")
	for range d.count("exports") {
		name := d.externName()
		ref, e := d.item(name.text)
		d.insert(&exports, name, e)
		step.Args = append(step.Args, ref)
	}
	step.Type = d.newType(wit.Type{Kind: wit.Instance, Exports: exports.list})
	d.define(step)
}

// An externKey finds an import or an export. Only a core import has a module.
type externKey struct {
	isImport     bool
	module, name string
}

// find returns the place of an import or an export in its list.
func (d *decoder) find(t *wit.Type, key externKey) (int, bool) {
	if d.places[t] == nil {
		places := map[externKey]int{}
		add := func(key externKey, i int) {
			d.workOnName(key.module)
			d.workOnName(key.name)
			d.meter.Keep(memberBytes)
			places[key] = i
		}
		for i, e := range t.Imports {
			add(externKey{isImport: true, name: e.Name}, i)
		}
		for i, e := range t.Exports {
			add(externKey{name: e.Name}, i)
		}
		if t.Core != nil {
			for i, e := range t.Core.Imports {
				add(externKey{true, e.Module, e.Name}, i)
			}
			for i, e := range t.Core.Exports {
				add(externKey{name: e.Name}, i)
			}
		}
		d.places[t] = places
	}
	d.workOnName(key.module)
	d.workOnName(key.name)
	i, ok := d.places[t][key]
	return i, ok
}
