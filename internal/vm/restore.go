package vm

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// A restorer reads the Values of an image.Snapshot into a new instance. It never collects, so objects stay
// where they are made, and need be no roots.
type restorer struct {
	*Instance
	in wire.Reader
	// refs has the references by their numbers.
	refs []abi.Ref
}

var errDamagedSnapshot = errors.New("the image has a damaged snapshot")

// restore comes last in making an instance.
func (inst *Instance) restore() error {
	snapshot := inst.module.program.Snapshot
	if snapshot == nil {
		return nil
	}
	r := restorer{Instance: inst, in: wire.NewReader(snapshot.Values), refs: inst.importedRefs()}
	if snapshot.Objects > 0 {
		if err := r.objects(snapshot.Objects); err != nil {
			return err
		}
	}
	if err := r.globalValues(); err != nil {
		return err
	}
	for _, t := range inst.tables {
		if t != nil {
			r.slots(t.typ.Elem, t.elems)
		}
	}
	for i, e := range inst.module.program.Elems {
		if len(e.Exprs) > 0 {
			r.slots(e.Type.Canonical(inst.module.typeIDs), inst.elems[i])
		}
	}
	switch {
	case r.in.Failed() || r.in.More():
		return errDamagedSnapshot
	case snapshot.Objects > 0:
		return inst.store.poll() // Making objects does not hold the heap to its limit.
	}
	return nil
}

// SavedWASI returns what package wasi has put in the snapshot that the instance started from, if anything.
func (inst *Instance) SavedWASI() []byte {
	if snapshot := inst.module.program.Snapshot; snapshot != nil {
		return snapshot.WASI
	}
	return nil
}

// importedGlobals returns the import of each global that has one.
func (m *Module) importedGlobals() (list []*wasm.Import) {
	for i := range m.program.Imports {
		if im := &m.program.Imports[i]; im.Kind == wasm.ExternGlobal {
			list = append(list, im)
		}
	}
	return list
}

// importedRefs returns the references that have the first numbers: null, and those that the instance was given.
func (inst *Instance) importedRefs() []abi.Ref {
	refs := []abi.Ref{0}
	for _, g := range inst.globals[:len(inst.module.importedGlobals())] {
		if isTraced(g.typ.Type) {
			refs = append(refs, abi.Ref(g.Get()[0]))
		}
	}
	return refs
}

// inSnapshot reports whether a snapshot has g's value. It has an imported number so that it can refuse another.
func (g *Global) inSnapshot(imported bool) bool {
	isRef := g.typ.Type.Kind == wasm.KindRef
	if imported {
		return !isRef
	}
	return isRef || g.typ.Mutable
}

func (r *restorer) objects(count int) error {
	s, types, first := r.store, r.module.types, len(r.refs)
	if err := s.needHeap(); err != nil {
		return err
	}
	for range count {
		t, length := heap.TypeAt(heap.ContinuationType()), uint32(0)
		if index := r.in.Below(uint64(len(types)) + 1); index > 0 {
			t = types[index-1]
		}
		if t.Form == heap.FormArray {
			length = r.in.Uint32()
		}
		if r.in.Failed() || t.Form == heap.FormFunc || s.thread.Pause() {
			return cmp.Or(s.thread.Spent(), errDamagedSnapshot)
		}
		ref, err := s.make(t, length)
		if err != nil {
			return err
		}
		r.refs = append(r.refs, ref)
	}
	for _, ref := range r.refs[first:] {
		r.members(ref)
		if s.thread.Pause() {
			return s.thread.Spent()
		}
	}
	return nil
}

func (r *restorer) members(object abi.Ref) {
	h := r.store.heap
	switch t := h.TypeOf(object); {
	case t.Form == heap.FormStruct:
		for i := range t.Fields {
			h.SetField(object, i, r.value(t.Fields[i].Type))
		}
	case t.Form != heap.FormArray:
	case t.Fields[0].Type.Kind == wasm.KindRef:
		traced := t.Fields[0].Traced
		for at, end := uint32(0), h.Len(object); at < end && !r.store.thread.Pause(); {
			ref, count := r.run(traced, uint64(end-at))
			h.Fill(object, at, uint32(count), Bits{ref})
			at += uint32(count)
		}
	case !h.InitData(object, 0, r.in.Bytes()):
		r.in.Fail()
	}
}

func (r *restorer) globalValues() error {
	imports := r.module.importedGlobals()
	for i, g := range r.globals {
		switch imported := i < len(imports); {
		case !g.inSnapshot(imported):
		case !imported:
			g.Set(r.value(g.typ.Type))
		case g.Get() != r.value(g.typ.Type):
			return fmt.Errorf("import %q from %q: the global had another value when the snapshot was taken", imports[i].Name, imports[i].Module)
		}
	}
	return nil
}

const runsPerPause = 4096

func (r *restorer) slots(t wasm.ValType, slots []uint64) {
	traced := isTraced(t)
	for runs := 1; len(slots) > 0; runs++ {
		if runs%runsPerPause == 0 && r.store.thread.Pause() {
			return
		}
		ref, count := r.run(traced, uint64(len(slots)))
		slots[0] = ref
		if ref != 0 && count > 1 {
			r.store.fill(slots[:count], ref)
		}
		slots = slots[count:]
	}
}

// run reads the next entry of a list that has some references left.
func (r *restorer) run(traced bool, left uint64) (ref, count uint64) {
	head, count := r.in.Uint64(), uint64(1)
	if head&1 != 0 {
		count += r.in.Below(left)
	}
	return r.ref(traced, head>>1), count
}

func (r *restorer) value(t wasm.ValType) Bits {
	switch low := r.in.Uint64(); t.Kind {
	case wasm.KindRef:
		return Bits{r.ref(isTraced(t), low)}
	case wasm.KindV128:
		return Bits{low, r.in.Uint64()}
	default:
		return Bits{low}
	}
}

func (r *restorer) ref(traced bool, code uint64) uint64 {
	funcs := r.module.program.Funcs
	switch {
	case code == 0, traced && code&1 != 0 && code <= math.MaxUint32:
		return code
	case traced && code/2 < uint64(len(r.refs)):
		return uint64(r.refs[code/2])
	case !traced && code <= uint64(len(funcs)):
		return sys.AddressOf(r.function(funcs[code-1].Index))
	}
	r.in.Fail()
	return 0
}
