package wasm

import (
	"encoding/binary"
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

// registerGroup appends a recursion group's IDs to those of the types that come before it.
func (r *Registry) registerGroup(ids []CanonicalID, group []SubType) []CanonicalID {
	r.key = AppendGroupKey(r.key[:0], group, ids)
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

// AppendGroupKey spells a recursion group so that only equivalent groups are spelled alike. The types
// before it in its module have the given IDs.
func AppendGroupKey(key []byte, group []SubType, earlier []CanonicalID) []byte {
	for i := range group {
		key = appendSubType(key, &group[i], earlier)
	}
	return key
}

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
	switch {
	case sub.Kind != KindRef || super.Kind != KindRef:
	case sub.Heap >= 0 && super.Heap >= 0:
		return (super.Nullable || !sub.Nullable) && r.IsSubtype(CanonicalID(sub.Heap), CanonicalID(super.Heap))
	case sub.Heap >= 0:
		sub.Heap = r.types[sub.Heap].form.Heap()
	case super.Heap >= 0:
		super.Heap = r.types[super.Heap].form.Heap().Bottom() // Of the abstract types, only that is below it.
	}
	return AbstractMatches(sub, super)
}

// AbstractMatches is Registry.Matches for types that refer to no defined type.
func AbstractMatches(sub, super ValType) bool {
	switch {
	case sub.Kind != KindRef || super.Kind != KindRef:
		return sub.Kind == super.Kind
	case sub.Nullable && !super.Nullable:
		return false
	}
	switch sub.Heap {
	case super.Heap, heapBottom, super.Heap.Bottom():
		return true
	case HeapI31, HeapStruct, HeapArray, HeapEq:
		return super.Heap == HeapEq || super.Heap == HeapAny
	}
	return false
}

// Heap returns the least abstract type that includes the defined types of a form.
func (f Form) Heap() HeapType {
	return [...]HeapType{FormFunc: HeapFunc, FormStruct: HeapStruct, FormArray: HeapArray, FormCont: HeapCont}[f]
}

// Top returns the greatest type of the hierarchy that the abstract type h is in.
func (h HeapType) Top() HeapType {
	top, _ := h.hierarchy()
	return top
}

// Bottom returns the least.
func (h HeapType) Bottom() HeapType {
	_, bottom := h.hierarchy()
	return bottom
}

func (h HeapType) hierarchy() (top, bottom HeapType) {
	switch h {
	case HeapFunc, HeapNoFunc:
		return HeapFunc, HeapNoFunc
	case HeapExtern, HeapNoExtern:
		return HeapExtern, HeapNoExtern
	case HeapExn, HeapNoExn:
		return HeapExn, HeapNoExn
	case HeapCont, HeapNoCont:
		return HeapCont, HeapNoCont
	}
	return HeapAny, HeapNone
}

// top returns the greatest type of the hierarchy that the canonical type h is in.
func (r *Registry) top(h HeapType) HeapType {
	if h >= 0 {
		h = r.types[h].form.Heap()
	}
	return h.Top()
}
