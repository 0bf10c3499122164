package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/samyfodil/wazy"
	wazycomponent "github.com/samyfodil/wazy/component"
	"github.com/samyfodil/wazy/imports/wasip2"
	wazysys "github.com/samyfodil/wazy/sys"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/preview2"
)

var (
	pithComponents = &engineKind{name: "component", create: func(dir string) (engine, error) {
		return &pithComponent{path: filepath.Join(dir, pithImageName)}, nil
	}}
	wazyComponents      = &engineKind{name: "wazy-component", create: func(string) (engine, error) { return new(wazyComponent), nil }}
	wazyWithOneInstance = &engineKind{name: "wazy-one-instance", create: func(string) (engine, error) { return &wazyComponent{reuses: true}, nil }}
	componentKinds      = []*engineKind{pithComponents, wazyComponents, wazyWithOneInstance}
)

// A componentInstance is that of a command.
type componentInstance struct{ run, release func() error }

func (c componentInstance) start() error { return c.run() }
func (c componentInstance) close() error { return c.release() }

func (componentInstance) bind(string) (func(int32) (int32, error), error) {
	return nil, errors.ErrUnsupported
}

type pithComponent struct {
	path string
	c    *component.Component
}

func (p *pithComponent) compile(binary []byte) error {
	c, err := component.Compile(context.Background(), binary, &pith.CompileOptions{NoDebugInfo: true})
	if err != nil {
		return err
	}
	return c.Image().Save(p.path, &pith.SaveOptions{NoDebugInfo: true})
}

func (p *pithComponent) open(string, bool) (_ compiled, err error) {
	p.c, err = component.Open(p.path, nil)
	return p, err
}

func (p *pithComponent) instantiate(w *workload) (instance, error) {
	ctx := context.Background()
	system, err := preview2.New(preview2.Config{Config: w.pithConfig()})
	if err != nil {
		return nil, err
	}
	inst, err := system.Instantiate(ctx, p.c, nil)
	return componentInstance{
		func() error { return preview2.Start(ctx, inst) },
		func() error { return errors.Join(inst.Close(), system.Close()) },
	}, err
}

// greeter does what the bindings of pith bindgen do.
func (p *pithComponent) greeter() (func(string) (string, error), error) {
	ctx := context.Background()
	inst, err := p.c.Instantiate(ctx, nil)
	if err != nil {
		return nil, err
	}
	greet := inst.Func("greet")
	return func(name string) (result string, err error) {
		err = greet.CallTyped(ctx, func(out component.Out) { out.Field(0).SetText(name) }, func(in component.In) { result = in.Text() })
		return result, err
	}, nil
}

func (p *pithComponent) handler() (http.Handler, error) {
	return preview2.NewHandler(context.Background(), p.c, preview2.HandlerConfig{})
}

// A wazyComponent compiles at its first instance, which no timing includes.
type wazyComponent struct {
	// reuses gives all requests to one instance in turn.
	reuses  bool
	runtime wazy.Runtime
	cache   wazycomponent.Option
	binary  []byte
}

func (*wazyComponent) compile([]byte) error { return nil }

func (e *wazyComponent) open(path string, _ bool) (_ compiled, err error) {
	e.runtime = wazy.NewRuntimeWithConfig(context.Background(), wazy.NewRuntimeConfigCompiler())
	e.cache = wazycomponent.WithCompileCache(wazycomponent.NewCompileCache())
	e.binary, err = os.ReadFile(path)
	return e, err
}

func (e *wazyComponent) newInstance(options ...wazycomponent.Option) (*wazycomponent.Instance, error) {
	return wazycomponent.Instantiate(context.Background(), e.runtime, e.binary, append(options, e.cache)...)
}

func (e *wazyComponent) instantiate(w *workload) (instance, error) {
	ctx := context.Background()
	inst, err := e.newInstance(wasip2.With(wasip2.Config{Args: w.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})...)
	return componentInstance{func() error { return startOnWazy(ctx, inst) }, func() error { return inst.Close(ctx) }}, err
}

func startOnWazy(ctx context.Context, inst *wazycomponent.Instance) error {
	exports := inst.InstanceExports()
	run := slices.IndexFunc(exports, func(name string) bool { return strings.HasPrefix(name, "wasi:cli/run@") })
	results, err := inst.CallExport(ctx, exports[run], "run")
	if exit, ok := errors.AsType[*wazysys.ExitError](err); ok && exit.ExitCode() == 0 {
		return nil
	} else if err == nil && results[0].(wazycomponent.ResultValue).IsErr {
		return errors.New("the command has failed")
	}
	return err
}

func (e *wazyComponent) greeter() (func(string) (string, error), error) {
	ctx := context.Background()
	inst, err := e.newInstance()
	return func(name string) (string, error) {
		results, err := inst.Call(ctx, "greet", name)
		if err != nil {
			return "", err
		}
		return results[0].(string), nil
	}, err
}

func (e *wazyComponent) handler() (http.Handler, error) {
	create := func() (*wazycomponent.Instance, error) {
		return e.newInstance(wasip2.With(wasip2.Config{EnableHTTP: true})...)
	}
	first, err := create()
	if e.reuses {
		var turn sync.Mutex
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			turn.Lock()
			defer turn.Unlock()
			wasip2.Handler(first).ServeHTTP(w, r)
		}), err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inst, err := create()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		defer inst.Close(r.Context())
		wasip2.Handler(inst).ServeHTTP(w, r)
	}), err
}
