package heap

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/wasm"
)

// registry holds the types of all stores. With one numbering, an image is canonicalised once rather
// than at each instantiation.
//
// Types come and go by recursion group. A group counts its users: those who have registered or
// retained one of its types, and the groups that refer to it. Those are always younger, so there are
// no cycles.
var registry struct {
	mu     sync.Mutex
	groups map[string]*group // by wasm.AppendGroupKey
	// peak is the most that groups has held. A map never shrinks by itself.
	peak int
	area typeArea
	// These are never freed. All continuations have one type, since none can be cast.
	box, cont, addresses *Type
}

type group struct {
	key   string
	types []Type
	users int
}

// Register adds the whole type index space of a valid module. Each of the types needs a Release.
func Register(ctx context.Context, space []wasm.SubType) ([]*Type, []wasm.CanonicalID, error) {
	types, ids := make([]*Type, 0, len(space)), make([]wasm.CanonicalID, 0, len(space))
	var key []byte
	for len(types) < len(space) {
		subs := space[len(types):][:max(space[len(types)].GroupLen, 1)]
		key = wasm.AppendGroupKey(key[:0], subs, ids)
		g, err := registerGroup(ctx, key, subs, ids)
		if err != nil {
			Release(types...)
			return nil, nil, err
		}
		for i := range g.types {
			types, ids = append(types, &g.types[i]), append(ids, g.types[i].Canonical)
		}
	}
	return types, ids, nil
}

// RegisterFunc adds a plain function type, such as a host function's, whose value types are canonical.
// The result needs a Release.
func RegisterFunc(t wasm.FuncType) (*Type, error) {
	// It is registered as if it followed the types that it refers to in a module.
	var earlier []wasm.CanonicalID
	t = wasm.FuncType{Params: slices.Clone(t.Params), Results: slices.Clone(t.Results)}
	for _, list := range [...][]wasm.ValType{t.Params, t.Results} {
		for i, v := range list {
			if isDefined(v) {
				referred, err := Retain(wasm.CanonicalID(v.Heap))
				if err != nil {
					return nil, err
				}
				defer Release(referred)
				list[i].Heap, earlier = wasm.HeapType(len(earlier)), append(earlier, referred.Canonical)
			}
		}
	}
	subs := []wasm.SubType{{Func: t, Final: true}}
	g, err := registerGroup(context.Background(), wasm.AppendGroupKey(nil, subs, earlier), subs, earlier)
	if err != nil {
		return nil, err
	}
	return &g.types[0], nil
}

// Retain returns the type with an ID, and keeps it until Release.
func Retain(id wasm.CanonicalID) (*Type, error) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	t := Defined(id)
	if t == nil {
		return nil, ErrTypeGone
	}
	t.group.users++
	return t, nil
}

// Release gives up types. One that nothing else uses loses its descriptor and its IDs.
func Release(types ...*Type) {
	var unused []*group
	// The lock is taken for one group at a time, since a module may have a million.
	for _, t := range types {
		registry.mu.Lock()
		unused = t.group.drop(unused)
		registry.mu.Unlock()
		for len(unused) > 0 {
			last := len(unused) - 1
			unused = unused[last].free(unused[:last])
		}
	}
}

// registerGroup returns a group, with one more user for each of its types. The caller keeps the types
// that come before it in its module, which have the given IDs.
func registerGroup(ctx context.Context, key []byte, subs []wasm.SubType, earlier []wasm.CanonicalID) (*group, error) {
	r := &registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := openRegistry(); err != nil {
		return nil, err
	}
	g := r.groups[string(key)]
	if g == nil {
		g = &group{key: string(key), types: make([]Type, len(subs))}
		if err := g.define(ctx, subs, earlier); err != nil {
			return nil, err
		}
		g.eachReferred(func(other *group) { other.users++ })
		r.groups[g.key] = g
		r.peak = max(r.peak, len(r.groups))
	}
	g.users += len(subs)
	return g, nil
}

// openRegistry makes the runtime's own types at its first use. The caller holds the lock.
func openRegistry() error {
	r := &registry
	if r.groups != nil {
		return nil
	}
	box := &Type{Form: FormBox, Fields: []Field{{Type: wasm.I32}}}
	cont := &Type{Form: FormCont, Fields: []Field{{Type: wasm.I64}}}
	addresses := &Type{Form: FormArray, Fields: []Field{{Type: wasm.I64}}}
	for _, t := range [...]*Type{box, cont, addresses} {
		if err := r.area.add(t); err != nil {
			return err
		}
		r.area.publish(t)
	}
	r.box, r.cont, r.addresses, r.groups = box, cont, addresses, make(map[string]*group)
	return nil
}

// define gives the group's types their contents and their descriptors.
func (g *group) define(ctx context.Context, subs []wasm.SubType, earlier []wasm.CanonicalID) error {
	// A type that is not yet in the area has no ID, but its form is enough to lay out a reference to it.
	isFunc := func(v wasm.ValType) bool {
		if inside := int(v.Heap) - len(earlier); inside >= 0 {
			return subs[inside].Form == wasm.FormFunc
		}
		return isFuncRef(v.Canonical(earlier))
	}
	for i := range subs {
		sub, t := &subs[i], &g.types[i]
		t.Form, t.group, t.Fields = Form(sub.Form), g, make([]Field, len(sub.Fields))
		for j, f := range sub.Fields {
			t.Fields[j] = Field{Type: f.Type, Mutable: f.Mutable, Traced: f.Type.Kind == wasm.KindRef && !isFunc(f.Type)}
		}
		if inside := int(sub.Super) - len(earlier); sub.HasSuper && inside >= 0 {
			t.extend(&g.types[inside])
		} else if sub.HasSuper {
			t.extend(Defined(earlier[sub.Super]))
		}
		err := ctx.Err()
		if err == nil {
			err = registry.area.add(t)
		}
		if err != nil {
			for j := range i {
				registry.area.remove(&g.types[j])
			}
			return err
		}
	}
	canonical := func(v wasm.ValType) wasm.ValType {
		if inside := int(v.Heap) - len(earlier); isDefined(v) && inside >= 0 {
			v.Heap = wasm.HeapType(g.types[inside].Canonical)
			return v
		}
		return v.Canonical(earlier)
	}
	for i := range subs {
		sub, t := &subs[i], &g.types[i]
		for _, v := range sub.Func.Params {
			t.Func.Params = append(t.Func.Params, canonical(v))
		}
		for _, v := range sub.Func.Results {
			t.Func.Results = append(t.Func.Results, canonical(v))
		}
		for j := range t.Fields {
			t.Fields[j].Type = canonical(t.Fields[j].Type)
		}
	}
	for i := range g.types {
		registry.area.publish(&g.types[i])
	}
	return nil
}

// eachReferred calls f for each mention of another group's type.
func (g *group) eachReferred(f func(*group)) {
	mention := func(t *Type) {
		if t != nil && t.group != g {
			f(t.group)
		}
	}
	for i := range g.types {
		t := &g.types[i]
		mention(t.super)
		for _, field := range t.Fields {
			mention(Referent(field.Type))
		}
		for _, list := range [...][]wasm.ValType{t.Func.Params, t.Func.Results} {
			for _, v := range list {
				mention(Referent(v))
			}
		}
	}
}

// drop takes a user from the group, and appends the group to unused if that was the last. The caller
// holds the lock.
func (g *group) drop(unused []*group) []*group {
	g.users--
	if g.users == 0 {
		return append(unused, g)
	}
	return unused
}

// free removes the group unless it has found a new user, and appends those that only it was using.
func (g *group) free(unused []*group) []*group {
	r := &registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if g.users != 0 || r.groups[g.key] != g {
		return unused
	}
	g.eachReferred(func(other *group) { unused = other.drop(unused) })
	for i := range g.types {
		r.area.remove(&g.types[i])
		if exception := g.types[i].exception.Load(); exception != nil {
			r.area.remove(exception)
		}
	}
	delete(r.groups, g.key)
	if len(r.groups) < r.peak/8 {
		r.groups = maps.Collect(maps.All(r.groups))
		r.peak = len(r.groups)
	}
	return unused
}

// ExceptionType returns the type of the exceptions of a tag whose signature is t. Their values are
// those of the given types, which must be the same each time, and then t's parameters. It lasts as
// long as t.
func (t *Type) ExceptionType(first []wasm.ValType) (*Type, error) {
	if e := t.exception.Load(); e != nil {
		return e, nil
	}
	e := &Type{Form: FormException}
	for _, v := range slices.Concat([]wasm.ValType{wasm.I32, wasm.ExternRef}, first, t.Func.Params) {
		e.Fields = append(e.Fields, Field{Type: v, Traced: v.Kind == wasm.KindRef && !isFuncRef(v)})
	}
	registry.mu.Lock()
	defer registry.mu.Unlock()
	if t.exception.Load() == nil {
		if err := registry.area.add(e); err != nil {
			return nil, err
		}
		registry.area.publish(e)
		t.exception.Store(e)
	}
	return t.exception.Load(), nil
}
