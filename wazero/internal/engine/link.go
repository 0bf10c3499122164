package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/internal/definition"
)

// A source is where an import comes from.
type source struct {
	pith.Import
	module *Module
	export export
	// host is set for a host function, even if a guest passes it on, and for what calls a function of another group.
	host *hostFunction
}

const externTypeTag = 4

func kindOf(t pith.ExternType) api.ExternType {
	switch t.(type) {
	case pith.FuncType:
		return api.ExternTypeFunc
	case pith.TableType:
		return api.ExternTypeTable
	case pith.MemoryType:
		return api.ExternTypeMemory
	case pith.GlobalType:
		return api.ExternTypeGlobal
	}
	return externTypeTag
}

func kindName(kind api.ExternType) string {
	if kind == externTypeTag {
		return "tag"
	}
	return api.ExternTypeName(kind)
}

func (m *Module) resolveImports(ctx context.Context) ([]source, error) {
	resolver := contextkey.Value[experimental.ImportResolver](ctx, contextkey.ImportResolver)
	sources, modules := make([]source, len(m.code.program.imports)), map[string]api.Module{}
	for i, im := range m.code.program.imports {
		if modules[im.Module] == nil && resolver != nil {
			modules[im.Module] = resolver(im.Module)
		}
		if modules[im.Module] == nil {
			modules[im.Module] = m.runtime.Module(im.Module)
		}
		from, ok := modules[im.Module].(*Module)
		if !ok {
			return nil, fmt.Errorf("module[%s] not instantiated", im.Module)
		}
		sources[i] = source{Import: im, module: from}
		if err := sources[i].find(); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (s *source) find() error {
	var found bool
	s.export, found = s.module.code.find(s.Name)
	switch want := kindOf(s.Type); {
	case !found:
		return fmt.Errorf("%q is not exported in module %q", s.Name, s.Module)
	case s.export.kind != want:
		return fmt.Errorf("export %q in module %q is a %s, not a %s", s.Name, s.Module, kindName(s.export.kind), kindName(want))
	case want != api.ExternTypeFunc:
		return nil
	}
	var have definition.Signature
	if s.host = s.module.code.hosts[s.Name]; s.host != nil {
		have = s.host.def.Signature
	} else {
		have, s.host = s.module.code.program.functions()[s.export.index].Signature, s.module.importedHost(s.export.index)
	}
	if want := signatureOf(s.Type.(pith.FuncType)); !bytes.Equal(have.Params, want.Params) || !bytes.Equal(have.Results, want.Results) {
		return fmt.Errorf("import func[%s.%s]: signature mismatch: %s != %s", s.Module, s.Name, want.Text(), have.Text())
	}
	return nil
}

// importedHost returns the host function behind one of the module's functions, or nil.
func (m *Module) importedHost(index uint32) *hostFunction {
	for _, s := range m.sources {
		if s.export.kind != api.ExternTypeFunc {
			continue
		}
		if index == 0 && s.host != nil && s.host.def.From == nil {
			return s.host
		}
		index-- // and past zero it wraps, to more than there can be
	}
	return nil
}

// staysInStore reports whether only an instance in the same store can import it.
func (s *source) staysInStore() bool {
	switch t := s.Type.(type) {
	case pith.FuncType:
		isTied := func(v pith.ValueType) bool { return isReference(valueTypeOf(v)) && v != pith.TypeExternRef }
		return s.host == nil && (slices.ContainsFunc(t.Params, isTied) || slices.ContainsFunc(t.Results, isTied))
	case pith.MemoryType:
		return !t.Shared
	case pith.GlobalType:
		return t.Mutable || isReference(valueTypeOf(t.Value))
	}
	return true
}

// chooseGroup returns one that has all the state which the module imports, with a hold on it.
func (m *Module) chooseGroup(ctx context.Context) (*group, error) {
	var owners []*Module
	for _, s := range m.sources {
		if s.staysInStore() && !slices.Contains(owners, s.module) {
			owners = append(owners, s.module)
		}
	}
	if owners == nil {
		return newGroup(&m.runtime.settings), nil
	}
	anchor := owners[max(0, slices.IndexFunc(owners, func(o *Module) bool { return o.settled.Load() }))]
	anchor.settle()
	for _, o := range owners {
		if err := o.moveTo(ctx, anchor); err != nil {
			return nil, err
		}
	}
	if !anchor.group.hold() {
		return nil, fmt.Errorf("module[%s] not instantiated", anchor.name)
	}
	return anchor.group, nil
}

// canMove reports whether making the module again would give the same, if nothing has used it.
func (m *Module) canMove() bool {
	fromGuest := func(s source) bool { return s.module.code.program != nil }
	return !m.code.program.index.hasStart && !slices.ContainsFunc(m.sources, fromGuest)
}

// settle keeps the module in its group from now on. All use of its instance comes after that.
func (m *Module) settle() {
	if !m.settled.Load() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.settled.Store(true)
	}
}

// moveTo settles the module in another's group. No instance can change its store, so that takes a new one.
func (m *Module) moveTo(ctx context.Context, other *Module) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.settled.Store(true)
	switch {
	case m.group == other.group:
		return nil
	case m.settled.Load() || m.code.closed.Load():
		return fmt.Errorf("%w: Pith cannot link a module to the memories, tables or mutable globals of both %q and %q, "+
			"because each has already been used on its own", errors.ErrUnsupported, other.name, m.name)
	case !other.group.hold():
		return fmt.Errorf("module[%s] not instantiated", other.name)
	}
	home, inst, memory := m.group, m.inst, m.memory
	if err := m.build(ctx, other.group); err != nil {
		m.group, m.inst, m.memory = home, inst, memory
		other.group.release()
		return err
	}
	home.release()
	return nil
}

// link returns the definitions of the module's imports, and a hold on each other group whose functions those call.
func (m *Module) link() (imports *pith.Imports, needs []*group, err error) {
	imports = new(pith.Imports)
	for i := range m.sources {
		s := &m.sources[i]
		def, err := m.define(s)
		if err != nil {
			return nil, needs, err
		}
		imports.Define(s.Module, s.Name, def)
		if s.host == nil || s.host.def.From == nil || slices.Contains(needs, s.module.group) {
			continue
		}
		if !s.module.group.hold() {
			return nil, needs, fmt.Errorf("module[%s] not instantiated", s.Module)
		}
		needs = append(needs, s.module.group)
	}
	return imports, needs, nil
}

func (m *Module) define(s *source) (pith.Extern, error) {
	if s.host != nil {
		return s.host.imported(), nil
	}
	switch exported := s.module.instance().Export(s.Name).(type) {
	case *pith.Memory:
		m.memory = s.module.memory
		return exported, nil
	case *pith.Func:
		if s.module.group != m.group {
			s.host = bridge(s)
			return s.host.imported(), nil
		}
		return exported, nil
	case *pith.Global:
		if s.module.group != m.group && !exported.Type().Mutable {
			return m.copyGlobal(s.module, exported)
		}
		return exported, nil
	default:
		return exported, nil
	}
}

// bridge returns a host function that calls a function of another group, even once its module is closed.
func bridge(s *source) *hostFunction {
	target := *s.module.ExportedFunction(s.Name).(*function)
	return newHostFunction(&definition.Function{
		Export: definition.Export{From: &definition.Import{Module: s.Module, Name: s.Name}}, Signature: target.sig,
		Go: api.GoFunc(func(ctx context.Context, stack []uint64) {
			f := target
			if err := f.run(ctx, stack); err != nil {
				panic(err)
			}
		}),
	})
}

func (m *Module) copyGlobal(from *Module, g *pith.Global) (copied *pith.Global, err error) {
	value, err := from.valueOf(g)
	if err != nil {
		return nil, err
	}
	err = m.whenIdle(func() (err error) {
		copied, err = m.group.store.NewGlobal(g.Type(), value)
		return err
	})
	return copied, err
}
