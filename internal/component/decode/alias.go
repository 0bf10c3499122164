package decode

import (
	"github.com/pithwasm/pith/internal/component/wit"
)

func (d *decoder) alias() {
	sort, inType := d.sort(), d.scope.component == nil
	switch code := d.u8(); {
	case code > 2:
		d.malformed("target of an alias", code)
	case inType && sort != SortType && (code != 0 || sort != SortInstance) && (code != 2 || sort != SortCoreType):
		d.fail("an alias in a type may refer only to types and instances, not to the sort %v", sort)
	case code == 0:
		d.aliasExport(sort)
	case code == 1:
		d.aliasCoreExport(sort)
	default:
		d.aliasOuter(sort)
	}
}

func (d *decoder) aliasExport(sort Sort) {
	instance, t := d.typeOf(SortInstance)
	name := d.name()
	i, ok := d.find(t, externKey{name: name})
	switch {
	case !ok:
		d.fail("instance %d has no export named %q", instance, name)
	case sortOf(t.Exports[i]) != sort:
		d.fail("the export %q of instance %d is of the sort %v, not %v", name, instance, sortOf(t.Exports[i]), sort)
	case sort == SortType:
		d.add(sort, t.Exports[i].Type)
	default:
		d.define(Step{Op: OpAlias, Sort: sort, Type: t.Exports[i].Type, Index: instance, Name: name})
	}
}

func (d *decoder) aliasCoreExport(sort Sort) {
	instance, t := d.typeOf(SortCoreInstance)
	name := d.name()
	i, ok := d.find(t, externKey{name: name})
	if !ok {
		d.fail("core instance %d has no export named %q", instance, name)
	}
	export := t.Core.Exports[i].Type
	if Sort(export.Kind) != sort {
		d.fail("the export %q of core instance %d is not a %v, but a %v", name, instance, sort, Sort(export.Kind))
	}
	d.defineCore(Step{Op: OpAlias, Index: instance, Name: name}, export)
}

func (d *decoder) aliasOuter(sort Sort) {
	if sort != SortType && sort != SortCoreType && sort != SortModule && sort != SortComponent {
		d.fail("an outer alias may refer only to a type, a core module or a component, not to the sort %v", sort)
	}
	s, levels := d.scope, d.u32()
	from, crossesComponent := d.outerScope(s, levels)
	i := d.indexIn(from, sort)
	switch sort {
	case SortCoreType:
		d.checkRoom(sort)
		s.moduleTypes[uint32(len(s.coreTypes))] = from.moduleTypes[i]
		s.coreTypes = append(s.coreTypes, from.coreTypes[i])
	case SortType:
		if crossesComponent && d.hasFreeResource(from.types[sort][i], map[*wit.Identity]bool{}) {
			d.fail("type %d of an outer component refers to a resource, and so must be imported", i)
		}
		d.add(sort, from.types[sort][i])
	default:
		d.define(Step{Op: OpOuter, Sort: sort, Type: from.types[sort][i], Index: i, Levels: levels})
	}
}

// outerScope returns the scope that is some levels out from s, and whether the way there leaves a component.
func (d *decoder) outerScope(s *scope, levels uint32) (_ *scope, crossesComponent bool) {
	for range levels {
		crossesComponent = crossesComponent || s.component != nil
		if s = s.outer; s == nil {
			d.fail("an outer alias cannot reach %d levels out", levels)
		}
	}
	return s, crossesComponent
}

// hasFreeResource reports whether t refers to a resource that it does not declare itself.
func (d *decoder) hasFreeResource(t *wit.Type, declared map[*wit.Identity]bool) bool {
	if t.Traits&wit.HasResource == 0 {
		return false
	}
	d.work(1 + len(t.Fields) + len(t.Imports) + len(t.Exports))
	for _, list := range [...][]wit.Extern{t.Imports, t.Exports} {
		for _, e := range list {
			if e.Abstract {
				declared[e.Type.Identity] = true
			}
			if d.hasFreeResource(e.Type, declared) {
				return true
			}
		}
	}
	for _, f := range t.Fields {
		if f.Type != nil && d.hasFreeResource(f.Type, declared) {
			return true
		}
	}
	return t.Kind == wit.Resource && !declared[t.Identity] || t.Elem != nil && d.hasFreeResource(t.Elem, declared)
}
