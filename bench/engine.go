package main

import (
	"runtime/debug"
	"slices"
)

// engine is a WebAssembly runtime with its default settings. It offers WASI and env.next, which
// adds one to an i32. It lives as long as its process.
type engine interface {
	// compile compiles a module, and saves the result in the engine's folder.
	compile(module []byte) error
	// open loads what compile saved, as fast as the engine can if checksum is false.
	open(modulePath string, checksum bool) (compiled, error)
}

type compiled interface {
	// instantiate gives the instance the standard streams of the process. If w is nil, the module
	// does not use WASI.
	instantiate(w *workload) (instance, error)
}

type instance interface {
	// start runs a command, which must exit with code 0.
	start() error
	// bind returns the fastest way to call an export of type i32 to i32.
	bind(name string) (func(int32) (int32, error), error)
	close() error
}

// engineKind describes an engine.
type engineKind struct {
	name string
	// create returns an engine that keeps one compiled module in dir.
	create func(dir string) (engine, error)
	// module is the Go module of a peer. Its version decides when cached code is stale.
	module string
	// needsModule says that the saved code lacks the data segments, and runs only with the .wasm.
	needsModule bool
	// codeSize finds the size of the machine code in a saved file. It is nil if that is ELF.
	codeSize func(file []byte) (uint64, error)
	// compileOnly marks a variant that runs the same code as another.
	compileOnly bool
	// emulated marks one that must be compiled on arm64.
	emulated bool
}

var engineKinds = []*engineKind{
	{name: pithName, create: newPith},
	{name: pithDebugName, create: newPithWithDebugFile, compileOnly: true},
	{name: baselineName, create: newWasmtime, module: wasmtimePath},
	{name: wazeroName, create: newWazero, module: "github.com/tetratelabs/wazero", needsModule: true, codeSize: wazeroCodeSize},
	{name: "wazy", create: newWazy, module: "github.com/samyfodil/wazy", needsModule: true, codeSize: wazeroCodeSize},
}

const pithName, pithDebugName, wazeroName = "pith", "pith-debug", "wazero"

// baselineName is the engine that ratios are taken to, if it is measured.
const baselineName = "wasmtime"

const wasmtimePath = "github.com/bytecodealliance/wasmtime-go/v48"

func (k *engineKind) String() string { return k.name }

// version returns a peer's version, or nothing if that does not identify its code.
func (k *engineKind) version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == k.module })
	if i < 0 || info.Deps[i].Replace != nil {
		return ""
	}
	return info.Deps[i].Version
}
