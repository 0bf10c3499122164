package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
)

// This file converts types, and the values of calls that have references, which Pith does not pass as words.

var pithTypes = map[api.ValueType]pith.ValueType{
	api.ValueTypeI32: pith.TypeI32, api.ValueTypeI64: pith.TypeI64, api.ValueTypeF32: pith.TypeF32, api.ValueTypeF64: pith.TypeF64,
	api.ValueTypeExternref: pith.TypeExternRef,
	definition.V128:        pith.TypeV128, definition.Funcref: pith.TypeFuncRef, definition.Exnref: pith.TypeExnRef,
}

func valueTypeOf(t pith.ValueType) api.ValueType {
	switch {
	case t == pith.TypeI32:
		return api.ValueTypeI32
	case t == pith.TypeI64:
		return api.ValueTypeI64
	case t == pith.TypeF32:
		return api.ValueTypeF32
	case t == pith.TypeF64:
		return api.ValueTypeF64
	case t == pith.TypeV128:
		return definition.V128
	case t.Matches(pith.TypeExternRef):
		return api.ValueTypeExternref
	case t.Matches(pith.TypeExnRef):
		return definition.Exnref
	}
	return definition.Funcref
}

func convert[From, To any](list []From, one func(From) To) (converted []To) {
	for _, element := range list {
		converted = append(converted, one(element))
	}
	return converted
}

func signatureOf(t pith.FuncType) definition.Signature {
	return definition.Signature{Params: convert(t.Params, valueTypeOf), Results: convert(t.Results, valueTypeOf)}
}

func funcTypeOf(sig definition.Signature) pith.FuncType {
	one := func(t api.ValueType) pith.ValueType { return pithTypes[t] }
	return pith.FuncType{Params: convert(sig.Params, one), Results: convert(sig.Results, one)}
}

func isReference(t api.ValueType) bool { return t < definition.V128 }

func hasReferences(sig definition.Signature) bool {
	return slices.ContainsFunc(sig.Params, isReference) || slices.ContainsFunc(sig.Results, isReference)
}

// encode puts values at the start of words.
func (g *group) encode(words []uint64, values []pith.Value) {
	words = words[:0]
	for _, v := range values {
		switch valueTypeOf(v.Type()) {
		case api.ValueTypeI32:
			words = append(words, api.EncodeI32(v.I32()))
		case api.ValueTypeI64:
			words = append(words, api.EncodeI64(v.I64()))
		case api.ValueTypeF32:
			words = append(words, api.EncodeF32(v.F32()))
		case api.ValueTypeF64:
			words = append(words, api.EncodeF64(v.F64()))
		case definition.V128:
			lanes := v.V128()
			words = append(words, binary.LittleEndian.Uint64(lanes[:]), binary.LittleEndian.Uint64(lanes[8:]))
		case api.ValueTypeExternref:
			word, _ := v.ExternRef().(uint64)
			words = append(words, word)
		default:
			words = append(words, g.handleOf(v))
		}
	}
}

// decode takes values of the given types from the start of words.
func (g *group) decode(types []pith.ValueType, words []uint64) (values []pith.Value, err error) {
	for _, t := range types {
		var v pith.Value
		switch kind, word := valueTypeOf(t), words[0]; {
		case kind == api.ValueTypeI32:
			v = pith.I32(int32(word))
		case kind == api.ValueTypeI64:
			v = pith.I64(int64(word))
		case kind == api.ValueTypeF32:
			v = pith.F32(api.DecodeF32(word))
		case kind == api.ValueTypeF64:
			v = pith.F64(api.DecodeF64(word))
		case kind == definition.V128:
			words = words[1:]
			v = pith.V128([16]byte(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, word), words[0])))
		case word == 0:
			v = pith.Null(t)
		case kind == api.ValueTypeExternref:
			v = pith.ExternRef(word)
		default:
			if v, err = g.referenceOf(word); err != nil {
				return nil, err
			}
		}
		values, words = append(values, v), words[1:]
	}
	return values, nil
}

// handleOf returns the word for a reference to a function or an exception, which it keeps for the group's life.
func (g *group) handleOf(v pith.Value) uint64 {
	if v.IsNull() {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	i := -1
	if isFunc := func(v pith.Value) bool { return valueTypeOf(v.Type()) == definition.Funcref }; isFunc(v) {
		i = slices.IndexFunc(g.handles, func(known pith.Value) bool { return isFunc(known) && known.FuncRef() == v.FuncRef() })
	}
	if i < 0 {
		i, g.handles = len(g.handles), append(g.handles, v)
	}
	return uint64(i + 1)
}

func (g *group) referenceOf(handle uint64) (pith.Value, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if handle > uint64(len(g.handles)) {
		return pith.Value{}, fmt.Errorf("%#x is no reference that the module has given out", handle)
	}
	return g.handles[handle-1], nil
}
