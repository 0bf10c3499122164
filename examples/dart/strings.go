package main

import (
	"context"
	_ "embed"
	"slices"

	"github.com/pithwasm/pith"
)

//go:embed strings.wasm
var stringsModule []byte

// A host keeps its strings in the store's heap, where an instance of strings.wat works on them.
type host struct {
	store      *pith.Store
	strings    *pith.Instance
	stringType pith.ValueType
}

func newHost(ctx context.Context, store *pith.Store) (*host, error) {
	img, err := pith.Compile(ctx, stringsModule, nil)
	if err != nil {
		return nil, err
	}
	defer img.Close()
	inst, err := img.Instantiate(ctx, nil, pith.WithStore(store))
	if err != nil {
		return nil, err
	}
	return &host{store, inst, inst.Global("empty").Type().Value}, nil
}

func (h *host) newString(t text) (pith.Value, error) {
	units := make([]pith.Value, len(t))
	for i, unit := range t {
		units[i] = pith.I32(int32(unit))
	}
	s, err := h.store.NewObject(h.stringType, units...)
	return pith.ExternRef(s), err
}

func readString(s *pith.Object) (text, error) {
	t := make(text, s.Len())
	for i := range t {
		unit, err := s.Get(i)
		if err != nil {
			return nil, err
		}
		t[i] = uint16(unit.I32())
	}
	return t, nil
}

func indexOf(a arguments) any {
	s := a.text(0)
	return s.find(a.text(1), a.index(2, s))
}

// find returns the first place of part from an index on, or -1.
func (t text) find(part text, from int) int {
	for i := from; i+len(part) <= len(t); i++ {
		if slices.Equal(t[i:i+len(part)], part) {
			return i
		}
	}
	return -1
}

func split(a arguments) any {
	s, separator, parts := a.text(0), a.text(1), []any{}
	if len(separator) == 0 {
		for unit := range slices.Chunk(s, 1) {
			parts = append(parts, unit)
		}
		return parts
	}
	for end := s.find(separator, 0); end >= 0; end = s.find(separator, 0) {
		parts, s = append(parts, s[:end]), s[end+len(separator):]
	}
	return append(parts, s)
}

func element(a arguments) any {
	if list, i := a.list(0), a.int(1); i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}
