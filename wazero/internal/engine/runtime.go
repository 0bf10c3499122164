// Package engine carries out wazero's interface with Pith's.
//
// Each module has a store of its own, so that modules run in parallel and closing one frees it. It calls
// another module's functions through the host. Only one that imports state, such as a table, joins the
// [group] of the module that has it.
//
// wazero lets any goroutine call a module at any time. So host functions yield their store, and a
// call that finds it busy waits.
//
// wazero also leaves an unclosed runtime to the collector. So nothing that a store holds points to a
// module or to a host's function, but weakly, and a cleanup closes the store of a group that is unreachable.
package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero/api"
)

// MaxPages is the most that a memory can have.
const MaxPages = 1 << 16

// Settings are a runtime's.
type Settings struct {
	Compilation
	CapacityFromMax    bool
	CloseOnContextDone bool
	// Cache is nil unless it is shared with other runtimes.
	Cache *Cache
}

// Compilation is the settings that affect a compiled module.
type Compilation struct {
	Features       api.CoreFeatures
	LimitPages     uint32
	NoDebugInfo    bool
	CustomSections bool
	GuardPages     bool
}

// A Runtime holds modules, by their names if they have any.
type Runtime struct {
	settings Settings
	cache    *Cache

	mu sync.Mutex
	// closed is the error for using it once it has been.
	closed error
	named  map[string]*Module
	// open gives the order in which the modules came.
	open  map[*Module]uint64
	count uint64
}

// NewRuntime returns an empty one.
func NewRuntime(settings Settings) *Runtime {
	r := &Runtime{settings: settings, cache: settings.Cache, named: map[string]*Module{}, open: map[*Module]uint64{}}
	if r.cache == nil {
		r.cache = NewCache("")
	}
	return r
}

func (r *Runtime) checkOpen() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

// Module returns the one with that name, or nil.
func (r *Runtime) Module(name string) api.Module {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.named[name]; m != nil {
		return m
	}
	return nil
}

func (r *Runtime) add(m *Module) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed != nil:
		return r.closed
	case r.named[m.name] != nil:
		return fmt.Errorf("module[%s] has already been instantiated", m.name)
	case m.IsClosed(): // by its start function
		return nil
	case m.name != "":
		r.named[m.name] = m
	}
	r.count++
	r.open[m] = r.count
	return nil
}

func (r *Runtime) remove(m *Module) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, m)
	if r.named[m.name] == m {
		delete(r.named, m.name)
	}
}

// Close is CloseWithExitCode with zero.
func (r *Runtime) Close(ctx context.Context) error { return r.CloseWithExitCode(ctx, 0) }

// CloseWithExitCode closes the modules, the newest first, and the compiled code unless its cache is shared.
func (r *Runtime) CloseWithExitCode(ctx context.Context, exitCode uint32) error {
	r.mu.Lock()
	if r.closed != nil {
		r.mu.Unlock()
		return nil
	}
	r.closed = fmt.Errorf("runtime closed with exit_code(%d)", exitCode)
	modules := slices.SortedFunc(maps.Keys(r.open), func(a, b *Module) int { return int(r.open[b] - r.open[a]) })
	r.mu.Unlock()

	var errs []error
	for _, m := range modules {
		errs = append(errs, m.CloseWithExitCode(ctx, exitCode))
	}
	if r.settings.Cache == nil {
		errs = append(errs, r.cache.Close(ctx))
	}
	return errors.Join(errs...)
}
