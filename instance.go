package pith

import (
	"context"
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm"
)

// An Instance is a module with its state: memories, tables and globals.
//
// An export that it lacks is nil. A method of that nil returns an error that says so, or, if it has no
// error to return, panics with one. Only reading a nil [Memory] differs.
type Instance vm.Instance

// An InstanceOption configures [Image.Instantiate].
type InstanceOption func(*instanceConfig)

type instanceConfig struct {
	store  *Store
	limits Limits
	state  []any

	fuel      *uint64
	unmetered bool
	allocator MemoryAllocator
	newShared bool
}

// WithStore puts the instance in s, so that it can import what s holds.
func WithStore(s *Store) InstanceOption {
	return func(c *instanceConfig) { c.store = s }
}

// WithLimits sets the limits of the store that a lone instance gets. It cannot be combined with
// [WithStore].
func WithLimits(l Limits) InstanceOption {
	return func(c *instanceConfig) { c.limits = l }
}

// WithMemoryAllocator has a supply the memories that the module defines. That needs explicit code (see
// [CompileOptions]): with guarded code, instantiating fails with [errors.ErrUnsupported].
func WithMemoryAllocator(a MemoryAllocator) InstanceOption {
	return func(c *instanceConfig) { c.allocator = a }
}

// WithNewSharedMemory makes a memory for each shared one that the module imports, and that has no definition.
// A program with threads imports its memory, so that all its instances can have the same.
func WithNewSharedMemory() InstanceOption {
	return func(c *instanceConfig) { c.newShared = true }
}

// WithState attaches v to the instance, where host functions find it by its type with [State]. An
// instance can hold values of many types; of several with one type, the last counts.
func WithState[T any](v T) InstanceOption {
	return func(c *instanceConfig) { c.state = append(c.state, stateOf[T]{v}) }
}

// stateOf makes a lookup match T exactly, even if it is an interface.
type stateOf[T any] struct{ value T }

// State returns the value of type T that [WithState] attached to inst, and whether there is one.
func State[T any](inst *Instance) (value T, ok bool) {
	if inst == nil {
		return value, false
	}
	state := inst.vm().State()
	for i := len(state) - 1; i >= 0; i-- {
		if s, ok := state[i].(stateOf[T]); ok {
			return s.value, true
		}
	}
	return value, false
}

// Instantiate creates an instance, which must be closed. It takes the module's imports from
// imports, which may be nil, initialises its tables and memories, and runs its start function if
// it has one. It does not call exports such as _start or _initialize.
//
// Imports that are missing or do not fit give a [*LinkError]. A segment that is out of bounds, or
// a start function that fails, gives a [*Trap]; what was written to imported memories and tables
// until then stays.
func (img *Image) Instantiate(ctx context.Context, imports *Imports, options ...InstanceOption) (*Instance, error) {
	var c instanceConfig
	for _, option := range options {
		option(&c)
	}
	store := c.store
	if store == nil {
		store = NewStore(c.limits)
	} else if c.limits != (Limits{}) {
		return nil, errors.New("WithLimits cannot be combined with WithStore: give the limits to NewStore")
	}
	config := vm.InstanceConfig{
		Resolve: imports.resolve, State: c.state, Fuel: c.fuel, Unmetered: c.unmetered, OwnsStore: c.store == nil, Allocator: c.allocator.vm(),
		NewShared: c.newShared,
	}
	inst, err := store.vm().Instantiate(ctx, img.module, config)
	if _, unlinked := errors.AsType[*vm.LinkError](err); unlinked && img.file.Program.Has(image.FeatureComponent) {
		return nil, errComponent
	} else if err != nil {
		return nil, publicError(err)
	}
	return (*Instance)(inst), nil
}

var errComponent = errors.New("the image is of a component: open it with package component, or run it with `pith run` or `pith-run-component`")

// Store returns the store that holds the instance.
func (inst *Instance) Store() *Store {
	return (*Store)(inst.vm().Store())
}

// Export returns the export with that name, or nil if there is none.
func (inst *Instance) Export(name string) Extern {
	switch e := inst.vm().Export(name).(type) {
	case *vm.Func:
		return (*Func)(e)
	case *vm.Memory:
		return (*Memory)(e)
	case *vm.Table:
		return (*Table)(e)
	case *vm.Global:
		return (*Global)(e)
	case *vm.Tag:
		return (*Tag)(e)
	}
	return nil
}

// Func returns the exported function with that name, or nil if there is none.
func (inst *Instance) Func(name string) *Func {
	f, _ := inst.Export(name).(*Func)
	return f
}

// Table returns the exported table with that name, or nil if there is none.
func (inst *Instance) Table(name string) *Table {
	t, _ := inst.Export(name).(*Table)
	return t
}

// Global returns the exported global with that name, or nil if there is none.
func (inst *Instance) Global(name string) *Global {
	g, _ := inst.Export(name).(*Global)
	return g
}

// Tag returns the exported tag with that name, or nil if there is none.
func (inst *Instance) Tag(name string) *Tag {
	t, _ := inst.Export(name).(*Tag)
	return t
}

// Memory returns the instance's first memory, exported or not, or nil if it has none.
func (inst *Instance) Memory() *Memory {
	return (*Memory)(inst.vm().Memory())
}

// Adopt returns a host function as if the instance had imported it: when Go calls the result, the instance is
// the [Caller]'s. That lets one host function wrap another, such as one of WASI's.
func (inst *Instance) Adopt(f *Func) (*Func, error) {
	if f == nil {
		return nil, errNoFunc
	}
	own, err := inst.vm().Adopt(f.vm())
	return (*Func)(own), err
}

// Call calls the exported function with that name, as [Func.Call] does.
func (inst *Instance) Call(ctx context.Context, name string, args ...Value) ([]Value, error) {
	f := inst.Func(name)
	if f == nil {
		return nil, fmt.Errorf("the module exports no function named %q", name)
	}
	return f.Call(ctx, args...)
}

// Close closes the store of a lone instance, as [Store.Close] does. For an instance that was
// created [WithStore] it does nothing: others may depend on it, so it lives as long as its store.
func (inst *Instance) Close() error {
	inst.vm().Close()
	return nil
}

func (inst *Instance) vm() *vm.Instance { return (*vm.Instance)(inst) }
