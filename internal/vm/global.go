package vm

import (
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// Global is a global variable.
type Global struct {
	store *Store
	typ   wasm.GlobalType
	// cell is the address of the value: a slot in the defining instance's context, or else own.
	cell uint64
	own  Bits
}

// NewGlobal adds a global of the host's to the store.
func (s *Store) NewGlobal(t wasm.GlobalType, value Bits) (*Global, error) {
	if err := s.keepType(t.Type); err != nil {
		return nil, err
	}
	g := &Global{store: s, typ: t, own: value}
	s.globals = append(s.globals, g)
	g.cell = sys.AddressOf(&g.own)
	s.addCell(t.Type, g.cell)
	return g, nil
}

// addCell makes the place of a global's value a root, if its type calls for that.
func (s *Store) addCell(t wasm.ValType, cell uint64) {
	if isTraced(t) {
		s.roots.cells = append(s.roots.cells, sys.At[uint64](cell))
	}
}

// Type returns the global's type. It needs no lock.
func (g *Global) Type() wasm.GlobalType { return g.typ }

// Store implements Extern.
func (g *Global) Store() *Store { return g.store }

// ExternType implements Extern.
func (g *Global) ExternType() ExternType {
	return ExternType{Kind: wasm.ExternGlobal, Value: g.typ.Type, Mutable: g.typ.Mutable}
}

// Get returns the value.
func (g *Global) Get() Bits {
	switch g.typ.Type.Kind {
	case wasm.KindI32, wasm.KindF32:
		return Bits{uint64(*sys.At[uint32](g.cell))}
	case wasm.KindV128:
		return *sys.At[Bits](g.cell)
	default:
		return Bits{*sys.At[uint64](g.cell)}
	}
}

// Set changes the value.
func (g *Global) Set(value Bits) {
	storeValue(g.cell, g.typ.Type, value)
}

// storeValue writes as many bytes as a context gives to type t.
func storeValue(address uint64, t wasm.ValType, value Bits) {
	switch t.Kind {
	case wasm.KindI32, wasm.KindF32:
		*sys.At[uint32](address) = uint32(value[0])
	case wasm.KindV128:
		*sys.At[Bits](address) = value
	default:
		*sys.At[uint64](address) = value[0]
	}
}
