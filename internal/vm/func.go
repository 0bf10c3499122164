package vm

import (
	"errors"
	"runtime"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Func is a compiled function, a host function or a service.
type Func struct {
	// ref comes first, so that a function reference is the address of a Func. For a host function
	// with an importer, ref.Target is the place in the importer's imports.
	ref   abi.FuncRef
	store *Store
	typ   *wasm.FuncType // nil for a service

	// host does the work of a function that is not compiled, on the value area.
	host     func(*Store) error
	importer *Instance
}

// NewHostFunc returns a function that belongs to no store. Each store that uses it makes a copy.
// It keeps the types in its signature for as long as Go can reach it.
func NewHostFunc(t wasm.FuncType, call func(*Store) error) *Func {
	signature := &t
	for _, list := range [...][]wasm.ValType{t.Params, t.Results} {
		for _, v := range list {
			if v.Kind != wasm.KindRef || v.Heap < 0 {
				continue
			}
			// If the type is gone already, no module can import the function, and adopt says why.
			if defined, err := heap.Retain(wasm.CanonicalID(v.Heap)); err == nil {
				runtime.AddCleanup(signature, func(t *heap.Type) { heap.Release(t) }, defined)
			}
		}
	}
	return &Func{ref: abi.FuncRef{Entry: hostEntryAddress()}, typ: signature, host: call}
}

// Type returns the signature. It needs no lock.
func (f *Func) Type() *wasm.FuncType { return f.typ }

// Store implements Extern.
func (f *Func) Store() *Store { return f.store }

// ExternType implements Extern.
func (f *Func) ExternType() ExternType {
	return ExternType{Kind: wasm.ExternFunc, Func: f.typ, id: f.ref.Type}
}

func (f *Func) isService() bool {
	return f.typ == nil
}

func (f *Func) importedAs() *wasm.Import {
	if f.importer == nil {
		return nil
	}
	return &f.importer.module.program.Imports[f.ref.Target]
}

// copyFor returns the store's own copy of a host function that belongs to none.
func (f *Func) copyFor(s *Store) Func {
	own := *f
	own.store, own.ref.Context = s, addressOf(&s.m.context)
	return own
}

// adopt returns f as a function of the store.
func (s *Store) adopt(f *Func) (*Func, error) {
	switch {
	case f.store == s:
		return f, nil
	case f.store != nil:
		return nil, errors.New("the function belongs to another store")
	case s.hostFuncs == nil:
		s.hostFuncs = make(map[*Func]*Func)
	}
	if s.hostFuncs[f] == nil {
		t, err := s.funcType(*f.typ)
		if err != nil {
			return nil, err
		}
		s.hostFuncs[f] = new(f.copyFor(s))
		s.hostFuncs[f].ref.Type = t.ID
	}
	return s.hostFuncs[f], nil
}

// FuncRef returns the reference to f, which is null if f is nil.
func (s *Store) FuncRef(f *Func) (uint64, error) {
	if f == nil {
		return 0, nil
	}
	f, err := s.adopt(f)
	return addressOf(f), err
}
