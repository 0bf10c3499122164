package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

const wasmtimeFileName = "app.cwasm"

type wasmtimeEngine struct {
	path   string
	engine *wasmtime.Engine
	linker *wasmtime.Linker

	countsFuel bool
}

func newWasmtime(dir string) (engine, error) { return makeWasmtime(dir, wasmtime.NewConfig()) }

func makeWasmtime(dir string, config *wasmtime.Config) (*wasmtimeEngine, error) {
	e := &wasmtimeEngine{path: filepath.Join(dir, wasmtimeFileName), engine: wasmtime.NewEngineWithConfig(config)}
	e.linker = wasmtime.NewLinker(e.engine)
	i32 := []*wasmtime.ValType{wasmtime.NewValType(wasmtime.KindI32)}
	next := func(_ *wasmtime.Caller, args []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
		return []wasmtime.Val{wasmtime.ValI32(args[0].I32() + 1)}, nil
	}
	return e, errors.Join(e.linker.DefineWasi(), e.linker.FuncNew("env", "next", wasmtime.NewFuncType(i32, i32), next))
}

func (e *wasmtimeEngine) compile(module []byte) error {
	m, err := wasmtime.NewModule(e.engine, module)
	if err != nil {
		return err
	}
	code, err := m.Serialize()
	if err != nil {
		return err
	}
	return os.WriteFile(e.path, code, 0o666)
}

// open checks no checksum, since Wasmtime's files have none.
func (e *wasmtimeEngine) open(string, bool) (compiled, error) {
	m, err := wasmtime.NewModuleDeserializeFile(e.engine, e.path)
	return wasmtimeModule{e, m}, err
}

type wasmtimeModule struct {
	*wasmtimeEngine
	module *wasmtime.Module
}

func (m wasmtimeModule) instantiate(w *workload) (instance, error) {
	store := wasmtime.NewStore(m.engine)
	if m.countsFuel {
		if err := store.SetFuel(ampleFuel); err != nil {
			return nil, err
		}
	}
	if w != nil {
		config := wasmtime.NewWasiConfig()
		config.SetArgv(w.commandLine())
		var names, values []string
		for name, value := range w.Env {
			names, values = append(names, name), append(values, value)
		}
		config.SetEnv(names, values)
		config.InheritStdin()
		config.InheritStdout()
		config.InheritStderr()
		if w.Dir != "" {
			if err := config.PreopenDir(w.Dir, "/", true); err != nil {
				return nil, err
			}
		}
		store.SetWasi(config)
	}
	inst, err := m.linker.Instantiate(store, m.module)
	return wasmtimeInstance{store, inst}, err
}

type wasmtimeInstance struct {
	store *wasmtime.Store
	inst  *wasmtime.Instance
}

func (w wasmtimeInstance) start() error {
	_, err := w.inst.GetFunc(w.store, "_start").Call(w.store)
	if exit, ok := errors.AsType[*wasmtime.Error](err); ok {
		if code, exited := exit.ExitStatus(); exited && code == 0 {
			return nil
		}
	}
	return err
}

func (w wasmtimeInstance) bind(name string) (func(int32) (int32, error), error) {
	f := w.inst.GetFunc(w.store, name)
	if f == nil {
		return nil, fmt.Errorf("no function %s is exported", name)
	}
	return func(n int32) (int32, error) {
		result, err := f.Call(w.store, n)
		n, _ = result.(int32)
		return n, err
	}, nil
}

func (w wasmtimeInstance) close() error {
	w.store.Close()
	return nil
}
