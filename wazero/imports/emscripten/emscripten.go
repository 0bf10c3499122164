// Package emscripten has the functions that Emscripten's standalone modules import from "env".
package emscripten

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/table"
)

const (
	moduleName   = "env"
	notifyGrowth = "emscripten_notify_memory_growth"
	throwLongjmp = "_emscripten_throw_longjmp"
	invokePrefix = "invoke_"
)

// A FunctionExporter adds the functions to a module named "env", which can then have others too.
type FunctionExporter interface {
	ExportFunctions(wazero.HostModuleBuilder)
}

// InstantiateForModule adds to a runtime the "env" that a guest needs.
func InstantiateForModule(ctx context.Context, r wazero.Runtime, guest wazero.CompiledModule) (api.Closer, error) {
	e, err := NewFunctionExporterForModule(guest)
	if err != nil {
		return nil, err
	}
	return instantiate(ctx, r, e)
}

// NewFunctionExporterForModule has the functions that a guest imports. Those that it calls others through
// need its table to be exported, as Emscripten's is.
func NewFunctionExporterForModule(guest wazero.CompiledModule) (FunctionExporter, error) {
	var e exporter
	for _, def := range guest.ImportedFunctions() {
		params, results := def.ParamTypes(), def.ResultTypes()
		switch module, name, _ := def.Import(); {
		case module != moduleName:
		case name == notifyGrowth:
			e = append(e, growthNotice)
		case name == throwLongjmp:
			e = append(e, function{name, nil, nil, func(context.Context, api.Module, []uint64) { panic(errLongjmp) }})
		case strings.HasPrefix(name, invokePrefix) && (len(params) == 0 || params[0] != api.ValueTypeI32):
			return nil, fmt.Errorf("the import %q does not start with an index into the table", name)
		case strings.HasPrefix(name, invokePrefix):
			e = append(e, function{name, params, results, invoker(params[1:], results)})
		}
	}
	return e, nil
}

// Instantiate adds an "env" that has only what every guest needs.
//
// Deprecated: Use [InstantiateForModule].
func Instantiate(ctx context.Context, r wazero.Runtime) (api.Closer, error) {
	return instantiate(ctx, r, NewFunctionExporter())
}

// MustInstantiate is like Instantiate, but panics for an error.
//
// Deprecated: Use [InstantiateForModule].
func MustInstantiate(ctx context.Context, r wazero.Runtime) {
	if _, err := Instantiate(ctx, r); err != nil {
		panic(err)
	}
}

// NewFunctionExporter has only what every guest needs. Prefer [NewFunctionExporterForModule].
func NewFunctionExporter() FunctionExporter { return exporter{growthNotice} }

func instantiate(ctx context.Context, r wazero.Runtime, e FunctionExporter) (api.Closer, error) {
	b := r.NewHostModuleBuilder(moduleName)
	e.ExportFunctions(b)
	return b.Instantiate(ctx)
}

type function struct {
	name            string
	params, results []api.ValueType
	call            api.GoModuleFunc
}

type exporter []function

func (e exporter) ExportFunctions(b wazero.HostModuleBuilder) {
	for _, f := range e {
		b.NewFunctionBuilder().WithGoModuleFunction(f.call, f.params, f.results).Export(f.name)
	}
}

// growthNotice is for hosts that keep views of the memory.
var growthNotice = function{notifyGrowth, []api.ValueType{api.ValueTypeI32}, nil, func(context.Context, api.Module, []uint64) {}}

var errLongjmp = errors.New(throwLongjmp)

// invoker returns a function that calls an element of the table, and catches a longjmp out of it.
func invoker(params, results []api.ValueType) api.GoModuleFunc {
	return func(ctx context.Context, mod api.Module, stack []uint64) {
		target := table.LookupFunction(mod, 0, uint32(stack[0]), params, results)
		saved := callExport(ctx, mod, []string{"emscripten_stack_get_current", "stackSave"})
		copy(stack, stack[1:])
		err := target.CallWithStack(ctx, stack)
		if err == nil {
			return
		}
		if !errors.Is(err, errLongjmp) {
			panic(err)
		}
		callExport(ctx, mod, []string{"_emscripten_stack_restore", "stackRestore"}, saved...)
		callExport(ctx, mod, []string{"setThrew"}, 1, 0)
		clear(stack)
	}
}

// callExport calls a function that has had several names in the versions of Emscripten.
func callExport(ctx context.Context, mod api.Module, names []string, args ...uint64) []uint64 {
	for _, name := range names {
		if f := mod.ExportedFunction(name); f != nil {
			results, err := f.Call(ctx, args...)
			if err != nil {
				panic(err)
			}
			return results
		}
	}
	panic(fmt.Errorf("%s not exported", names[0]))
}
