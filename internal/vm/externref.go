package vm

import "github.com/pithwasm/pith/internal/wasm"

// externRefs holds the Go values that a store's guests refer to. Handle n stands for values[n-1].
//
// Between calls, a handle can only be in a table, a global or an element segment, so those are the
// roots. Collecting when as many handles have been made as the last collection took steps keeps the
// cost for each constant.
type externRefs struct {
	values []any
	free   []uint32
	// made counts the handles since the last collection, and due is set when that passes budget.
	made, budget int
	due          bool
}

const minExternBudget = 64

// ExternRef returns a reference to v, which is null if v is nil. Unless it is stored in the
// meantime, it is valid until the store is unlocked.
func (s *Store) ExternRef(v any) uint64 {
	if v == nil {
		return 0
	}
	e := &s.externs
	e.made++
	e.due = e.made > e.budget+minExternBudget
	if last := len(e.free) - 1; last >= 0 {
		handle := e.free[last]
		e.free, e.values[handle-1] = e.free[:last], v
		return uint64(handle)
	}
	e.values = append(e.values, v)
	return uint64(len(e.values))
}

// ExternOf is the inverse of ExternRef.
func (s *Store) ExternOf(ref uint64) any {
	if ref == 0 {
		return nil
	}
	return s.externs.values[ref-1]
}

// collectExternRefs lets go of the values that no guest can reach. No call may be in progress.
func (s *Store) collectExternRefs() {
	e := &s.externs
	live := make([]bool, len(e.values)+1)
	steps := 0
	s.visitRoots(func(t wasm.ValType, refs ...uint64) {
		steps++
		if t.Kind == wasm.KindRef && t.Heap == wasm.HeapExtern {
			steps += len(refs)
			for _, ref := range refs {
				live[ref] = true
			}
		}
	})
	for len(e.values) > 0 && !live[len(e.values)] {
		e.values[len(e.values)-1] = nil
		e.values = e.values[:len(e.values)-1]
	}
	e.free = e.free[:0]
	for handle := len(e.values); handle > 0; handle-- {
		if !live[handle] {
			e.values[handle-1] = nil
			e.free = append(e.free, uint32(handle))
		}
	}
	e.made, e.budget, e.due = 0, max(steps, len(e.free)), false
}

func (s *Store) visitRoots(visit func(t wasm.ValType, refs ...uint64)) {
	visitGlobals := func(globals []*Global) {
		for _, g := range globals {
			visit(g.typ.Type, g.Get()[0])
		}
	}
	visitGlobals(s.globals)
	for _, t := range s.tables {
		visit(t.typ.Elem, t.elems...)
	}
	for _, inst := range s.instances {
		visitGlobals(inst.globals)
		for i, refs := range inst.elems {
			visit(inst.module.program.Elems[i].Type, refs...)
		}
	}
}
