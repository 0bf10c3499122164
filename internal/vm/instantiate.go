package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// InstanceConfig is what an instance is made with, besides its module.
type InstanceConfig struct {
	// Resolve returns the definition of an import, or nil.
	Resolve func(module, name string) Extern
	// State is the host's data for the instance.
	State []any
	// OwnsStore ties the store to the instance: it is closed with it, or if there is none.
	OwnsStore bool
	// Allocator, if set, gives the memories that the module defines.
	Allocator Allocator
	// Fuel, unless it is nil, is given to the store first.
	Fuel *uint64
	// Unmetered allows code that does not count fuel in a store that has some.
	Unmetered bool
	// NewShared makes the shared memories that Resolve has no definition for.
	NewShared bool

	// twinOf, for a spawned thread, is the instance whose imports it gets. Its start function is left for later.
	twinOf *Instance
}

// Instantiate adds an instance of m to the store. It takes the lock itself.
//
// An instance whose segments or start function fail stays in the store, because its functions may
// already be in an imported table.
func (s *Store) Instantiate(ctx context.Context, m *Module, c InstanceConfig) (done *Instance, err error) {
	defer func() {
		if done == nil && c.OwnsStore {
			s.Close()
		}
	}()
	if err := s.thread.Begin(ctx); err != nil {
		return nil, err
	}
	defer s.thread.End()
	if c.twinOf != nil {
		m.hold() // The host may have closed it.
	} else if err := m.Acquire(); err != nil {
		return nil, err
	}
	defer m.Release()
	if err := m.image.CheckFile(); err != nil {
		return nil, err
	}
	if err := s.applyFuel(m, &c); err != nil {
		return nil, err
	}
	m.index()
	if err := m.register(ctx); err != nil {
		return nil, err
	}
	imports, err := s.link(m, &c)
	if err != nil {
		return nil, err
	}
	if err := s.prepareMemories(m, imports, c.Allocator); err != nil {
		return nil, err
	}
	if err := s.addModule(m); err != nil {
		return nil, err
	}
	s.ignoresFuel = s.ignoresFuel || c.ignoresFuel(m)
	b := builder{Instance: &Instance{store: s, module: m, imports: imports, state: c.State, ownsStore: c.OwnsStore}, program: m.program, allocator: c.Allocator}
	s.Poll()
	err = s.thread.Stoppably(func() error {
		if err := b.build(imports); err != nil {
			return err
		}
		return b.initialize()
	})
	if err = cmp.Or(m.image.FinishCode(), err); err != nil { // The functions of one that has failed can run too.
		return nil, s.thread.Fail(err)
	}
	if c.twinOf != nil {
		b.spawnedCounts = c.twinOf.spawnedCounts
	} else if err := b.start(); err != nil {
		return nil, err
	}
	return b.Instance, nil
}

// start runs the start function, if there is one, in a call that has begun.
func (inst *Instance) start() error {
	if p := inst.module.program; p.HasStart {
		return inst.store.Run(inst.function(p.Start))
	}
	return nil
}

// prepareMemories keeps the shared memories that a module imports. If its code is guarded, all its memories must have guards.
func (s *Store) prepareMemories(m *Module, imports []Extern, allocator Allocator) error {
	defined := len(m.program.Memories)
	for i, extern := range imports {
		memory, ok := extern.(*Memory)
		if !ok {
			continue
		}
		err := s.share(memory)
		if err == nil && !m.explicit {
			err = memory.guard(s)
		}
		if err != nil {
			return fmt.Errorf("import %q from %q: %w", m.program.Imports[i].Name, m.program.Imports[i].Module, err)
		}
		defined--
	}
	if allocator != nil && defined > 0 && !m.explicit {
		return errUnguarded
	}
	return nil
}

// addModule makes m's code ready to run, and keeps it so for the store's life.
func (s *Store) addModule(m *Module) error {
	known := slices.Contains(s.modules, m)
	if !known {
		if err := m.load(); err != nil {
			return err
		}
	}
	if !m.explicit {
		if err := exec.HandleSignals(); err != nil {
			return err
		}
		s.hasGuardedCode = true
	}
	if known {
		return nil
	}
	if err := s.thread.AddCode(m.code); err != nil {
		return err
	}
	m.hold()
	s.modules = append(s.modules, m)
	return nil
}

// A builder fills an instance and its context as the Program says.
type builder struct {
	*Instance
	program   *image.Program
	allocator Allocator
	reader    wasm.Reader
}

// build creates all that the instance holds. It changes nothing that was in the store before.
func (b *builder) build(imports []Extern) error {
	b.addContext()
	b.addFuncs(imports)
	b.addSegments()
	for _, extern := range imports {
		switch e := extern.(type) {
		case *Table:
			b.tables = append(b.tables, e)
		case *Memory:
			b.memories = append(b.memories, e)
		case *Global:
			b.globals = append(b.globals, e)
		case *Tag:
			b.tags = append(b.tags, e)
		}
	}
	for _, step := range [...]func(*builder) error{
		(*builder).checkRoom, (*builder).addHeap, (*builder).addFibers, (*builder).addTags,
		(*builder).addRecording, (*builder).addGlobals, (*builder).addMemories, (*builder).addTables, (*builder).addElems,
	} {
		if err := step(b); err != nil {
			return err
		}
	}
	b.store.instances = append(b.store.instances, b.Instance)
	return nil
}

func (b *builder) addContext() {
	const align = 16
	p := b.program
	size := uint64(max(p.ContextSize, uint32(abi.ContextHeaderSize)))
	b.contextWords = make([]uint64, (uint64(p.ContextScratch)+size)/8+align/8+1)
	b.context = (sys.AddressOf(&b.contextWords[0]) + uint64(p.ContextScratch) + align - 1) &^ (align - 1)
	*sys.At[uint64](b.slot(abi.ContextStore)) = b.store.thread.StateAddress()
	b.set(abi.ContextCode, b.module.code.Address)
	b.set(abi.ContextRuntime, sys.AddressOf(b.Instance))
	if m := b.module; m.counts != nil {
		b.set(m.countsSlot, sys.AddressOf(&m.counts[0]))
	}
	for _, t := range p.TypeSlots {
		*sys.At[abi.TypeID](b.slot(t.Slot)) = b.module.types[t.Type].ID
	}
	for _, s := range p.Services {
		b.set(s.Slot, sys.AddressOf(&services[s.Service]))
	}
}

// addHeap creates the store's heap if the code works on it.
func (b *builder) addHeap() error {
	b.set(b.program.TypesSlot, heap.TypeArea())
	usesHeap := func(s image.ServiceSlot) bool { return s.Service.Group() == abi.HeapServices }
	if b.program.HeapSlot == image.NoSlot && !slices.ContainsFunc(b.program.Services, usesHeap) {
		return nil
	}
	if err := b.store.needHeap(); err != nil {
		return err
	}
	if !b.module.explicit {
		if err := b.store.heap.Guard(); err != nil {
			return fmt.Errorf("cannot reserve address space for guarded code to use the heap: %w", err)
		}
	} else if b.program.HeapSlot != image.NoSlot {
		b.store.heapSlots = append(b.store.heapSlots, sys.At[uint64](b.slot(b.program.HeapSlot)))
	}
	b.set(b.program.HeapSlot, b.store.heap.Base())
	return nil
}

func (b *builder) slot(offset abi.ContextOffset) uint64 {
	return b.context + uint64(int64(offset))
}

// set fills a slot of the context, if the code has one.
func (b *builder) set(offset abi.ContextOffset, value uint64) {
	if offset != image.NoSlot {
		*sys.At[uint64](b.slot(offset)) = value
	}
}

func (b *builder) addFuncs(imports []Extern) {
	m := b.module
	b.funcs = make([]Func, len(b.program.Funcs))
	b.importedFuncs = make([]*Func, 0, len(imports))
	for i, extern := range imports {
		f, ok := extern.(*Func)
		if !ok {
			continue
		}
		if f.store == nil {
			own := &b.funcs[len(b.importedFuncs)]
			*own = f.copyFor(b.store)
			own.importer, own.fn.Ref.Target = b.Instance, uint64(i)
			own.fn.Ref.Type = m.types[b.program.Funcs[len(b.importedFuncs)].Type].ID
			f = own
		}
		b.importedFuncs = append(b.importedFuncs, f)
	}
	unchecked := uint32(1)
	if b.program.Has(image.FeatureFibers) {
		unchecked = 0
	}
	for i, f := range b.program.Funcs {
		if i >= len(b.importedFuncs) {
			own := &b.funcs[i]
			own.store, own.typ = b.store, &m.types[f.Type].Func
			own.fn.Ref = abi.FuncRef{
				Entry:     m.code.Address + uint64(f.Entry),
				Context:   b.context,
				Target:    m.code.Address + uint64(f.Target),
				Type:      m.types[f.Type].ID,
				Unchecked: unchecked,
			}
		}
		b.set(f.Slot, sys.AddressOf(b.function(f.Index)))
	}
}

// checkRoom refuses an instance that is past the store's limits before any of it is counted.
func (b *builder) checkRoom() error {
	var bytes, elements uint64
	var space sys.Usage
	for _, m := range b.program.Memories[len(b.memories):] {
		if err := checkLimits(m.Limits, maxPages(m.Limits)); err != nil {
			return fmt.Errorf("memory: %w", err)
		}
		bytes, space = bytes+m.Bytes(m.Min), space.Plus(b.placement(nil).usage(m.Limits))
	}
	for _, t := range b.program.Tables[len(b.tables):] {
		if err := checkLimits(t.Limits, maxTableLen); err != nil {
			return fmt.Errorf("table: %w", err)
		}
		elements += t.Min
	}
	s := b.store
	return errors.Join(limit.Check(limit.Memories, s.payer.memoryBytes.Load(), bytes, s.limits.MemoryBytes), s.checkTableRoom(elements), s.space.Check(space))
}

func (b *builder) addGlobals() error {
	for i, imported := range b.globals {
		switch g := &b.program.Globals[i]; {
		case g.Mutable:
			b.set(g.Slot, imported.cell)
		case g.Slot != image.NoSlot:
			storeValue(b.slot(g.Slot), g.Type, imported.Get())
			b.store.addCell(imported.typ.Type, b.slot(g.Slot))
		}
	}
	defined := b.program.Globals[len(b.globals):]
	globals := make([]Global, len(defined))
	b.globals = slices.Grow(b.globals, len(defined))
	for i, d := range defined {
		value, err := b.evaluate(d.Init)
		if err != nil {
			return err
		}
		g := &globals[i]
		g.store, g.typ = b.store, wasm.GlobalType{Type: d.Type.Canonical(b.module.typeIDs), Mutable: d.Mutable}
		g.cell = b.slot(d.Slot)
		if d.Slot == image.NoSlot {
			g.cell = sys.AddressOf(&g.own)
		}
		g.Set(value)
		b.store.addCell(g.typ.Type, g.cell)
		b.globals = append(b.globals, g)
	}
	return nil
}

func (b *builder) placement(t *template) placement {
	return placement{guarded: !b.module.explicit, allocator: b.allocator, template: t}
}

func (b *builder) addMemories() error {
	for i, d := range b.program.Memories {
		if i == len(b.memories) {
			m, err := b.store.addMemory(d.Limits, b.placement(b.module.templateFor(i)))
			if err != nil {
				return err
			}
			b.memories = append(b.memories, m)
		}
		b.set(d.Slot, sys.AddressOf(&b.memories[i].state))
		b.memories[i].addUser(b.Instance, &b.program.Memories[i])
	}
	return nil
}

func (b *builder) addTables() error {
	for i, d := range b.program.Tables {
		if i == len(b.tables) {
			t, err := b.newTable(&b.program.Tables[i])
			if err != nil {
				return err
			}
			b.tables = append(b.tables, t)
		}
		if !d.Constant {
			b.set(d.Slot, sys.AddressOf(&b.tables[i].state))
		}
	}
	return nil
}

// newTable returns nil for one that is built into the code.
func (b *builder) newTable(d *image.Table) (*Table, error) {
	if d.Constant {
		return nil, nil
	}
	ref, err := b.evaluate(d.Init)
	if err != nil {
		return nil, err
	}
	return b.store.addTable(wasm.TableType{Limits: d.Limits, Elem: d.Elem.Canonical(b.module.typeIDs)}, ref[0]), nil
}
