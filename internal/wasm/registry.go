package wasm

import (
	"encoding/binary"
	"slices"
)

// CanonicalID identifies a defined type within a Registry. Two types are equivalent exactly if
// they have the same ID. IDs count up from zero.
type CanonicalID uint32

// Registry gives equivalent types the same identity, whichever modules define them. Equivalence is
// iso-recursive: two types are the same if they have the same place in recursion groups of the
// same structure. The zero value is empty. Register must not run at the same time as any other
// method.
type Registry struct {
	groups map[string]CanonicalID // a group's structure, to the ID of its first type
	types  []canonicalType
	key    []byte
}

type canonicalType struct {
	form  Form
	depth uint8       // the number of its supertypes
	super CanonicalID // if depth is not zero
}

// Register adds the whole type index space of a valid module, and returns the ID of each type.
func (r *Registry) Register(types []SubType) []CanonicalID {
	ids := make([]CanonicalID, 0, len(types))
	for len(ids) < len(types) {
		ids = r.registerGroup(ids, types[len(ids):][:max(types[len(ids)].GroupLen, 1)])
	}
	return ids
}

// RegisterFunc adds a plain function type, such as a host function's, whose value types are canonical.
func (r *Registry) RegisterFunc(t FuncType) CanonicalID {
	// It is registered as if it followed the types that it refers to in a module.
	var earlier []CanonicalID
	t = FuncType{slices.Clone(t.Params), slices.Clone(t.Results)}
	for _, list := range [...][]ValType{t.Params, t.Results} {
		for i, v := range list {
			if v.Kind == KindRef && v.Heap >= 0 {
				list[i].Heap, earlier = HeapType(len(earlier)), append(earlier, CanonicalID(v.Heap))
			}
		}
	}
	return r.registerGroup(earlier, []SubType{{Func: t, Final: true}})[len(earlier)]
}

// registerGroup appends a recursion group's IDs to those of the types that come before it.
func (r *Registry) registerGroup(ids []CanonicalID, group []SubType) []CanonicalID {
	r.key = r.key[:0]
	for i := range group {
		r.key = appendSubType(r.key, &group[i], ids)
	}
	first, known := r.groups[string(r.key)]
	if !known {
		if r.groups == nil {
			r.groups = map[string]CanonicalID{}
		}
		first = CanonicalID(len(r.types))
		r.groups[string(r.key)] = first
	}
	for i := range group {
		ids = append(ids, first+CanonicalID(i))
		if known {
			continue
		}
		t := canonicalType{form: group[i].Form}
		if group[i].HasSuper {
			t.super = ids[group[i].Super]
			t.depth = r.types[t.super].depth + 1
		}
		r.types = append(r.types, t)
	}
	return ids
}

// appendSubType spells a type so that only equivalent types of a group are spelled alike. The
// types before the group have the given IDs.
func appendSubType(key []byte, t *SubType, earlier []CanonicalID) []byte {
	key = append(key, byte(t.Form), bit(t.Final), bit(t.HasSuper))
	if t.HasSuper {
		key = appendValType(key, nonNull(HeapType(t.Super)), earlier)
	}
	for _, list := range [...][]ValType{t.Func.Params, t.Func.Results} {
		key = binary.AppendUvarint(key, uint64(len(list)))
		for _, v := range list {
			key = appendValType(key, v, earlier)
		}
	}
	key = binary.AppendUvarint(key, uint64(len(t.Fields)))
	for _, f := range t.Fields {
		key = appendValType(append(key, bit(f.Mutable)), f.Type, earlier)
	}
	return key
}

func appendValType(key []byte, t ValType, earlier []CanonicalID) []byte {
	const abstract, outsideGroup, insideGroup = 0, 1, 2
	key = append(key, byte(t.Kind))
	switch {
	case t.Kind != KindRef:
		return key
	case t.Heap < 0:
		return append(key, bit(t.Nullable), abstract, byte(-t.Heap))
	case int(t.Heap) < len(earlier):
		return binary.AppendUvarint(append(key, bit(t.Nullable), outsideGroup), uint64(earlier[t.Heap]))
	}
	return binary.AppendUvarint(append(key, bit(t.Nullable), insideGroup), uint64(int(t.Heap)-len(earlier)))
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// IsSubtype reports whether sub is super, or is declared to extend it at any remove.
func (r *Registry) IsSubtype(sub, super CanonicalID) bool {
	for depth := r.types[super].depth; r.types[sub].depth > depth; {
		sub = r.types[sub].super
	}
	return sub == super
}

// Canonical returns t with its type index, if it has one, replaced by that type's entry in ids.
// Such types are equivalent exactly if they are equal.
func (t ValType) Canonical(ids []CanonicalID) ValType {
	if t.Kind == KindRef && t.Heap >= 0 {
		t.Heap = HeapType(ids[t.Heap])
	}
	return t
}

// heapBottom is what an unreachable reference points to. It is below every hierarchy.
const heapBottom HeapType = -1

// Matches reports whether a value of type sub may be used where super is wanted. Both must be
// results of ValType.Canonical.
func (r *Registry) Matches(sub, super ValType) bool {
	if sub.Kind != KindRef || super.Kind != KindRef {
		return sub.Kind == super.Kind
	}
	return (super.Nullable || !sub.Nullable) && r.heapMatches(sub.Heap, super.Heap)
}

func (r *Registry) heapMatches(sub, super HeapType) bool {
	if sub >= 0 && super >= 0 {
		return r.IsSubtype(CanonicalID(sub), CanonicalID(super))
	}
	switch sub = r.abstract(sub); sub {
	case super, heapBottom:
		return true
	case HeapNone, HeapNoFunc, HeapNoExtern, HeapNoExn, HeapNoCont:
		return r.top(sub) == r.top(super)
	case HeapI31, HeapStruct, HeapArray, HeapEq:
		return super == HeapEq || super == HeapAny
	}
	return false
}

// abstract returns the least abstract type that includes the canonical type h.
func (r *Registry) abstract(h HeapType) HeapType {
	if h < 0 {
		return h
	}
	return [...]HeapType{FormFunc: HeapFunc, FormStruct: HeapStruct, FormArray: HeapArray, FormCont: HeapCont}[r.types[h].form]
}

// top returns the greatest type of the hierarchy that the canonical type h is in.
func (r *Registry) top(h HeapType) HeapType {
	switch r.abstract(h) {
	case HeapFunc, HeapNoFunc:
		return HeapFunc
	case HeapExtern, HeapNoExtern:
		return HeapExtern
	case HeapExn, HeapNoExn:
		return HeapExn
	case HeapCont, HeapNoCont:
		return HeapCont
	}
	return HeapAny
}
