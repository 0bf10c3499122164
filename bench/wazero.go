package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	wasip1 "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"
)

// wazeroEngine saves and opens code through its compilation cache.
type wazeroEngine struct {
	runtime wazero.Runtime
}

func newWazero(dir string) (engine, error) {
	ctx := context.Background()
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, err
	}
	r := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigCompiler().WithCompilationCache(cache))
	if _, err := wasip1.Instantiate(ctx, r); err != nil {
		return nil, err
	}
	i32 := []api.ValueType{api.ValueTypeI32}
	next := api.GoFunc(func(_ context.Context, stack []uint64) { stack[0] = uint64(uint32(stack[0]) + 1) })
	_, err = r.NewHostModuleBuilder("env").NewFunctionBuilder().WithGoFunction(next, i32, i32).Export("next").Instantiate(ctx)
	return wazeroEngine{r}, err
}

func (e wazeroEngine) compile(module []byte) error {
	_, err := e.runtime.CompileModule(context.Background(), module)
	return err
}

func (e wazeroEngine) open(modulePath string, _ bool) (compiled, error) {
	module, err := os.ReadFile(modulePath)
	if err != nil {
		return nil, err
	}
	m, err := e.runtime.CompileModule(context.Background(), module)
	return wazeroModule{e, m}, err
}

type wazeroModule struct {
	wazeroEngine
	module wazero.CompiledModule
}

func (m wazeroModule) instantiate(w *workload) (instance, error) {
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	if w != nil {
		config = config.WithArgs(w.commandLine()...).WithStdin(os.Stdin).WithStdout(os.Stdout).WithStderr(os.Stderr).
			WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader)
		for name, value := range w.Env {
			config = config.WithEnv(name, value)
		}
		if w.Dir != "" {
			config = config.WithFSConfig(wazero.NewFSConfig().WithDirMount(w.Dir, "/"))
		}
	}
	inst, err := m.runtime.InstantiateModule(context.Background(), m.module, config)
	return wazeroInstance{inst}, err
}

type wazeroInstance struct {
	inst api.Module
}

func (w wazeroInstance) start() error {
	_, err := w.inst.ExportedFunction("_start").Call(context.Background())
	if exit, ok := errors.AsType[*sys.ExitError](err); ok && exit.ExitCode() == 0 {
		return nil
	}
	return err
}

func (w wazeroInstance) bind(name string) (func(int32) (int32, error), error) {
	f := w.inst.ExportedFunction(name)
	if f == nil {
		return nil, fmt.Errorf("no function %s is exported", name)
	}
	ctx, stack := context.Background(), make([]uint64, 1)
	return func(n int32) (int32, error) {
		stack[0] = api.EncodeI32(n)
		err := f.CallWithStack(ctx, stack)
		return api.DecodeI32(stack[0]), err
	}, nil
}

func (w wazeroInstance) close() error { return w.inst.Close(context.Background()) }
