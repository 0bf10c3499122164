package pith

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Global is a global variable.
type Global vm.Global

// NewGlobal creates a global with the value v, for the store's instances to import.
func (s *Store) NewGlobal(t GlobalType, v Value) (*Global, error) {
	if err := t.Value.check(); err != nil {
		return nil, err
	}
	if err := s.vm().Lock(); err != nil {
		return nil, err
	}
	defer s.vm().Unlock()
	bits, err := v.lower(s.vm(), t.Value.wasm())
	if err != nil {
		return nil, fmt.Errorf("global: %w", err)
	}
	g, err := s.vm().NewGlobal(wasm.GlobalType{Type: t.Value.wasm(), Mutable: t.Mutable}, bits)
	return (*Global)(g), err
}

// Type returns the global's type.
func (g *Global) Type() GlobalType {
	return externType(present(g, errNoGlobal).vm().ExternType()).(GlobalType)
}

// Get returns the global's value.
func (g *Global) Get() (Value, error) {
	if g == nil {
		return Value{}, errNoGlobal
	}
	s := g.vm().Store()
	if err := s.Lock(); err != nil {
		return Value{}, err
	}
	defer s.Unlock()
	return lift(s, g.vm().Type().Type, g.vm().Get()), nil
}

// Set changes the value of a mutable global.
func (g *Global) Set(v Value) error {
	if g == nil {
		return errNoGlobal
	}
	if !g.vm().Type().Mutable {
		return errors.New("cannot set an immutable global")
	}
	s := g.vm().Store()
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	bits, err := v.lower(s, g.vm().Type().Type)
	if err != nil {
		return fmt.Errorf("global: %w", err)
	}
	g.vm().Set(bits)
	return nil
}

func (g *Global) vm() *vm.Global { return (*vm.Global)(g) }

func (g *Global) extern() vm.Extern {
	if g == nil {
		return nil
	}
	return g.vm()
}
