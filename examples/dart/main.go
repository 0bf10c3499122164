// Command dart runs a program that "dart compile wasm" has made, in place of the JavaScript that
// comes with it. It knows the imports that Dart 3.12 uses for strings, numbers, printing and
// exceptions, and a program that calls any other gets an error that names it.
//
//	go run ./examples/dart app.wasm
//
// It also runs the image that "pith build" makes of the module, which perf can then profile.
// An uncaught exception is printed with its stack, in Dart's lines if app.wasm.map is beside the module.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: dart APP.wasm|APP.pith")
		os.Exit(2)
	}
	out := bufio.NewWriter(os.Stdout)
	if err := errors.Join(run(context.Background(), os.Args[1], out), out.Flush()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// load opens an image, or compiles a module.
func load(ctx context.Context, path string) (*pith.Image, error) {
	if filepath.Ext(path) == ".pith" {
		return pith.Open(path, nil)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return pith.Compile(ctx, module, &pith.CompileOptions{ModuleDir: filepath.Dir(path)})
}

func run(ctx context.Context, path string, out io.Writer) error {
	img, err := load(ctx, path)
	if err != nil {
		return err
	}
	defer img.Close()
	store := pith.NewStore(pith.Limits{StackBytes: 8 << 20})
	defer store.Close()

	h, err := newHost(ctx, store)
	if err != nil {
		return err
	}
	var imports pith.Imports
	for _, im := range img.Imports() {
		def, err := h.define(im)
		if err != nil {
			return fmt.Errorf("import %q %q: %w", im.Module, im.Name, err)
		}
		imports.Define(im.Module, im.Name, def)
	}
	inst, err := img.Instantiate(ctx, &imports, pith.WithStore(store), pith.WithState(out))
	if err != nil {
		return err
	}
	if _, err := inst.Call(ctx, "$setThisModule", pith.ExternRef(inst)); err != nil {
		return err
	}
	_, err = inst.Call(ctx, "$invokeMain", pith.ExternRef([]any{}))
	return err
}

// define returns what to import as im, or nil if there is nothing.
func (h *host) define(im pith.Import) (pith.Extern, error) {
	switch t := im.Type.(type) {
	case pith.TagType: // the tag of JavaScript's own exceptions, which this host never throws
		return h.store.NewTag(t)
	case pith.GlobalType:
		if im.Module == "" { // a string constant, which is its own name
			s, err := h.newString(newText(im.Name))
			if err != nil {
				return nil, err
			}
			return h.store.NewGlobal(t, s)
		}
	case pith.FuncType:
		if f := h.strings.Func(im.Name); f != nil && im.Module == "wasm:js-string" {
			return f, nil
		}
		return h.adapt(im.Module+"."+im.Name, t), nil
	}
	return nil, nil
}

// adapt converts a builtin's arguments and result, as a JavaScript engine would.
func (h *host) adapt(name string, t pith.FuncType) *pith.Func {
	builtin := builtins[name]
	return pith.DynamicHostFunc(t, func(c *pith.Caller, values []pith.Value) (_ []pith.Value, err error) {
		if builtin == nil {
			return nil, fmt.Errorf("this host does not implement %s", name)
		}
		args := make(arguments, len(values))
		for i, v := range values {
			if args[i], err = h.fromWasm(v); err != nil {
				return nil, err
			}
		}
		result, err := builtin(c, args)
		if err != nil || len(t.Results) == 0 {
			return nil, err
		}
		v, err := h.toWasm(result, t.Results[0])
		return []pith.Value{v}, err
	})
}

func (h *host) fromWasm(v pith.Value) (any, error) {
	switch v.Type() {
	case pith.TypeI32:
		return float64(v.I32()), nil
	case pith.TypeI64:
		return v.I64(), nil
	case pith.TypeF64:
		return v.F64(), nil
	case pith.TypeExternRef:
		if o, ok := v.ExternRef().(*pith.Object); ok && o.Type() == h.stringType {
			return readString(o)
		}
		return v.ExternRef(), nil
	case pith.TypeAnyRef:
		return v.AnyRef(), nil
	}
	return v, nil
}

func (h *host) toWasm(v any, t pith.ValueType) (pith.Value, error) {
	switch t {
	case pith.TypeI32:
		return pith.I32(int32(toNumber(v))), nil
	case pith.TypeF64:
		return pith.F64(toNumber(v)), nil
	}
	if s, ok := v.(text); ok {
		return h.newString(s)
	}
	return pith.ExternRef(v), nil
}
