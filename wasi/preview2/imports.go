package preview2

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/facade"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// Define adds all of WASI 0.2 to imports. Each instance that uses it needs a [System].
func Define(imports *component.Imports) {
	d := definer{imports: imports, types: strings.NewReplacer(namedTypes()...)}
	d.defineIO()
	d.defineProcess()
	d.defineFiles()
	d.defineSockets()
	d.defineHTTP()
}

var onlyWASI = sync.OnceValue(func() *component.Imports {
	imports := new(component.Imports)
	Define(imports)
	return imports
})

// A definer defines the functions of one interface after another.
type definer struct {
	imports *component.Imports
	types   *strings.Replacer
	prefix  string
	// self is the resource whose methods are being defined.
	self string
}

// namedTypes has pairs of a name that signatures use, such as $datetime, and what it stands for.
func namedTypes() (pairs []string) {
	for _, list := range [][]string{ioTypes, fileTypes, socketTypes, httpTypes} {
		for i := 0; i < len(list); i += 2 {
			pairs = append(pairs, list[i], strings.NewReplacer(pairs...).Replace(list[i+1]))
		}
	}
	return pairs
}

func (d *definer) in(name string) { d.prefix = "wasi:" + name + "@0.2.0#" }

// resource defines one, whose values are closed when they are dropped if they can be.
func (d *definer) resource(name string) {
	d.self = name
	d.imports.DefineResource(d.prefix+name, func(v component.Value) {
		if c, ok := v.(io.Closer); ok {
			c.Close() // A guest that drops a resource cannot be told of an error.
		}
	})
}

// A call is a WASI function in progress. An error from it ends the guest's own call.
type call struct {
	*System
	op     host.Op
	args   component.In
	result component.Out
}

func (c call) arg(i int) component.In { return c.args.Field(i) }

// lentBytes reads a list<u8> that nothing may keep, or use once the result has been set.
var lentBytes = facade.LendBytes.(func(component.In) []byte)

var errNoSystem = errors.New("the instance has no WASI system: create it with System.Instantiate or WithSystem")

// function defines one. Its signature leaves out the word func.
func (d *definer) function(name, signature string, do func(call) error) {
	d.imports.DefineTyped(d.prefix+name, "func"+d.types.Replace(signature), func(caller *pith.Caller, args component.In, result component.Out) error {
		s, ok := pith.State[*System](caller.Instance())
		switch {
		case !ok:
			return errNoSystem
		case s.guest.Cancelled():
			return pith.ErrClosed
		case !s.inUse.TryLock():
			return pith.ErrBusy
		}
		defer s.leave()
		err := do(call{s, s.guest.Begin(caller.Context()), args, result})
		switch {
		case !errors.Is(err, host.ErrIntr):
			return err
		case s.guest.Cancelled():
			return pith.ErrClosed
		}
		return caller.Context().Err()
	})
}

func (s *System) leave() {
	s.inUse.Unlock()
	if s.guest.Cancelled() {
		_ = s.release() // Close has returned.
	}
}

// method defines one of the latest resource, whose values are of type T. Its signature leaves out self too.
func method[T any](d *definer, name, signature string, do func(T, call) error) {
	self := "(self: borrow<" + d.self + ">"
	if signature[1] != ')' {
		self += ", "
	}
	d.function("[method]"+d.self+"."+name, self+signature[1:], func(c call) error { return do(component.As[T](c.arg(0)), c) })
}

// getter defines a method whose result is the Value that get returns.
func getter[T any](d *definer, name, result string, get func(T) component.Value) {
	method(d, name, "() -> "+result, func(self T, c call) error {
		c.result.SetValue(get(self))
		return nil
	})
}

// The cases of options and results.
const (
	none, some     = 0, 1
	success, fault = 0, 1
)

// ok makes the result a success, and returns the place for its payload.
func (c call) ok() component.Out { return c.result.SetCase(success) }

// failed makes it a failure.
func (c call) failed() component.Out { return c.result.SetCase(fault) }
