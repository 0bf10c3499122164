// Package assemblyscript has the functions that AssemblyScript's modules import from "env": abort, trace and seed.
package assemblyscript

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
	"github.com/tetratelabs/wazero/sys"
)

// Instantiate adds "env" to a runtime, with the defaults.
func Instantiate(ctx context.Context, r wazero.Runtime) (api.Closer, error) {
	b := r.NewHostModuleBuilder("env")
	NewFunctionExporter().ExportFunctions(b)
	return b.Instantiate(ctx)
}

// MustInstantiate is like Instantiate, but panics for an error.
func MustInstantiate(ctx context.Context, r wazero.Runtime) {
	if _, err := Instantiate(ctx, r); err != nil {
		panic(err)
	}
}

// A FunctionExporter adds the functions to a module named "env". It never changes: the other methods return copies.
type FunctionExporter interface {
	WithAbortMessageDisabled() FunctionExporter
	WithTraceToStdout() FunctionExporter
	WithTraceToStderr() FunctionExporter
	ExportFunctions(wazero.HostModuleBuilder)
}

// NewFunctionExporter returns one whose abort writes to the guest's standard error, and whose trace writes nowhere.
func NewFunctionExporter() FunctionExporter { return exporter{} }

type exporter struct {
	quietAbort bool
	traceTo    func(*engine.System) io.Writer
}

func (e exporter) WithAbortMessageDisabled() FunctionExporter {
	e.quietAbort = true
	return e
}

func (e exporter) WithTraceToStdout() FunctionExporter {
	e.traceTo = func(s *engine.System) io.Writer { return s.Stdout }
	return e
}

func (e exporter) WithTraceToStderr() FunctionExporter {
	e.traceTo = func(s *engine.System) io.Writer { return s.Stderr }
	return e
}

func (e exporter) ExportFunctions(b wazero.HostModuleBuilder) {
	const i32, f64 = api.ValueTypeI32, api.ValueTypeF64
	add := func(name string, f api.GoModuleFunc, params, results []api.ValueType) {
		b.NewFunctionBuilder().WithGoModuleFunction(f, params, results).WithName("~lib/builtins/" + name).Export(name)
	}
	add("abort", e.abort, []api.ValueType{i32, i32, i32, i32}, nil)
	add("trace", e.trace, []api.ValueType{i32, i32, f64, f64, f64, f64, f64}, nil)
	add("seed", seed, nil, []api.ValueType{f64})
}

// abort takes a message, a file, a line and a column.
func (e exporter) abort(ctx context.Context, mod api.Module, stack []uint64) {
	const exitCode = 255
	message, hasMessage := readString(mod, stack[0])
	file, hasFile := readString(mod, stack[1])
	if hasMessage && hasFile && !e.quietAbort {
		fmt.Fprintf(engine.ModuleOf(mod).System.Stderr, "%s at %s:%d:%d\n", message, file, uint32(stack[2]), uint32(stack[3]))
	}
	_ = mod.CloseWithExitCode(ctx, exitCode) // The exit says more.
	panic(sys.NewExitError(exitCode))
}

// trace takes a message, and how many of the five numbers after that to show.
func (e exporter) trace(_ context.Context, mod api.Module, stack []uint64) {
	if e.traceTo == nil {
		return
	}
	message, ok := readString(mod, stack[0])
	if !ok {
		return
	}
	var numbers []string
	for _, word := range stack[2:][:min(uint32(stack[1]), 5)] {
		numbers = append(numbers, fmt.Sprint(api.DecodeF64(word)))
	}
	if numbers != nil {
		message += " " + strings.Join(numbers, ",")
	}
	fmt.Fprintln(e.traceTo(engine.ModuleOf(mod).System), "trace:", message)
}

func seed(_ context.Context, mod api.Module, stack []uint64) {
	var bits [8]byte
	if _, err := io.ReadFull(engine.ModuleOf(mod).System.Random, bits[:]); err != nil {
		panic(fmt.Errorf("error reading random seed: %w", err))
	}
	stack[0] = binary.LittleEndian.Uint64(bits[:])
}

// readString reads UTF-16, whose size in bytes comes just before it.
func readString(mod api.Module, pointer uint64) (string, bool) {
	memory := mod.Memory()
	if memory == nil {
		return "", false
	}
	size, hasSize := memory.ReadUint32Le(uint32(pointer) - 4)
	data, hasData := memory.Read(uint32(pointer), size)
	if !hasSize || !hasData || size%2 != 0 {
		return "", false
	}
	units := make([]uint16, size/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units)), true
}
