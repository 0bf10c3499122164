// Package launch runs a program with the settings and arguments of a command line. It is all of pith-run and of a
// bundle, so it links no compiler and no debug information. Package tooling adds what only "pith run" has.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi"
)

// defaultStack is what Linux gives a program's main thread, and so what programs are written for.
const defaultStack = 8 << 20

// Program says what to run, and how.
type Program struct {
	Settings
	// Path names the program, to the guest and in messages. Args follow that name.
	Path  string
	Args  []string
	Image *pith.Image
	// Compiled says that the image comes from a module, and so has debug information of its own.
	Compiled bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Command is the name that messages start with.
	Command string
	// Exits says that the process ends after Run, which then leaves the guest's memory for the system to free.
	Exits bool

	Hooks
}

// Hooks let tools follow a run. Any may be nil.
type Hooks struct {
	// Prepare is called last before the guest starts.
	Prepare func() error
	// Configure may change what the guest gets of WASI.
	Configure func(*wasi.Config) error
	// DefineWASI is called in place of wasi.Define.
	DefineWASI func(*pith.Imports)
	// OpenGuest is for a component. What it returns takes the place of preview 1, and of Enter.
	OpenGuest func(wasi.Config) (Guest, error)
	// Enter calls the guest, in place of _start.
	Enter func(context.Context, *pith.Instance) error
	// Symbolize is called before frames are looked up for printing.
	Symbolize func()
	// Dump is called at a crash, once the guest has stopped.
	Dump func(*pith.Store, *pith.Trap) error
	// Ended is called once the guest has stopped and its crash is told. The instance is nil if there was none.
	Ended func(*pith.Store, *pith.Instance)
	// Save is called last, even if a signal ends the process while the guest runs.
	Save func() error
}

// A Guest is a program with its system.
type Guest interface {
	io.Closer
	// Run instantiates it and calls it. The instance is nil if there was none.
	Run(context.Context, *pith.Store) (*pith.Instance, error)
}

// A run is a Program that has its store.
type run struct {
	*Program
	store    *pith.Store
	instance *pith.Instance
	// stderr is set for a CrashDir, and interrupt for a Dump.
	stderr    *tail
	interrupt context.CancelCauseFunc

	// subscribing is done once signals are caught.
	subscribing sync.WaitGroup
	finishOnce  sync.Once
	outcome     error
}

// Run runs the program. If the guest does not finish, it prints the stack, and the error is ErrStopped. An exit
// gives a *wasi.ExitError. A signal may end the process, as [ExitCode] says.
func (p *Program) Run(ctx context.Context) error {
	r := &run{Program: p}
	r.store = pith.NewStore(p.Limits())
	if !p.Exits {
		defer r.store.Close()
	}
	if err := errors.Join(p.CheckImage(p.Path, p.Image.BuildOptions()), r.setFuel()); err != nil {
		return err
	}
	system, err := r.openSystem()
	if err != nil {
		return err
	}
	defer system.Close()
	if err := r.prepare(); err != nil {
		return err
	}
	if p.Dump != nil {
		ctx, r.interrupt = context.WithCancelCause(ctx)
		defer r.interrupt(nil)
	}
	defer r.watchSignals(ctx)()
	err = r.call(ctx, system)
	return r.finish(func() error {
		if p.Ended != nil {
			defer p.Ended(r.store, r.instance)
		}
		return r.report(err)
	})
}

// Limits returns those of the guest's store.
func (s *Settings) Limits() pith.Limits {
	return pith.Limits{MemoryBytes: uint64(s.MaxMemory), HeapBytes: uint64(s.MaxHeap), StackBytes: cmp.Or(uint64(s.MaxStack), defaultStack)}
}

// SystemConfig returns what the guest can reach, but for its listeners.
func (p *Program) SystemConfig() (wasi.Config, error) {
	mounts, err := p.mounts()
	return wasi.Config{
		Args: append([]string{filepath.Base(p.Path)}, p.Args...), Env: environment(p.Env), Mounts: mounts,
		Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, MaxThreads: p.MaxThreads.limit(),
	}, err
}

// openSystem returns a Guest, or else a *wasi.System.
func (r *run) openSystem() (io.Closer, error) {
	config, err := r.SystemConfig()
	if err != nil {
		return nil, err
	}
	if r.CrashDir != "" {
		r.stderr = &tail{to: config.Stderr}
		config.Stderr = r.stderr
	}
	if r.Configure != nil {
		if err := r.Configure(&config); err != nil {
			return nil, err
		}
	}
	if r.OpenGuest != nil {
		return r.OpenGuest(config)
	}
	if config.Listeners, err = listen(r.Listen); err != nil {
		return nil, err
	}
	system, err := wasi.New(config)
	if err != nil {
		closeAll(config.Listeners)
	}
	return system, err
}

func (r *run) prepare() error {
	if r.CrashDir != "" { // first, since other outputs may go there
		if err := r.prepareCrashDir(); err != nil {
			return err
		}
	}
	if r.Prepare != nil {
		return r.Prepare()
	}
	return nil
}

// call instantiates the program and calls its entry point.
func (r *run) call(ctx context.Context, system io.Closer) (err error) {
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	if r.OpenGuest != nil {
		r.subscribing.Wait()
		r.instance, err = system.(Guest).Run(ctx, r.store)
		return err
	}
	if r.instance, err = r.instantiate(ctx, system.(*wasi.System)); err != nil {
		return err
	}
	r.subscribing.Wait()
	switch {
	case r.Enter != nil:
		defer (*vm.Store)(r.store).EndThreads()
		return r.Enter(ctx, r.instance)
	case r.instance.Func("_start") == nil:
		return fmt.Errorf("%s is not a command, since it exports no function _start", r.Path)
	}
	return wasi.Start(ctx, r.instance)
}
