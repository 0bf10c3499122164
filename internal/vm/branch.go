package vm

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// Manifest returns the record that describes the component that the module was made of, or nil. It is
// valid between Acquire and Release.
func (m *Module) Manifest() []byte { return m.program.Manifest }

// ExportAt returns the export at a place in the module's list.
func (inst *Instance) ExportAt(i int) Extern { return inst.export(&inst.module.program.Exports[i]) }

// Contents returns the memory's bytes to whoever holds its store's lock, and keeps nothing of them.
func (m *Memory) Contents() []byte { return m.bytes() }

// A Branch says how one more context for an instance's code differs from the instance's own. Its globals
// and tags are new, and all else is shared.
type Branch struct {
	// Funcs take the place of the imports from FirstImport on, and Memories of the first memories.
	FirstImport uint32
	Funcs       []*Func
	Memories    []*Memory
	// These tables are new too, and these element segments fill them.
	FirstTable, Tables, FirstElem, Elems uint32
}

// AddBranch makes such a context, as another instance. The thread must have begun a call.
func (inst *Instance) AddBranch(br Branch) (*Instance, error) {
	s, p := inst.store, inst.module.program
	b := builder{Instance: &Instance{store: s, module: inst.module, state: inst.state}, program: p}
	imports := make([]Extern, len(inst.importedFuncs))
	for i, f := range inst.importedFuncs {
		imports[i] = f
	}
	for i, f := range br.Funcs {
		imports[int(br.FirstImport)+i] = f
	}
	b.memories, b.tables = slices.Clone(inst.memories), slices.Clone(inst.tables)
	copy(b.memories, br.Memories)
	err := s.thread.Stoppably(func() error {
		b.addContext()
		b.addFuncs(imports)
		for _, step := range [...]func() error{
			b.addHeap, b.addFibers, b.addTags, b.addGlobals, b.addMemories,
			func() error { return b.renewTables(br.FirstTable, br.Tables) }, b.addTables, b.addRecording,
		} {
			if err := step(); err != nil {
				return err
			}
		}
		s.instances = append(s.instances, b.Instance)
		return b.renewElems(br.FirstElem, br.Elems)
	})
	if err != nil {
		return nil, s.thread.Fail(err)
	}
	return b.Instance, nil
}

func (b *builder) renewTables(first, count uint32) (err error) {
	for i := first; i < first+count && err == nil; i++ {
		if d := &b.program.Tables[i]; !d.Constant {
			if err = b.store.checkTableRoom(d.Min); err == nil {
				b.tables[i], err = b.newTable(d)
			}
		}
	}
	return err
}

func (b *builder) renewElems(first, count uint32) (err error) {
	b.elems = make([][]uint64, len(b.program.Elems))
	for i := first; i < first+count && err == nil; i++ {
		switch e := &b.program.Elems[i]; e.Mode {
		case wasm.Passive:
			err = b.addElem(int(i))
		case wasm.Active:
			err = b.applyElem(e)
		}
	}
	return err
}

// OnFree has release called after the store has been freed, by whichever goroutine does that. It needs the lock.
func (s *Store) OnFree(release func()) { s.onFree = append(s.onFree, release) }
