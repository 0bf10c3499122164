// Package wazerotest has modules that are made of Go values, for testing host functions without a guest.
package wazerotest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/gofunc"
	"github.com/tetratelabs/wazero/internal/sealed"
	"github.com/tetratelabs/wazero/sys"
)

//revive:disable:exported The interfaces in packages api and experimental explain most methods.

// A Module is an [api.Module]. Its fields must not change once it is used.
type Module struct {
	sealed.WazeroOnlyType
	ModuleName string
	Functions  []*Function
	Globals    []*Global
	// ExportMemory may be nil. It is exported as "memory".
	ExportMemory *Memory

	claimed sync.Once
	exit    atomic.Pointer[sys.ExitError]
}

// NewModule returns one with no name and no globals.
func NewModule(memory *Memory, functions ...*Function) *Module {
	return &Module{Functions: functions, ExportMemory: memory}
}

// claim tells the parts which module they are in.
func (m *Module) claim() {
	m.claimed.Do(func() {
		for i, f := range m.Functions {
			f.module, f.index = m, uint32(i)
		}
		if m.ExportMemory != nil {
			m.ExportMemory.module = m
		}
	})
}

func (m *Module) Name() string            { return m.ModuleName }
func (m *Module) String() string          { return "module[" + m.ModuleName + "]" }
func (m *Module) NumFunction() int        { return len(m.Functions) }
func (m *Module) NumGlobal() int          { return len(m.Globals) }
func (m *Module) Global(i int) api.Global { return m.Globals[i] }

func (m *Module) Function(i int) api.Function {
	m.claim()
	return m.Functions[i]
}

func (m *Module) Memory() api.Memory {
	if m.ExportMemory == nil {
		return nil
	}
	m.claim()
	return m.ExportMemory
}

func (m *Module) ExportedMemory(name string) api.Memory {
	if name != memoryName {
		return nil
	}
	return m.Memory()
}

func (m *Module) ExportedMemoryDefinitions() map[string]api.MemoryDefinition {
	defs := map[string]api.MemoryDefinition{}
	if memory := m.Memory(); memory != nil {
		defs[memoryName] = memory.Definition()
	}
	return defs
}

func (m *Module) ExportedFunction(name string) api.Function {
	if i := slices.IndexFunc(m.Functions, func(f *Function) bool { return slices.Contains(f.ExportNames, name) }); i >= 0 {
		return m.Function(i)
	}
	return nil
}

func (m *Module) ExportedFunctionDefinitions() map[string]api.FunctionDefinition {
	defs := map[string]api.FunctionDefinition{}
	for i, f := range m.Functions {
		for _, name := range f.ExportNames {
			defs[name] = m.Function(i).Definition()
		}
	}
	return defs
}

func (m *Module) ExportedGlobal(name string) api.Global {
	if i := slices.IndexFunc(m.Globals, func(g *Global) bool { return slices.Contains(g.ExportNames, name) }); i >= 0 {
		return m.Globals[i]
	}
	return nil
}

func (m *Module) Close(ctx context.Context) error { return m.CloseWithExitCode(ctx, 0) }

func (m *Module) CloseWithExitCode(_ context.Context, exitCode uint32) error {
	m.exit.CompareAndSwap(nil, sys.NewExitError(exitCode))
	return nil
}

func (m *Module) IsClosed() bool { return m.exit.Load() != nil }

// ExitStatus returns the code that the module was first closed with, if it has been.
func (m *Module) ExitStatus() (exitCode uint32, exited bool) {
	if exit := m.exit.Load(); exit != nil {
		return exit.ExitCode(), true
	}
	return 0, false
}

// A Function is an [api.Function]. It can be called once its module has handed it out, if its first three fields are set.
type Function struct {
	sealed.WazeroOnlyType
	GoModuleFunction        api.GoModuleFunction
	ParamTypes, ResultTypes []api.ValueType

	FunctionName, DebugName              string
	ParamNames, ResultNames, ExportNames []string

	module *Module
	index  uint32
}

// NewFunction takes a func of a context.Context, an api.Module and numbers, and panics for anything else.
func NewFunction(fn any) *Function {
	wrapped, sig, err := gofunc.Wrap(fn)
	withModule, ok := wrapped.(api.GoModuleFunction)
	switch {
	case err != nil:
		panic(err)
	case !ok:
		panic(fmt.Errorf("a %T does not start with a context.Context and an api.Module", fn))
	}
	return &Function{
		GoModuleFunction: withModule,
		ParamTypes:       append([]api.ValueType{}, sig.Params...), ResultTypes: append([]api.ValueType{}, sig.Results...),
	}
}

func (f *Function) signature() definition.Signature {
	return definition.Signature{Params: f.ParamTypes, Results: f.ResultTypes}
}

func (f *Function) Definition() api.FunctionDefinition {
	def := &definition.Function{
		Export: definition.Export{Position: f.index, As: f.ExportNames}, Signature: f.signature(),
		Called: f.FunctionName, Debug: f.DebugName, ParamLabels: f.ParamNames, ResultLabels: f.ResultNames, Go: f.GoModuleFunction,
	}
	if f.module != nil {
		def.Module = f.module.ModuleName
	}
	return def
}

func (f *Function) Call(ctx context.Context, params ...uint64) ([]uint64, error) {
	stack := make([]uint64, f.signature().StackWords())
	copy(stack, params)
	if err := f.CallWithStack(ctx, stack); err != nil {
		return nil, err
	}
	return stack[:definition.Words(f.ResultTypes)], nil
}

func (f *Function) CallWithStack(ctx context.Context, stack []uint64) error {
	switch {
	case f.GoModuleFunction == nil || f.ParamTypes == nil || f.ResultTypes == nil:
		return errors.New("the function lacks an implementation or a signature")
	case f.module == nil:
		return errors.New("the function is not from a module")
	case len(stack) < f.signature().StackWords():
		return f.signature().ShortStack(stack)
	case f.module.IsClosed():
		return f.module.exit.Load()
	}
	f.GoModuleFunction.Call(ctx, f.module, stack)
	return nil
}

// A Global is an [api.Global].
type Global struct {
	sealed.WazeroOnlyType
	ValueType   api.ValueType
	Value       uint64
	ExportNames []string
}

func GlobalI32(value int32, export ...string) *Global {
	return &Global{ValueType: api.ValueTypeI32, Value: api.EncodeI32(value), ExportNames: export}
}

func GlobalI64(value int64, export ...string) *Global {
	return &Global{ValueType: api.ValueTypeI64, Value: api.EncodeI64(value), ExportNames: export}
}

func GlobalF32(value float32, export ...string) *Global {
	return &Global{ValueType: api.ValueTypeF32, Value: api.EncodeF32(value), ExportNames: export}
}

func GlobalF64(value float64, export ...string) *Global {
	return &Global{ValueType: api.ValueTypeF64, Value: api.EncodeF64(value), ExportNames: export}
}

func (g *Global) Type() api.ValueType { return g.ValueType }
func (g *Global) Get() uint64         { return g.Value }
func (g *Global) String() string      { return definition.FormatValue(g.ValueType, g.Value) }
