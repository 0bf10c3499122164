// Package experimental has settings that travel in a context.
package experimental

import (
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/contextkey"
)

// Extensions that came after WebAssembly 2.0, for RuntimeConfig.WithCoreFeatures.
const (
	CoreFeaturesThreads = api.CoreFeatureSIMD << (iota + 1)
	CoreFeaturesTailCall
	CoreFeaturesExtendedConst
	CoreFeaturesExceptionHandling
	CoreFeaturesTypedFunctionReferences
)

// A MemoryAllocator supplies the memories of modules.
type MemoryAllocator interface {
	// Allocate is told how many bytes to expect at first, and the most that there can be.
	Allocate(cap, max uint64) LinearMemory //nolint:revive // The names are wazero's.
}

// MemoryAllocatorFunc makes a MemoryAllocator of a func.
type MemoryAllocatorFunc func(cap, max uint64) LinearMemory //nolint:revive // The names are wazero's.

// Allocate calls f.
func (f MemoryAllocatorFunc) Allocate(capacity, most uint64) LinearMemory { return f(capacity, most) }

// A LinearMemory holds the bytes of one memory.
type LinearMemory interface {
	// Reallocate returns the old bytes followed by zeros, or nil if it cannot. Those of a shared memory must not move.
	Reallocate(size uint64) []byte
	Free()
}

// WithMemoryAllocator is for the context in which a module is instantiated.
func WithMemoryAllocator(ctx context.Context, allocator MemoryAllocator) context.Context {
	return with(ctx, contextkey.MemoryAllocator, allocator)
}

// A CloseNotifier is told, once, that a module is about to be freed.
type CloseNotifier interface {
	CloseNotify(ctx context.Context, exitCode uint32)
}

// CloseNotifyFunc makes a CloseNotifier of a func.
type CloseNotifyFunc func(ctx context.Context, exitCode uint32)

// CloseNotify calls f.
func (f CloseNotifyFunc) CloseNotify(ctx context.Context, exitCode uint32) { f(ctx, exitCode) }

// WithCloseNotifier is for the context in which a module is instantiated.
func WithCloseNotifier(ctx context.Context, notifier CloseNotifier) context.Context {
	return with(ctx, contextkey.CloseNotifier, notifier)
}

// An ImportResolver is asked for each imported module before the runtime is. It returns nil if it has none.
type ImportResolver func(name string) api.Module

// WithImportResolver is for the context in which a module is instantiated.
func WithImportResolver(ctx context.Context, resolver ImportResolver) context.Context {
	return with(ctx, contextkey.ImportResolver, resolver)
}

// WithCompilationWorkers limits how many functions are compiled at once. Without it, Pith uses every core.
func WithCompilationWorkers(ctx context.Context, workers int) context.Context {
	return with(ctx, contextkey.Workers, max(workers, 1))
}

// GetCompilationWorkers returns that limit, or 1.
func GetCompilationWorkers(ctx context.Context) int {
	return max(contextkey.Value[int](ctx, contextkey.Workers), 1)
}

func with(ctx context.Context, key contextkey.Key, value any) context.Context {
	if value == nil {
		return ctx
	}
	return context.WithValue(ctx, key, value)
}

// A Snapshotter marks the place that a guest has reached, in a host function.
type Snapshotter interface {
	Snapshot() Snapshot
}

// A Snapshot is such a mark.
type Snapshot interface {
	// Restore would go back there. Pith cannot, so it fails the call with an error that matches [errors.ErrUnsupported].
	Restore(ret []uint64)
}

// WithSnapshotter does nothing, since [GetSnapshotter] needs nothing.
func WithSnapshotter(ctx context.Context) context.Context { return ctx }

// GetSnapshotter returns one whose snapshots cannot be restored.
func GetSnapshotter(context.Context) Snapshotter { return unrestorable{} }

type unrestorable struct{}

func (u unrestorable) Snapshot() Snapshot { return u }

func (unrestorable) Restore([]uint64) {
	panic(fmt.Errorf("%w: Pith cannot restore a snapshot of a guest's stack", errors.ErrUnsupported))
}
