package wit

import "slices"

// A Substitution replaces resources and named types, wherever they occur in a type. It gives the same
// result for the same type each time, so it must not change once it has been applied.
type Substitution struct {
	Resources map[*Identity]*Identity
	// Types also remembers every result.
	Types map[*Type]*Type
	// Visit is told of each type that is looked at for the first time, and can bound the work by a panic.
	Visit func(*Type)
}

// NewSubstitution returns one that replaces nothing.
func NewSubstitution(visit func(*Type)) *Substitution {
	return &Substitution{map[*Identity]*Identity{}, map[*Type]*Type{}, visit}
}

// Apply returns t itself if nothing in it is replaced.
func (s *Substitution) Apply(t *Type) *Type {
	if t == nil || t.Kind <= String && t.Name == "" {
		return t
	}
	if known := s.Types[t]; known != nil {
		return known
	}
	s.Visit(t)
	next, changed := *t, false
	apply := func(part **Type) {
		replaced := s.Apply(*part)
		*part, changed = replaced, changed || replaced != *part
	}
	next.Fields, next.Imports, next.Exports = slices.Clone(t.Fields), slices.Clone(t.Imports), slices.Clone(t.Exports)
	for i := range next.Fields {
		apply(&next.Fields[i].Type)
	}
	apply(&next.Elem)
	for _, list := range [...][]Extern{next.Imports, next.Exports} {
		for i := range list {
			apply(&list[i].Type)
		}
	}
	if other := s.Resources[t.Identity]; other != nil {
		next.Identity, changed = other, true
	}
	s.Types[t] = t
	if changed {
		s.Types[t] = &next // Only an equal type takes the place of a part, so the layout holds.
	}
	return s.Types[t]
}
