package plan

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/wasm"
)

// Table is the plan for one table.
type Table struct {
	// Constant is set if only the stubs of indirect calls can see the table, so that it is built into the code.
	Constant bool
	// Elements lists what a constant table holds other than null, by rising index.
	Elements []Element
	// MayHoldImports is clear if all that it can hold is the module's own. It is only for code that counts fuel.
	MayHoldImports bool
	// Slot holds the address of the abi.Table of one that is not constant.
	Slot abi.ContextOffset

	// indexes is only for a build with a profile.
	indexes map[wasm.FuncIndex]uint32
}

// Element is a function at its place in a table.
type Element struct {
	Index uint32
	Func  wasm.FuncIndex
}

// maxNullRun bounds the nulls between the elements of a constant table, which take room in the
// image, as a multiple of the number of its elements.
const maxNullRun = 16

// Lookup returns the function at index i of a constant table.
func (t *Table) Lookup(i uint32) (wasm.FuncIndex, bool) {
	at, ok := slices.BinarySearchFunc(t.Elements, i, func(e Element, i uint32) int { return cmp.Compare(e.Index, i) })
	if !ok {
		return 0, false
	}
	return t.Elements[at].Func, true
}

// IndexOf returns a place in a constant table that has a function.
func (t *Table) IndexOf(f wasm.FuncIndex) (uint32, bool) {
	i, ok := t.indexes[f]
	return i, ok
}

func (t *Table) index() {
	t.indexes = make(map[wasm.FuncIndex]uint32, len(t.Elements))
	for _, e := range slices.Backward(t.Elements) {
		t.indexes[e.Func] = e.Index
	}
}

func (b *builder) findConstantTables() {
	m := b.Module
	// Through an imported table, a module's functions can outlive an instantiation that failed
	// halfway, and would then see its own tables half filled.
	for i, t := range m.Tables {
		b.Tables[i].Constant = m.Imported[wasm.ExternTable] == 0 && t.Elem == wasm.FuncRef && !t.Is64 && t.Init == nil
	}
	for _, e := range m.Exports {
		if e.Kind == wasm.ExternTable {
			b.Tables[e.Index].Constant = false
		}
	}
	for i := range b.summaries {
		s := &b.summaries[i]
		for _, t := range s.TablesAccessed {
			b.Tables[t].Constant = false
		}
		for _, call := range s.Indirect {
			// The tags of a constant table can only be compared for equality.
			if s.Ops.Has(wasm.OpReturnCallIndirect) || !m.Types[call.Type].Final {
				b.Tables[call.Table].Constant = false
			}
		}
		b.usesElems = b.usesElems || hasAny(s, wasm.OpTableInit, wasm.OpElemDrop, wasm.OpArrayNewElem, wasm.OpArrayInitElem)
	}
	for i := range m.Elems {
		if e := &m.Elems[i]; e.Mode == wasm.Active && b.Tables[e.Table].Constant {
			b.Tables[e.Table].add(e, m.Tables[e.Table].Min)
		}
	}
	for i := range b.Tables {
		b.Tables[i].finish(b.meter)
	}
}

// add applies a segment to a table of the given size, or finds that it cannot be done ahead of time.
func (t *Table) add(e *wasm.Elem, size uint64) {
	offset := soleInstruction(e.Offset)
	if offset.Op != wasm.OpI32Const || len(e.Exprs) > 0 || offset.Imm+uint64(len(e.Funcs)) > size {
		t.Constant = false
		return
	}
	for i, f := range e.Funcs {
		t.Elements = append(t.Elements, Element{uint32(offset.Imm) + uint32(i), f})
	}
}

// finish sorts the elements, keeping for each index the one that was written last.
func (t *Table) finish(meter *budget.Meter) {
	slices.Reverse(t.Elements)
	slices.SortStableFunc(t.Elements, func(a, b Element) int {
		meter.Poll()
		return cmp.Compare(a.Index, b.Index)
	})
	t.Elements = slices.CompactFunc(t.Elements, func(a, b Element) bool { return a.Index == b.Index })
	if n := len(t.Elements); n > 0 && int(t.Elements[n-1].Index-t.Elements[0].Index) > maxNullRun*n {
		t.Constant = false
	}
	if !t.Constant {
		t.Elements = nil
	}
}

// keepsElem reports whether the runtime needs the contents of a segment.
func (p *Plan) keepsElem(e *wasm.Elem) bool {
	if e.Mode == wasm.Active {
		return !p.Tables[e.Table].Constant
	}
	return e.Mode == wasm.Passive && p.usesElems
}
