package decode

import (
	"fmt"

	"github.com/pithwasm/pith/internal/component/wit"
)

// A matcher checks that one type can be used as another. Each of its methods says why not, or returns "".
//
// A declaration comes before its uses. So the matcher goes through what is wanted in order, and when it
// comes to an abstract resource, takes it to stand for whatever is there.
type matcher struct {
	*decoder
	// found has what each abstract resource and each named type stands for.
	found *wit.Substitution
	// bound lists the keys of found.Resources in order, and nested counts the types that forget their own.
	bound  []*wit.Identity
	nested int
}

func (d *decoder) newMatcher() *matcher {
	return &matcher{decoder: d, found: wit.NewSubstitution(d.visit)}
}

func within(why, format string, args ...any) string {
	if why == "" {
		return ""
	}
	return "in " + fmt.Sprintf(format, args...) + ": " + why
}

func (m *matcher) resolve(id *wit.Identity) *wit.Identity {
	if other := m.found.Resources[id]; other != nil {
		return other
	}
	return id
}

// apart runs a check of a type that has declarations of its own, which mean nothing outside it.
func (m *matcher) apart(check func() string) string {
	first := len(m.bound)
	m.nested++
	why := check()
	m.nested--
	for _, id := range m.bound[first:] {
		delete(m.found.Resources, id)
	}
	m.bound = m.bound[:first]
	return why
}

func (m *matcher) extern(have, want wit.Extern) string {
	switch {
	case sortOf(have) != sortOf(want):
		return fmt.Sprintf("expected %s, found %s", want.Sort(), have.Sort())
	case !want.IsType:
		return m.subtype(have.Type, want.Type)
	case want.Abstract && have.Type.Kind == wit.Resource:
		m.found.Resources[want.Type.Identity] = m.resolve(have.Type.Identity)
		m.bound = append(m.bound, want.Type.Identity)
	}
	if m.nested == 0 {
		m.found.Types[want.Type] = have.Type
	}
	why := m.apart(func() string { return m.subtype(have.Type, want.Type) })
	if why == "" && want.Type.Kind >= wit.Instance {
		why = m.apart(func() string { return m.subtype(want.Type, have.Type) })
	}
	return why
}

// subtype is equality for all but instances, components and modules.
func (m *matcher) subtype(have, want *wit.Type) string {
	m.work(1)
	switch {
	case have == want && want.Kind != wit.Instance:
		return ""
	case have == nil:
		return fmt.Sprintf("expected %v, found nothing", want.Kind)
	case want == nil:
		return fmt.Sprintf("expected nothing, found %v", have.Kind)
	case have.Kind != want.Kind:
		return fmt.Sprintf("expected %v, found %v", want.Kind, have.Kind)
	}
	switch want.Kind {
	case wit.Resource:
		if m.resolve(have.Identity) != m.resolve(want.Identity) {
			return "the resource types are not the same"
		}
		return ""
	case wit.Instance:
		return m.exports(have, want)
	case wit.Component:
		return m.apart(func() string { return m.component(have, want) })
	case wit.Module:
		return m.module(have, want)
	}
	return m.members(have, want)
}

// optional is subtype for types that may be missing.
func (m *matcher) optional(have, want *wit.Type) string {
	if have == nil && want == nil {
		return ""
	}
	return m.subtype(have, want)
}

func (m *matcher) members(have, want *wit.Type) string {
	what := "field"
	switch {
	case want.Kind == wit.Func:
		what = "parameter"
	case want.Kind == wit.Flags:
		what = "flag"
	case want.Kind.HasCases():
		what = "case"
	}
	if len(have.Fields) != len(want.Fields) {
		return fmt.Sprintf("expected %d %ss, found %d", len(want.Fields), what, len(have.Fields))
	}
	for i, f := range want.Fields {
		m.workOnName(f.Name)
		if have.Fields[i].Name != f.Name {
			return fmt.Sprintf("expected the %s %q, found %q", what, f.Name, have.Fields[i].Name)
		}
		switch why := m.optional(have.Fields[i].Type, f.Type); {
		case why != "" && want.Kind == wit.Tuple:
			return within(why, "field %d", i)
		case why != "":
			return within(why, "the %s %q", what, f.Name)
		}
	}
	why := m.optional(have.Elem, want.Elem)
	if want.Kind == wit.Func {
		return within(why, "the result")
	}
	return why
}

func (m *matcher) exports(have, want *wit.Type) string {
	for _, e := range want.Exports {
		i, ok := m.find(have, externKey{name: e.Name})
		if !ok {
			return fmt.Sprintf("missing export %q", e.Name)
		}
		if why := m.extern(have.Exports[i], e); why != "" {
			return within(why, "the export %q", e.Name)
		}
	}
	return ""
}

func (m *matcher) component(have, want *wit.Type) string {
	for _, e := range have.Imports {
		i, ok := m.find(want, externKey{isImport: true, name: e.Name})
		if !ok {
			return fmt.Sprintf("unexpected import %q", e.Name)
		}
		if why := m.extern(want.Imports[i], e); why != "" {
			return within(why, "the import %q", e.Name)
		}
	}
	return m.exports(have, want)
}

func (m *matcher) module(have, want *wit.Type) string {
	for _, e := range have.Core.Imports {
		i, ok := m.find(want, externKey{true, e.Module, e.Name})
		if !ok {
			return fmt.Sprintf("unexpected import %q %q", e.Module, e.Name)
		}
		if why := m.file.CoreTypes.Mismatch(want.Core.Imports[i].Type, e.Type); why != "" {
			return within(why, "the import %q %q", e.Module, e.Name)
		}
	}
	for _, e := range want.Core.Exports {
		i, ok := m.find(have, externKey{name: e.Name})
		if !ok {
			return fmt.Sprintf("missing export %q", e.Name)
		}
		if why := m.file.CoreTypes.Mismatch(have.Core.Exports[i].Type, e.Type); why != "" {
			return within(why, "the export %q", e.Name)
		}
	}
	return ""
}
