package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/internal/definition"
)

// Code is a wazero.CompiledModule: a guest's program, or a set of host functions.
type Code struct {
	name string
	// Either hosts is set, or program and the cache that it is from.
	hosts   map[string]*hostFunction
	program *program
	cache   *Cache
	// rewritten runs in place of program if that has listeners, and calls them through hooks.
	rewritten *program
	hooks     []*hostFunction
	closed    atomic.Bool
}

// Compile compiles a guest's module.
func (r *Runtime) Compile(ctx context.Context, module []byte) (*Code, error) {
	if err := r.checkOpen(); err != nil {
		return nil, err
	}
	workers := contextkey.Value[int](ctx, contextkey.Workers)
	p, err := r.cache.acquire(module, r.settings.Compilation, workers)
	if err != nil {
		return nil, err
	}
	c := &Code{name: p.name, program: p, cache: r.cache}
	if factory := listenerFactory(ctx); factory != nil {
		if err := c.addListeners(factory, module, workers); err != nil {
			return nil, errors.Join(err, c.Close(ctx))
		}
	}
	return c, nil
}

// Name returns the module's own name.
func (c *Code) Name() string { return c.name }

// ImportedFunctions lists them in order.
func (c *Code) ImportedFunctions() (list []api.FunctionDefinition) {
	if c.program == nil {
		return nil
	}
	all := c.program.functions()
	for _, def := range all[:len(all)-len(c.program.index.functions)] {
		list = append(list, def)
	}
	return list
}

// ExportedFunctions returns them by name.
func (c *Code) ExportedFunctions() map[string]api.FunctionDefinition {
	defs := map[string]api.FunctionDefinition{}
	for name, h := range c.hosts {
		defs[name] = h.def
	}
	if c.program != nil {
		for _, e := range c.program.index.exports {
			if e.kind == api.ExternTypeFunc {
				defs[e.name] = c.program.functions()[e.index]
			}
		}
	}
	return defs
}

func (c *Code) memory() *definition.Memory {
	if c.program == nil {
		return nil
	}
	return c.program.memory
}

// ImportedMemories lists the memory, if it is imported.
func (c *Code) ImportedMemories() []api.MemoryDefinition {
	if def := c.memory(); def != nil && def.From != nil {
		return []api.MemoryDefinition{def}
	}
	return nil
}

// ExportedMemories returns the memory under each of its names.
func (c *Code) ExportedMemories() map[string]api.MemoryDefinition {
	defs := map[string]api.MemoryDefinition{}
	if def := c.memory(); def != nil {
		for _, name := range def.As {
			defs[name] = def
		}
	}
	return defs
}

// CustomSections lists all but the name section, if the runtime keeps them.
func (c *Code) CustomSections() []api.CustomSection {
	if c.program == nil {
		return nil
	}
	return slices.Clone(c.program.sections)
}

// Close frees the code, once its instances are closed too.
func (c *Code) Close(context.Context) error {
	if c.closed.Swap(true) || c.program == nil {
		return nil
	}
	if c.rewritten != nil {
		return errors.Join(c.cache.release(c.rewritten), c.cache.release(c.program))
	}
	return c.cache.release(c.program)
}

// find returns the export of that name. Those of a host module have no index.
func (c *Code) find(name string) (export, bool) {
	if c.program == nil {
		return export{name: name, kind: api.ExternTypeFunc}, c.hosts[name] != nil
	}
	e, ok := c.program.index.byName[name]
	return e, ok
}
