package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
)

// wazy is a fork of wazero, with the same API in types of its own. These are the parts in use.
type (
	wazeroRuntime[Code, Config, Module any] interface {
		CompileModule(context.Context, []byte) (Code, error)
		InstantiateModule(context.Context, Code, Config) (Module, error)
	}
	wazeroConfig[Self, FS any] interface {
		WithName(string) Self
		WithStartFunctions(...string) Self
		WithArgs(...string) Self
		WithEnv(name, value string) Self
		WithStdin(io.Reader) Self
		WithStdout(io.Writer) Self
		WithStderr(io.Writer) Self
		WithSysWalltime() Self
		WithSysNanotime() Self
		WithSysNanosleep() Self
		WithRandSource(io.Reader) Self
		WithFSConfig(FS) Self
	}
	wazeroFS[Self any] interface {
		WithDirMount(dir, guestPath string) Self
	}
	wazeroModule[Func any] interface {
		ExportedFunction(string) Func
		Close(context.Context) error
	}
	wazeroFunc interface {
		CallWithStack(context.Context, []uint64) error
	}
	wazeroExit interface {
		error
		ExitCode() uint32
	}
)

// wazeroEngine compiles a module, or finds it in the runtime's compilation cache.
type wazeroEngine func(module []byte) (compiled, error)

// wazeroCode instantiates a module.
type wazeroCode func(*workload) (instance, error)

// newWazeroEngine takes a runtime that has its imports, and its package's empty configurations.
func newWazeroEngine[Code any, Config wazeroConfig[Config, FS], FS wazeroFS[FS], Module wazeroModule[Func], Func wazeroFunc](
	r wazeroRuntime[Code, Config, Module], config Config, fs FS,
) wazeroEngine {
	ctx := context.Background()
	config = config.WithName("").WithStartFunctions()
	return func(module []byte) (compiled, error) {
		code, err := r.CompileModule(ctx, module)
		return wazeroCode(func(w *workload) (instance, error) {
			inst, err := r.InstantiateModule(ctx, code, withWorkload(config, fs, w))
			return wazeroInstance[Func]{inst}, err
		}), err
	}
}

func withWorkload[Config wazeroConfig[Config, FS], FS wazeroFS[FS]](config Config, fs FS, w *workload) Config {
	if w == nil {
		return config
	}
	config = config.WithArgs(w.commandLine()...).WithStdin(os.Stdin).WithStdout(os.Stdout).WithStderr(os.Stderr).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader)
	for name, value := range w.Env {
		config = config.WithEnv(name, value)
	}
	if w.Dir != "" {
		config = config.WithFSConfig(fs.WithDirMount(w.Dir, "/"))
	}
	return config
}

func (e wazeroEngine) compile(module []byte) error {
	_, err := e(module)
	return err
}

func (e wazeroEngine) open(modulePath string, _ bool) (compiled, error) {
	module, err := os.ReadFile(modulePath)
	if err != nil {
		return nil, err
	}
	return e(module)
}

func (c wazeroCode) instantiate(w *workload) (instance, error) { return c(w) }

type wazeroInstance[Func wazeroFunc] struct {
	inst wazeroModule[Func]
}

func (w wazeroInstance[Func]) start() error {
	err := w.inst.ExportedFunction("_start").CallWithStack(context.Background(), nil)
	if exit, ok := errors.AsType[wazeroExit](err); ok && exit.ExitCode() == 0 {
		return nil
	}
	return err
}

func (w wazeroInstance[Func]) bind(name string) (func(int32) (int32, error), error) {
	return bindWazero(w.inst.ExportedFunction(name), name)
}

// bindWazero is not generic, so that a call costs what it would in a program with one engine.
func bindWazero(f wazeroFunc, name string) (func(int32) (int32, error), error) {
	if f == nil {
		return nil, fmt.Errorf("no function %s is exported", name)
	}
	ctx, stack := context.Background(), make([]uint64, 1)
	return func(n int32) (int32, error) {
		stack[0] = uint64(uint32(n))
		err := f.CallWithStack(ctx, stack)
		return int32(stack[0]), err
	}, nil
}

func (w wazeroInstance[Func]) close() error { return w.inst.Close(context.Background()) }
