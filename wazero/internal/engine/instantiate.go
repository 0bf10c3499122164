package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"weak"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"

	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/sys"
)

var errNotCompiled = errors.New("source module must be compiled before instantiation")

// Instantiate makes a module of code, and calls its start functions. If one of those fails, it returns the module too,
// which is closed. If owned is set, closing the module closes the code.
func (r *Runtime) Instantiate(ctx context.Context, code *Code, config *ModuleConfig, owned bool) (*Module, error) {
	m := &Module{runtime: r, code: code, name: code.name, ownsCode: owned}
	if config.HasName {
		m.name = config.Name
	}
	if r.settings.CloseOnContextDone {
		m.life, m.endLife = context.WithCancel(context.Background())
	}
	if !r.settings.GuardPages {
		m.allocator = contextkey.Value[experimental.MemoryAllocator](ctx, contextkey.MemoryAllocator)
	}
	err := m.prepare(ctx, config)
	if err == nil {
		err = r.add(m)
	}
	if err != nil {
		_ = m.Close(ctx) // The first error says more.
		return nil, err
	}
	if notifier := contextkey.Value[experimental.CloseNotifier](ctx, contextkey.CloseNotifier); notifier != nil {
		m.notifier.Store(&notifier)
	}
	if code.program == nil {
		return m, nil
	}
	return m, m.start(ctx, config.StartFunctions)
}

func (m *Module) prepare(ctx context.Context, config *ModuleConfig) (err error) {
	if err := m.runtime.checkOpen(); err != nil {
		return err
	}
	switch {
	case m.code.closed.Load():
		return errNotCompiled
	case m.code.program == nil:
		return nil
	}
	if m.System, err = newSystem(ctx, config); err != nil {
		return err
	}
	if m.sources, err = m.resolveImports(ctx); err != nil {
		return err
	}
	home, err := m.chooseGroup(ctx)
	if err != nil {
		return err
	}
	m.settled.Store(!m.canMove())
	return m.build(ctx, home)
}

// build makes the instance in a group, of which the module takes over a hold.
func (m *Module) build(ctx context.Context, home *group) error {
	m.group, m.inst, m.memory = home, nil, nil
	imports, needs, err := m.link()
	home.add(m, needs)
	if err != nil {
		return err
	}
	options := []pith.InstanceOption{pith.WithStore(home.store), pith.WithState(weak.Make(m)), wasi.WithSystem(m.System.wasi)}
	if def := m.code.program.memory; def != nil && def.From == nil {
		m.memory = &memory{module: m, def: def}
		if !m.runtime.settings.GuardPages {
			m.memory.buffer = newBuffer(def, m.allocator, m.runtime.settings.CapacityFromMax)
			options = append(options, pith.WithMemoryAllocator(m.memory.buffer.open))
		}
	}
	err = m.whenIdle(func() error { return m.makeInstance(ctx, imports, options) })
	trap, trapped := errors.AsType[*pith.Trap](err)
	switch {
	case err == nil && m.code.rewritten != nil:
		return m.startListening(ctx)
	case err == nil:
		return nil
	case !trapped && errors.Is(err, pith.ErrClosed): // The code's cache has been closed.
		return errNotCompiled
	case trapped && len(trap.ShortTrace().Frames) > 0:
		return m.startFailure(m.explain(ctx, err))
	}
	return m.explain(ctx, err)
}

func (m *Module) makeInstance(ctx context.Context, imports *pith.Imports, options []pith.InstanceOption) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = escaped(value)
		}
	}()
	p := cmp.Or(m.code.rewritten, m.code.program)
	if !p.index.hasStart { // A context ends only calls.
		ctx = context.Background()
	}
	inst, err := p.image.Instantiate(m.guestContext(ctx, new(detached)), imports, options...)
	if err == nil {
		m.attach(inst)
	}
	return err
}

// startFailure returns the error for how the function of the start section has ended.
func (m *Module) startFailure(err error) error {
	if _, exited := err.(*sys.ExitError); exited || err == nil { //nolint:errorlint // Hosts test for it in this way too.
		return err
	}
	return fmt.Errorf("start function[%d] failed: %w", m.code.program.index.start, err)
}

func (m *Module) attach(inst *pith.Instance) {
	if m.inst == inst {
		return
	}
	m.inst = inst
	if m.memory != nil && m.memory.module == m {
		m.memory.native = inst.Memory()
	}
}

func (m *Module) start(ctx context.Context, names []string) error {
	for _, name := range names {
		f := m.ExportedFunction(name)
		if f == nil {
			continue
		}
		_, err := f.Call(ctx)
		if err == nil {
			continue
		}
		_ = m.Close(ctx) // The first error says more.

		exit, exited := err.(*sys.ExitError) //nolint:errorlint // Hosts test for it in this way too.
		switch {
		case !exited:
			return fmt.Errorf("module[%s] function[%s] failed: %w", m.name, name, err)
		case exit.ExitCode() == 0:
			return nil
		}
		return exit
	}
	return nil
}
