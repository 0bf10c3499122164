// Package wazero stands in for the package of that name, and runs its modules on Pith. It is not wazero, and
// has none of wazero's code. docs/guides/wazero.md in Pith's repository lists what differs.
package wazero

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
)

// A Runtime compiles and instantiates modules, which import from each other by name. Closing it closes them all.
type Runtime interface {
	// CompileModule compiles a module in the binary format, to be instantiated any number of times.
	CompileModule(ctx context.Context, binary []byte) (CompiledModule, error)
	// InstantiateModule makes an instance, and calls the start functions that config names. A guest that
	// exits in one of those is closed, which is an error unless its code is zero.
	InstantiateModule(ctx context.Context, compiled CompiledModule, config ModuleConfig) (api.Module, error)
	// InstantiateWithConfig does both.
	InstantiateWithConfig(ctx context.Context, source []byte, config ModuleConfig) (api.Module, error)
	// Instantiate does both, with the defaults.
	Instantiate(ctx context.Context, source []byte) (api.Module, error)
	// NewHostModuleBuilder starts a module of Go functions.
	NewHostModuleBuilder(moduleName string) HostModuleBuilder
	// Module returns the open module with that name, or nil.
	Module(moduleName string) api.Module
	// CloseWithExitCode closes each module with that code, and Close with zero.
	CloseWithExitCode(ctx context.Context, exitCode uint32) error
	api.Closer
}

// A CompiledModule is ready to be instantiated.
type CompiledModule interface {
	// Name is from the name section, or empty.
	Name() string
	ImportedFunctions() []api.FunctionDefinition
	ExportedFunctions() map[string]api.FunctionDefinition
	ImportedMemories() []api.MemoryDefinition
	ExportedMemories() map[string]api.MemoryDefinition
	// CustomSections is empty unless the runtime is set to keep them.
	CustomSections() []api.CustomSection
	// Close frees the code. Instances of it go on working.
	Close(context.Context) error
}

// NewRuntime returns a runtime with the defaults.
func NewRuntime(ctx context.Context) Runtime { return NewRuntimeWithConfig(ctx, NewRuntimeConfig()) }

// NewRuntimeWithConfig returns a runtime.
func NewRuntimeWithConfig(_ context.Context, rConfig RuntimeConfig) Runtime {
	return &runtime{engine.NewRuntime(engine.Settings(*rConfig.(*runtimeConfig)))}
}

type runtime struct{ *engine.Runtime }

func (r *runtime) CompileModule(ctx context.Context, binary []byte) (CompiledModule, error) {
	return compiled(r.Compile(ctx, binary))
}

// compiled keeps a nil pointer out of the interface.
func compiled(code *engine.Code, err error) (CompiledModule, error) {
	if err != nil {
		return nil, err
	}
	return code, nil
}

func (r *runtime) InstantiateModule(ctx context.Context, code CompiledModule, config ModuleConfig) (api.Module, error) {
	return r.instantiate(ctx, code, config, false)
}

func (r *runtime) InstantiateWithConfig(ctx context.Context, source []byte, config ModuleConfig) (api.Module, error) {
	code, err := r.Compile(ctx, source)
	if err != nil {
		return nil, err
	}
	return r.instantiate(ctx, code, config, true)
}

func (r *runtime) Instantiate(ctx context.Context, source []byte) (api.Module, error) {
	return r.InstantiateWithConfig(ctx, source, NewModuleConfig())
}

func (r *runtime) instantiate(ctx context.Context, code CompiledModule, config ModuleConfig, owned bool) (api.Module, error) {
	m, err := r.Runtime.Instantiate(ctx, code.(*engine.Code), (*engine.ModuleConfig)(config.(*moduleConfig)), owned)
	if m == nil {
		return nil, err
	}
	return m, err
}

func (r *runtime) NewHostModuleBuilder(moduleName string) HostModuleBuilder {
	return &hostModuleBuilder{runtime: r, name: moduleName, places: map[string]int{}}
}
