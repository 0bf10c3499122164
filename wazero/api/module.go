// Package api has the types that a host and its modules share.
package api

import (
	"context"
	"fmt"

	"github.com/tetratelabs/wazero/internal/sealed"
)

// A Closer can be closed, even with a context that has ended.
type Closer interface {
	Close(context.Context) error
}

// A Module is an instance. A method that looks for an export returns nil if there is none.
type Module interface {
	fmt.Stringer
	// Name is what other modules import it by, or empty.
	Name() string
	// Memory returns its memory, exported or not.
	Memory() Memory
	// ExportedFunction panics for a module of host functions.
	ExportedFunction(name string) Function
	ExportedFunctionDefinitions() map[string]FunctionDefinition
	ExportedMemory(name string) Memory
	ExportedMemoryDefinitions() map[string]MemoryDefinition
	// ExportedGlobal returns a MutableGlobal for one that can change.
	ExportedGlobal(name string) Global
	// CloseWithExitCode frees the module and its name. Calls, even one in progress, give a sys.ExitError with the code.
	CloseWithExitCode(ctx context.Context, exitCode uint32) error
	// Closer closes it with the code zero.
	Closer
	// IsClosed is also true once the guest has exited.
	IsClosed() bool

	sealed.WazeroOnly
}

// A Function is a guest's. One goroutine at a time may use each value.
type Function interface {
	Definition() FunctionDefinition
	// Call takes and returns a word for each value.
	Call(ctx context.Context, params ...uint64) ([]uint64, error)
	// CallWithStack takes the arguments from the start of stack, and puts the results there. It does not allocate.
	CallWithStack(ctx context.Context, stack []uint64) error

	sealed.WazeroOnly
}

// A GoModuleFunction is a host function that is told which module has called it. It finds its arguments
// at the start of stack, leaves its results there, and fails by panicking.
type GoModuleFunction interface {
	Call(ctx context.Context, mod Module, stack []uint64)
}

// GoModuleFunc makes a GoModuleFunction of a func.
type GoModuleFunc func(ctx context.Context, mod Module, stack []uint64)

// Call calls f.
func (f GoModuleFunc) Call(ctx context.Context, mod Module, stack []uint64) { f(ctx, mod, stack) }

// A GoFunction is a GoModuleFunction that needs no module.
type GoFunction interface {
	Call(ctx context.Context, stack []uint64)
}

// GoFunc makes a GoFunction of a func.
type GoFunc func(ctx context.Context, stack []uint64)

// Call calls f.
func (f GoFunc) Call(ctx context.Context, stack []uint64) { f(ctx, stack) }

// A Global is one that a module exports.
type Global interface {
	fmt.Stringer
	Type() ValueType
	Get() uint64
}

// A MutableGlobal can be set.
type MutableGlobal interface {
	Global
	Set(v uint64)

	sealed.WazeroOnly
}

// A Memory is a linear memory. An access that is out of bounds does nothing, and returns false.
type Memory interface {
	Definition() MemoryDefinition
	// Size is in bytes, and so is zero for a memory of 4 GiB.
	Size() uint32
	Grow(deltaPages uint32) (previousPages uint32, ok bool)

	// Read returns the memory's own bytes. Once it has grown, they may be an old copy.
	Read(offset, byteCount uint32) ([]byte, bool)
	ReadByte(offset uint32) (byte, bool)
	ReadUint16Le(offset uint32) (uint16, bool)
	ReadUint32Le(offset uint32) (uint32, bool)
	ReadUint64Le(offset uint32) (uint64, bool)
	ReadFloat32Le(offset uint32) (float32, bool)
	ReadFloat64Le(offset uint32) (float64, bool)

	Write(offset uint32, v []byte) bool
	WriteString(offset uint32, v string) bool
	WriteByte(offset uint32, v byte) bool
	WriteUint16Le(offset uint32, v uint16) bool
	WriteUint32Le(offset, v uint32) bool
	WriteUint64Le(offset uint32, v uint64) bool
	WriteFloat32Le(offset uint32, v float32) bool
	WriteFloat64Le(offset uint32, v float64) bool

	sealed.WazeroOnly
}

// An ExportDefinition describes a function or a memory of a compiled module.
type ExportDefinition interface {
	// ModuleName is the module's own name, whatever it is instantiated as.
	ModuleName() string
	// Index counts imports first.
	Index() uint32
	Import() (moduleName, name string, isImport bool)
	ExportNames() []string

	sealed.WazeroOnly
}

// A MemoryDefinition gives a memory's limits, in pages.
type MemoryDefinition interface {
	ExportDefinition
	Min() uint32
	// Max also reports whether the module has declared one.
	Max() (uint32, bool)

	sealed.WazeroOnly
}

// A FunctionDefinition gives a function's signature and names.
type FunctionDefinition interface {
	ExportDefinition
	// Name is from the name section, or empty.
	Name() string
	// DebugName is "module.name", or "module.$index" for a function with no name.
	DebugName() string
	// GoFunction returns the GoFunction or GoModuleFunction of a host function, and otherwise nil.
	GoFunction() any
	ParamTypes() []ValueType
	// ParamNames is nil unless all have names, and so is ResultNames.
	ParamNames() []string
	ResultTypes() []ValueType
	ResultNames() []string

	sealed.WazeroOnly
}

// A CustomSection is a part of a module that does not affect how it runs.
type CustomSection interface {
	Name() string
	Data() []byte

	sealed.WazeroOnly
}
