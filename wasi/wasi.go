// Package wasi gives guests WASI preview 1: arguments, files, clocks, randomness and sockets.
//
// [Run] runs a command from start to end:
//
//	err := wasi.Run(ctx, img, wasi.Config{
//		Args:   []string{"app", "/data/in.txt"},
//		Stdout: os.Stdout,
//		Mounts: []wasi.Mount{{Path: "/data", Dir: "testdata", ReadOnly: true}},
//	})
//
// For a reactor, or a module with other imports too, make a [System] with [New] and instantiate
// through it.
//
// A guest reaches only what its [Config] names. When a call's context ends, so does a guest that is
// waiting to read, write, accept or wake up.
package wasi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// An ExitError says that the guest called proc_exit. The error of the call that was in progress
// wraps it, and is a [*pith.Trap] that holds the guest's stack.
type ExitError struct {
	Code uint32
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// ExitCode returns Code, as the method of an [os/exec.ExitError] does.
func (e *ExitError) ExitCode() int { return int(e.Code) }

// Run instantiates a command, which may import nothing but WASI, and runs it as [Start] does.
func Run(ctx context.Context, img *pith.Image, config Config, options ...pith.InstanceOption) (err error) {
	system, err := New(config)
	if err != nil {
		return err
	}
	defer func() { err = firstError(err, system.Close()) }()
	inst, err := system.Instantiate(ctx, img, nil, options...)
	if err != nil {
		return ignoreSuccess(err)
	}
	defer func() { err = firstError(err, inst.Close()) }()
	return Start(ctx, inst)
}

// Start runs a command, by calling its _start function. The result is nil if that returns or exits
// with code 0, and wraps an [*ExitError] if it exits with another. Any threads that it has spawned end with it.
func Start(ctx context.Context, inst *pith.Instance) error {
	start := inst.Func("_start")
	if start == nil {
		return errors.New("the module is not a WASI command: it exports no function _start")
	}
	_, err := start.Call(ctx)
	if !errors.Is(err, pith.ErrBusy) {
		(*vm.Store)(inst.Store()).EndThreads()
	}
	return ignoreSuccess(err)
}

func ignoreSuccess(err error) error {
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == 0 {
		return nil
	}
	return err
}

func firstError(a, b error) error {
	if a != nil {
		return a
	}
	return b
}

// A System is one guest's view of the host, with its open descriptors. The instances of one store
// may share it.
type System struct {
	// inUse is held during a WASI function, and guards all that changes. Once the guest has
	// spawned a thread, a function waits for it, and lets go of it while it waits for anything else.
	inUse   sync.Mutex
	threads threads

	args, env stringList
	table     table
	clock     host.Clock
	random    io.Reader
	guest     *host.Guest

	// used is set once a guest has called, and askedForMounts once one has looked for its directories.
	used, askedForMounts bool
	// clockAhead keeps the monotonic clock from going back for a guest that starts from a snapshot.
	clockAhead timestamp

	own scratch
}

// scratch is what a call needs to itself. It is kept for the next only to save allocating it.
type scratch struct {
	params        [maxParams]uint64
	buffers       host.Buffers
	subscriptions []subscription
}

// attachment ties a System to one instance.
type attachment struct {
	system *System
	// memory is found at the first call, which may come before Instantiate has returned.
	memory *pith.Memory
	begun  bool
}

// WithSystem attaches s to an instance, and calls nothing in it. It is for a host that calls
// _initialize itself, or has no need to. [Define] must have added WASI to the instance's imports.
func WithSystem(s *System) pith.InstanceOption {
	return anew(func() pith.InstanceOption { return pith.WithState(&attachment{system: s}) })
}

// anew makes an option again for each instance that it is given to.
func anew[O ~func(C), C any](option func() O) O {
	return func(c C) { option()(c) }
}

// Instantiate instantiates img with this System. If it is a reactor, Instantiate also calls its
// _initialize function.
//
// If imports is nil, the module can import only WASI. Otherwise [Define] must have added WASI to it.
// A shared memory that it imports is made for it, unless imports has one.
func (s *System) Instantiate(ctx context.Context, img *pith.Image, imports *pith.Imports, options ...pith.InstanceOption) (*pith.Instance, error) {
	if imports == nil {
		imports = onlyWASI()
	}
	inst, err := img.Instantiate(ctx, imports, append(slices.Clip(options), WithSystem(s), pith.WithNewSharedMemory())...)
	if err != nil {
		return nil, err
	}
	if initialize := inst.Func("_initialize"); initialize != nil {
		if _, err := initialize.Call(ctx); err != nil {
			return nil, firstError(err, inst.Close())
		}
	}
	return inst, nil
}

// Close closes the guest's files, directories, connections and listeners, but not its standard
// streams. It may be called from any goroutine, and more than once. A guest that goes on using the
// System is stopped with [pith.ErrClosed], though a read or write under a context that cannot end
// finishes first. If it has spawned threads, they all stop.
func (s *System) Close() error {
	s.threads.abort()
	s.guest.Cancel()
	return s.release()
}

// release closes the descriptors, or leaves that to a WASI function that is in progress.
func (s *System) release() error {
	if !s.inUse.TryLock() {
		return nil
	}
	defer s.inUse.Unlock()
	return s.table.closeAll()
}
