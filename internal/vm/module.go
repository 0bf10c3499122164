package vm

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// Module is what the instances of one image share. Its methods are safe on any goroutine.
type Module struct {
	// Origin is its creator's record of the build, of a type that the runtime must not know.
	Origin any

	image      *image.Image
	program    *image.Program
	code       *callstack.Code
	preloaders []preloader
	explicit   bool
	// countsSlot, unless it is image.NoSlot, gets the address of counts.
	countsSlot abi.ContextOffset
	counts     []uint64
	// users counts those that hold the module, the creator included, and has the moduleClosed bit.
	users atomic.Int64

	indexOnce sync.Once
	funcs     []int32        // by function index, the place in program.Funcs
	exports   map[string]int // by name, the place in program.Exports

	// typeSpace is registered at the first use, and released with the image. Only a profile may need it after that.
	typesMu sync.Mutex
	typeSpace
	registered, profiled atomic.Bool

	// The rest is set by the first instantiation that gets that far.
	loadMu    sync.Mutex
	codeRange sys.CodeRange
}

const moduleClosed = 1 << 62

// NewModule takes ownership of img.
func NewModule(img *image.Image) *Module {
	m := &Module{image: img, program: img.Program, code: callstack.NewCode(img), explicit: img.Program.Has(image.FeatureExplicit)}
	m.preloaders = newPreloaders(m.program)
	m.users.Store(1)
	return m
}

// Acquire keeps the image open until Release. It fails if the module has been closed.
func (m *Module) Acquire() error {
	for {
		users := m.users.Load()
		if users&moduleClosed != 0 {
			return exec.ErrClosed
		}
		if m.users.CompareAndSwap(users, users+1) {
			return nil
		}
	}
}

// hold is Acquire for a caller that knows of another user.
func (m *Module) hold() { m.users.Add(1) }

// Release undoes Acquire.
func (m *Module) Release() {
	_ = m.release() // Only unmapping can fail, and whoever closed the module has gone.
}

// Close refuses new users, and closes the image once the present ones are gone.
func (m *Module) Close() error {
	if m.users.Or(moduleClosed)&moduleClosed != 0 {
		return nil
	}
	return m.release()
}

func (m *Module) release() error {
	if m.users.Add(-1) != moduleClosed {
		return nil
	}
	m.codeRange.Remove()
	for i := range m.preloaders {
		m.preloaders[i].free()
	}
	heap.Release(m.types...)
	if !m.profiled.Load() {
		m.typeSpace = typeSpace{}
	}
	return m.image.Close()
}

// A typeSpace has the canonical forms of a module's types, by type index.
type typeSpace struct {
	types   []*heap.Type
	typeIDs []wasm.CanonicalID
}

func newTypeSpace(ctx context.Context, p *image.Program) (space typeSpace, err error) {
	space.types, space.typeIDs, err = heap.Register(ctx, p.Types)
	return space, err
}

// register fills typeSpace for a caller that has acquired the module. After a failure it tries again.
func (m *Module) register(ctx context.Context) (err error) {
	if m.registered.Load() {
		return nil
	}
	m.typesMu.Lock()
	defer m.typesMu.Unlock()
	if !m.registered.Load() {
		m.typeSpace, err = newTypeSpace(ctx, m.program)
		m.registered.Store(err == nil)
	}
	return err
}

// index builds the lookup tables, so that opening an image does not pay for them.
func (m *Module) index() {
	m.indexOnce.Do(func() {
		p := m.program
		if n := len(p.Funcs); n > 0 {
			m.funcs = make([]int32, p.Funcs[n-1].Index+1)
		}
		for i, f := range p.Funcs {
			m.funcs[f.Index] = int32(i)
		}
		m.exports = make(map[string]int, len(p.Exports))
		for i, e := range p.Exports {
			m.exports[e.Name] = i
		}
	})
}

// load maps the code and makes it known to the signal handler, if there ever is one. That must know explicit code
// too, to which guarded code may have left too little stack for a frame.
func (m *Module) load() error {
	m.loadMu.Lock()
	defer m.loadMu.Unlock()
	if m.code.Bytes != nil {
		return nil
	}
	code, err := m.image.MapCode()
	if err != nil {
		return err
	}
	m.code.Place(code)
	m.codeRange = sys.AddCode(m.code.Address, uint64(len(code)))
	return nil
}

// CountIn gives code that records a profile its table. It must come before any instance.
func (m *Module) CountIn(slot abi.ContextOffset, table []uint64) {
	m.countsSlot, m.counts = slot, table
}

// SetSymbolizer says where the module's frames are looked up from now on.
func (m *Module) SetSymbolizer(s callstack.Symbolizer) { m.code.SetSymbolizer(s) }

// Symbolizer returns what SetSymbolizer was last given.
func (m *Module) Symbolizer() callstack.Symbolizer { return m.code.Symbolizer() }

// Import is an import with its type.
type Import struct {
	Module, Name string
	Type         ExternType
}

// Export is an export with its type.
type Export struct {
	Name string
	Type ExternType
}

// Imports lists the imports in order.
func (m *Module) Imports() (list []Import) {
	m.withTypes(func(space *typeSpace) {
		for _, im := range m.program.Imports {
			list = append(list, Import{im.Module, im.Name, m.externType(space, im.Kind, im.Index)})
		}
	})
	return list
}

// Exports lists the exports in order.
func (m *Module) Exports() (list []Export) {
	m.withTypes(func(space *typeSpace) {
		for _, ex := range m.program.Exports {
			list = append(list, Export{ex.Name, m.externType(space, ex.Kind, ex.Index)})
		}
	})
	return list
}

// withTypes calls use with the module's types, even if it is closed. If they cannot be registered it
// does not, and Instantiate says why.
func (m *Module) withTypes(use func(*typeSpace)) {
	m.index()
	if m.Acquire() == nil {
		defer m.Release()
		if m.register(context.Background()) == nil {
			use(&m.typeSpace)
		}
	} else if space, err := newTypeSpace(context.Background(), m.program); err == nil {
		defer heap.Release(space.types...)
		use(&space)
	}
}

// externType returns the type that the module declares for an entry of an index space.
func (m *Module) externType(space *typeSpace, kind wasm.ExternKind, index uint32) ExternType {
	p, t := m.program, ExternType{Kind: kind}
	switch kind {
	case wasm.ExternFunc:
		typ := space.types[p.Funcs[m.funcs[index]].Type]
		t.Func, t.id = &typ.Func, typ.ID
	case wasm.ExternTag:
		typ := space.types[p.Tags[index].Type]
		t.Func, t.id = &typ.Func, typ.ID
	case wasm.ExternTable:
		t.Limits, t.Value = p.Tables[index].Limits, p.Tables[index].Elem.Canonical(space.typeIDs)
	case wasm.ExternMemory:
		t.Limits = p.Memories[index].Limits
	case wasm.ExternGlobal:
		t.Value, t.Mutable = p.Globals[index].Type.Canonical(space.typeIDs), p.Globals[index].Mutable
	}
	return t
}
