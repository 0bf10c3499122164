package main

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

const pithImageName = "app.pith"

type pithEngine struct {
	path        string
	noDebugInfo bool
	// overWords calls the guest through BindBits.
	overWords bool
	options   pith.CompileOptions
	imports   pith.Imports
}

func newPith(dir string) (engine, error) { return makePith(dir, true), nil }

func newPithWithDebugFile(dir string) (engine, error) { return makePith(dir, false), nil }

func makePith(dir string, noDebugInfo bool) *pithEngine {
	e := &pithEngine{path: filepath.Join(dir, pithImageName), noDebugInfo: noDebugInfo}
	wasi.Define(&e.imports)
	e.imports.Define("env", "next", pith.HostFunc(func(_ *pith.Caller, n int32) (int32, error) {
		return n + 1, nil
	}))
	return e
}

func (e *pithEngine) compile(module []byte) error {
	// The largest shapes need more than the default.
	e.options.NoDebugInfo, e.options.MemoryLimit = e.noDebugInfo, math.MaxUint64
	img, err := pith.Compile(context.Background(), module, &e.options)
	if err != nil {
		return err
	}
	return img.Save(e.path, &pith.SaveOptions{NoDebugInfo: e.noDebugInfo})
}

func (e *pithEngine) open(_ string, checksum bool) (compiled, error) {
	img, err := pith.Open(e.path, &pith.OpenOptions{SkipChecksum: !checksum})
	return pithImage{e, img}, err
}

type pithImage struct {
	*pithEngine
	img *pith.Image
}

func (p pithImage) instantiate(w *workload) (instance, error) {
	if w == nil {
		inst, err := p.img.Instantiate(context.Background(), &p.imports)
		return pithInstance{inst: inst, overWords: p.overWords}, err
	}
	config := w.pithConfig()
	config.MaxThreads = mostThreads
	system, err := wasi.New(config)
	if err != nil {
		return nil, err
	}
	var options []pith.InstanceOption
	if p.options.Fuel {
		options = append(options, pith.WithFuel(ampleFuel))
	}
	inst, err := system.Instantiate(context.Background(), p.img, &p.imports, options...)
	return pithInstance{inst, system, p.overWords}, err
}

func (w *workload) pithConfig() wasi.Config {
	config := wasi.Config{Args: w.commandLine(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	for name, value := range w.Env {
		config.Env = append(config.Env, name+"="+value)
	}
	if w.Dir != "" {
		config.Mounts = []wasi.Mount{{Path: "/", Dir: w.Dir}}
	}
	return config
}

type pithInstance struct {
	inst      *pith.Instance
	system    *wasi.System
	overWords bool
}

func (p pithInstance) start() error { return wasi.Start(context.Background(), p.inst) }

func (p pithInstance) bind(name string) (func(int32) (int32, error), error) {
	if p.overWords {
		return bindWords(p.inst.Func(name))
	}
	f, err := pith.Bind[int32, int32](p.inst.Func(name))
	ctx := context.Background()
	return func(n int32) (int32, error) { return f(ctx, n) }, err
}

func (p pithInstance) close() error {
	if p.system == nil {
		return p.inst.Close()
	}
	return errors.Join(p.inst.Close(), p.system.Close())
}
