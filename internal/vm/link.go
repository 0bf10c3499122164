package vm

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Extern is a *Func, *Table, *Memory, *Global or *Tag. Its methods need no lock.
type Extern interface {
	// ExternType returns the type, with the present size as the minimum.
	ExternType() ExternType
	// Store returns the store that holds it, or nil for what serves any: a host function or a shared memory.
	Store() *Store
}

// ExternType is the type of something that can be imported.
type ExternType struct {
	Kind    wasm.ExternKind
	Func    *wasm.FuncType // of a function or a tag
	id      abi.TypeID     // of the same, unless it is a host function of no store
	Limits  wasm.Limits    // of a table or a memory
	Value   wasm.ValType   // of a table's elements or a global, in canonical form
	Mutable bool           // of a global
}

// matches reports whether something of type t can be imported as want.
func (t ExternType) matches(want ExternType) bool {
	switch {
	case t.Kind != want.Kind:
		return false
	case t.Kind == wasm.ExternFunc:
		return t.id == want.id || heap.TypeAt(t.id).Extends(heap.TypeAt(want.id))
	case t.Kind == wasm.ExternTag:
		return t.id == want.id
	case t.Kind == wasm.ExternGlobal:
		return t.Mutable == want.Mutable && (t.Value == want.Value || !t.Mutable && heap.Matches(t.Value, want.Value))
	}
	have, need := t.Limits, want.Limits
	return t.Value == want.Value && have.Is64 == need.Is64 && have.Shared == need.Shared && have.BytePages == need.BytePages &&
		have.Min >= need.Min && (!need.HasMax || have.HasMax && have.Max <= need.Max)
}

// satisfies reports whether found can be imported as want. The host cannot declare a supertype or a
// recursion group, so a function of no store needs only the signature, and takes the import's type.
func satisfies(found Extern, want ExternType) bool {
	have := found.ExternType()
	if found.Store() == nil && have.Kind == wasm.ExternFunc {
		return want.Kind == wasm.ExternFunc && slices.Equal(have.Func.Params, want.Func.Params) && slices.Equal(have.Func.Results, want.Func.Results)
	}
	return have.matches(want)
}

// LinkError lists the imports that cannot be satisfied.
type LinkError struct {
	Imports []UnresolvedImport
}

// UnresolvedImport is an import with its definition, if it has one.
type UnresolvedImport struct {
	Import
	Found      Extern
	OtherStore bool
}

func (e *LinkError) Error() string {
	return fmt.Sprintf("%d imports cannot be linked", len(e.Imports))
}

// link returns the definition of each of m's imports.
func (s *Store) link(m *Module, c *InstanceConfig) ([]Extern, error) {
	if c.twinOf != nil {
		return c.twinOf.imports, nil
	}
	externs := make([]Extern, len(m.program.Imports))
	var bad []UnresolvedImport
	for i, im := range m.program.Imports {
		want, found := m.externType(&m.typeSpace, im.Kind, im.Index), c.Resolve(im.Module, im.Name)
		if found == nil && c.NewShared && want.Limits.Shared {
			continue
		}
		foreign := found != nil && found.Store() != nil && found.Store() != s
		if found == nil || foreign || !satisfies(found, want) {
			bad = append(bad, UnresolvedImport{Import{im.Module, im.Name, want}, found, foreign})
		}
		externs[i] = found
	}
	if bad != nil {
		return nil, &LinkError{bad}
	}
	for i, im := range m.program.Imports {
		if externs[i] == nil {
			var err error
			if externs[i], err = s.addCheckedMemory(m.program.Memories[im.Index].Limits, placement{guarded: !m.explicit}); err != nil {
				return nil, err
			}
		}
	}
	return externs, nil
}
