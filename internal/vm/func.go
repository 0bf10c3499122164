package vm

import (
	"errors"
	"runtime"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Func is a compiled function or a host function.
type Func struct {
	// fn comes first, so that a function reference is the address of this too. For a host function
	// with an importer, Ref.Target is the place in the importer's imports.
	fn    exec.Func
	store *Store
	typ   *wasm.FuncType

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
	return &Func{fn: exec.HostFunc(onThread(call)), typ: signature}
}

// RunHost does the work of a function from NewHostFunc, for another that wraps it.
func (f *Func) RunHost(s *Store) error { return f.fn.Host(s.Thread()) }

// Type returns the signature. It needs no lock.
func (f *Func) Type() *wasm.FuncType { return f.typ }

// Store implements Extern.
func (f *Func) Store() *Store { return f.store }

// ExternType implements Extern.
func (f *Func) ExternType() ExternType {
	return ExternType{Kind: wasm.ExternFunc, Func: f.typ, id: f.fn.Ref.Type}
}

func (f *Func) importedAs() *wasm.Import {
	if f.importer == nil || f.fn.Ref.Target == notImported {
		return nil
	}
	return &f.importer.module.program.Imports[f.fn.Ref.Target]
}

// copyFor returns the store's own copy of a host function that belongs to none.
func (f *Func) copyFor(s *Store) Func {
	own := *f
	own.store, own.fn.Ref.Context = s, s.thread.HostContext()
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
		s.hostFuncs[f].fn.Ref.Type = t.ID
	}
	return s.hostFuncs[f], nil
}

// notImported is the Target of a host function that has an importer, but is not among its imports.
const notImported = ^uint64(0)

// Adopt returns the instance's own copy of a host function. It takes the lock itself.
func (inst *Instance) Adopt(f *Func) (*Func, error) {
	if f.store != nil {
		return nil, errors.New("only a host function that is in no store can be adopted")
	}
	if err := inst.store.Lock(); err != nil {
		return nil, err
	}
	defer inst.store.Unlock()
	if inst.adopted[f] == nil {
		inStore, err := inst.store.adopt(f)
		if err != nil {
			return nil, err
		}
		if inst.adopted == nil {
			inst.adopted = make(map[*Func]*Func)
		}
		own := *inStore
		own.importer, own.fn.Ref.Target = inst, notImported
		inst.adopted[f] = &own
	}
	return inst.adopted[f], nil
}

// FuncRef returns the reference to f, which is null if f is nil.
func (s *Store) FuncRef(f *Func) (uint64, error) {
	if f == nil {
		return 0, nil
	}
	f, err := s.adopt(f)
	return sys.AddressOf(f), err
}

// Run calls f with the arguments in the value area, and leaves the results there. The thread must have
// begun a call. The error is a *Stop unless the runtime itself has failed.
func (s *Store) Run(f *Func) error {
	if f.store == s {
		return s.thread.Run(&f.fn)
	}
	f, err := s.adopt(f)
	if err != nil {
		return err
	}
	return s.thread.Run(&f.fn)
}

// Bind returns a quick way to call f, which must belong to a store. It needs no lock.
func (f *Func) Bind(params, results exec.Layout) *exec.Bound {
	return &exec.Bound{Thread: &f.store.thread, Func: &f.fn, Params: params, Results: results}
}

// Caller returns, during a host call, the instance that made it. If Go did, it returns the one that
// imported the function, or nil.
func (s *Store) Caller() *Instance {
	if inst := instanceAt(s.thread.CallerContext()); inst != nil {
		return inst
	}
	return funcOf(s.thread.Callee()).importer
}
