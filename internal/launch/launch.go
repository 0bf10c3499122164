// Package launch runs a program as "pith run" does: from a file that is an image or a module, with
// the settings and arguments of a command line.
package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/bytesize"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi"
)

// stackBytes is what Linux gives a program's main thread, and so what programs are written for.
const stackBytes = 8 << 20

// Program says what to run, and how.
type Program struct {
	Path string
	// AllowPrecompiled lets Path be an image whatever it is called.
	AllowPrecompiled bool
	// Args follow the program's name, and are also the arguments of Invoke.
	Args []string
	// Invoke names the export to call in place of _start. Its results go to System.Stdout.
	Invoke string
	// Timeout, unless it is zero, limits the time for running. Compiling does not count.
	Timeout time.Duration
	// Fuel limits the instructions that run.
	Fuel Fuel
	// MaxMemory and MaxHeap are MemoryBytes and HeapBytes of pith.Limits.
	MaxMemory, MaxHeap bytesize.Size
	// System is what the guest can reach. Its Args are set from the fields above.
	System wasi.Config
	// TraceFormat is the form of the stacks that go to System.Stderr. TraceExit asks for one also
	// when the guest exits with a code other than 0.
	TraceFormat TraceFormat
	TraceExit   bool
	// CrashDir, if set, is a folder that gets a file for each such stack, and CoreDump a file for the
	// guest's state at that moment.
	CrashDir, CoreDump string
	// Compile is for a module. Its ModuleDir, Warn and Fuel are ignored.
	Compile pith.CompileOptions
	// DebugFiles, for an image whose debug file is not beside it, are as Paths of locate.Options.
	DebugFiles []string
	// CPUProfile and MemProfile, if set, are where to write profiles of the guest.
	CPUProfile, MemProfile string
	// MemProfileRate is as for profile.StartMemory.
	MemProfileRate int64

	Warn func(error)
	// Exit must end the process as if Run had returned the error. It is for a signal, which does
	// not wait for the guest.
	Exit func(error)
}

// A run is a Program that has been loaded.
type run struct {
	*Program
	img      *pith.Image
	isImage  bool
	store    *pith.Store
	instance *pith.Instance
	profiles []recording
	// stderr is set for a CrashDir, and interrupt for a CoreDump.
	stderr    *tail
	interrupt context.CancelCauseFunc

	loadDebugFile  func() error
	triedDebugFile bool

	finishOnce sync.Once
	outcome    error
}

// Run runs the program. If the guest does not finish, it prints the stack, with all the names and
// lines that can be found, and the error is ErrStopped. An exit gives a *wasi.ExitError.
func (p *Program) Run(ctx context.Context) error {
	r, config := &run{Program: p}, p.System
	config.Args = append([]string{filepath.Base(p.Path)}, p.Args...)
	if p.CrashDir != "" {
		r.stderr = &tail{to: config.Stderr}
		config.Stderr = r.stderr
	}
	system, err := wasi.New(config)
	if err != nil {
		return err
	}
	defer system.Close()
	if err := r.load(ctx); err != nil {
		return err
	}
	defer r.img.Close()
	if r.isImage && p.Compile.DebugSource != "" {
		return fmt.Errorf("--debug-source applies only to a module, and %s is already compiled: give it to pith build", p.Path)
	}
	if !r.isImage && len(p.DebugFiles) != 0 {
		return fmt.Errorf("--debug applies only to an image, and %s is a module", p.Path)
	}

	r.store = pith.NewStore(pith.Limits{MemoryBytes: uint64(p.MaxMemory), HeapBytes: uint64(p.MaxHeap), StackBytes: stackBytes})
	defer r.store.Close()
	if err := errors.Join(r.setFuel(), r.checkKind()); err != nil {
		return err
	}
	if r.isImage {
		path, err := r.findDebugFile(ctx)
		if err != nil {
			return err
		}
		defer r.holdDebugFile(path)()
	}
	if err := r.checkFormat(); err != nil {
		return err
	}
	if err := r.checkOutputs(); err != nil {
		return err
	}
	if err := r.startProfiles(); err != nil {
		return err
	}
	if p.CoreDump != "" {
		ctx, r.interrupt = context.WithCancelCause(ctx)
		defer r.interrupt(nil)
	}
	defer r.watchSignals(ctx)()
	err = r.call(ctx, system)
	if p.MemProfile != "" {
		_ = (*vm.Store)(r.store).Census() // A store that was interrupted cannot, and its garbage counts as live.
	}
	return r.finish(func() error {
		if r.instance != nil {
			defer r.printCallCounts(r.instance)
		}
		return r.report(err)
	})
}

// call instantiates the program and calls its entry point.
func (r *run) call(ctx context.Context, system *wasi.System) error {
	p, img := r.Program, r.img
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	var args []pith.Value
	if p.Invoke != "" {
		var err error
		if args, err = parseArguments(img, p.Invoke, p.Args); err != nil {
			return err
		}
	}
	inst, err := system.Instantiate(ctx, img, nil, pith.WithStore(r.store))
	if err != nil {
		return err
	}
	r.instance = inst

	switch {
	case p.Invoke == "_initialize": // instantiating has called it
		return nil
	case p.Invoke != "":
		results, err := inst.Call(ctx, p.Invoke, args...)
		for i := 0; i < len(results) && err == nil; i++ {
			_, err = fmt.Fprintln(p.System.Stdout, results[i])
		}
		return err
	case inst.Func("_start") == nil:
		return fmt.Errorf("%s is not a command, since it exports no function _start: use --invoke NAME (%s)", p.Path, describeExports(img))
	}
	return wasi.Start(ctx, inst)
}
