package wazero

import (
	"cmp"
	"context"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
	"github.com/tetratelabs/wazero/internal/gofunc"
)

// A HostModuleBuilder collects Go functions for guests to import. Mistakes are told when it is compiled.
type HostModuleBuilder interface {
	NewFunctionBuilder() HostFunctionBuilder
	Compile(context.Context) (CompiledModule, error)
	// Instantiate compiles the module, and instantiates it under its own name.
	Instantiate(context.Context) (api.Module, error)
}

// A HostFunctionBuilder defines one function. A function fails by panicking, which the call that entered
// the guest returns as an error.
type HostFunctionBuilder interface {
	// WithFunc takes a func of int32, uint32, int64, uint64, float32, float64 and, for an externref, uintptr.
	// Those may follow a context.Context, or that and an api.Module. It is called by reflection.
	WithFunc(any) HostFunctionBuilder
	// WithGoFunction and WithGoModuleFunction take a function over words, which is faster.
	WithGoFunction(fn api.GoFunction, params, results []api.ValueType) HostFunctionBuilder
	WithGoModuleFunction(fn api.GoModuleFunction, params, results []api.ValueType) HostFunctionBuilder
	// WithName is for its definition. The default is what it is exported as.
	WithName(name string) HostFunctionBuilder
	// WithParameterNames and WithResultNames must name them all.
	WithParameterNames(names ...string) HostFunctionBuilder
	WithResultNames(names ...string) HostFunctionBuilder
	// Export adds the function to the module, in place of any other with that name.
	Export(name string) HostModuleBuilder
}

type hostModuleBuilder struct {
	runtime *runtime
	name    string
	exports []engine.HostExport
	// places is by the name of an export.
	places map[string]int
}

func (b *hostModuleBuilder) NewFunctionBuilder() HostFunctionBuilder {
	return &hostFunctionBuilder{module: b}
}

func (b *hostModuleBuilder) Compile(ctx context.Context) (CompiledModule, error) {
	return compiled(b.runtime.CompileHost(ctx, b.name, b.exports))
}

func (b *hostModuleBuilder) Instantiate(ctx context.Context) (api.Module, error) {
	code, err := b.Compile(ctx)
	if err != nil {
		return nil, err
	}
	return b.runtime.InstantiateModule(ctx, code, NewModuleConfig())
}

type hostFunctionBuilder struct {
	module *hostModuleBuilder
	export engine.HostExport
}

func (b *hostFunctionBuilder) WithFunc(f any) HostFunctionBuilder {
	b.export.Go, b.export.Signature, b.export.Err = gofunc.Wrap(f)
	return b
}

func (b *hostFunctionBuilder) WithGoFunction(fn api.GoFunction, params, results []api.ValueType) HostFunctionBuilder {
	return b.withWords(fn, params, results)
}

func (b *hostFunctionBuilder) WithGoModuleFunction(fn api.GoModuleFunction, params, results []api.ValueType) HostFunctionBuilder {
	return b.withWords(fn, params, results)
}

func (b *hostFunctionBuilder) withWords(fn any, params, results []api.ValueType) HostFunctionBuilder {
	b.export.Go, b.export.Params, b.export.Results, b.export.Err = fn, slices.Clone(params), slices.Clone(results), nil
	return b
}

func (b *hostFunctionBuilder) WithName(name string) HostFunctionBuilder {
	b.export.Called = name
	return b
}

func (b *hostFunctionBuilder) WithParameterNames(names ...string) HostFunctionBuilder {
	b.export.ParamLabels = append([]string(nil), names...)
	return b
}

func (b *hostFunctionBuilder) WithResultNames(names ...string) HostFunctionBuilder {
	b.export.ResultLabels = append([]string(nil), names...)
	return b
}

func (b *hostFunctionBuilder) Export(name string) HostModuleBuilder {
	m, e := b.module, b.export
	e.As, e.Called = []string{name}, cmp.Or(e.Called, name)
	if i, ok := m.places[name]; ok {
		m.exports[i] = e
	} else {
		m.places[name], m.exports = len(m.exports), append(m.exports, e)
	}
	return m
}
