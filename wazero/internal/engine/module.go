package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/sealed"
	"github.com/tetratelabs/wazero/sys"
)

// A Module is an [api.Module]. One of host functions has no System, no group and no instance.
type Module struct {
	sealed.WazeroOnlyType
	System *System

	runtime   *Runtime
	code      *Code
	ownsCode  bool
	name      string
	sources   []source
	allocator experimental.MemoryAllocator
	notifier  atomic.Pointer[experimental.CloseNotifier]
	// exit is nil until it is closed.
	exit atomic.Pointer[sys.ExitError]
	// life ends then. It is nil unless the runtime has CloseOnContextDone.
	life    context.Context
	endLife context.CancelFunc

	// Until it has settled, mu guards these.
	settled atomic.Bool
	group   *group
	inst    *pith.Instance
	memory  *memory

	mu      sync.Mutex
	callees map[*pith.Func]*callee
	// lastValues has those of the exported globals, once it is closed.
	lastValues map[*pith.Global]pith.Value
}

// ModuleOf returns what a host function was given as its caller. It panics if that is not from a runtime.
func ModuleOf(mod api.Module) *Module {
	m, ok := mod.(*Module)
	if !ok || m.code.program == nil {
		panic(fmt.Errorf("%v is not a guest's module that a runtime has instantiated", mod))
	}
	return m
}

func (m *Module) instance() *pith.Instance {
	m.settle()
	return m.inst
}

// whenIdle calls use until it does not find the store busy. That is rare, so it polls, and no call has to wake another.
func (m *Module) whenIdle(use func() error) error {
	for pause := time.Duration(0); ; pause = min(pause+time.Microsecond, time.Millisecond) {
		if err := use(); err != pith.ErrBusy { //nolint:errorlint // One that is wrapped is a host function's own.
			return err
		}
		if pause < 50*time.Microsecond {
			runtime.Gosched()
		} else {
			time.Sleep(pause)
		}
	}
}

//revive:disable:exported api.Module explains these methods.

func (m *Module) Name() string   { return m.name }
func (m *Module) String() string { return "Module[" + m.name + "]" }
func (m *Module) IsClosed() bool { return m.exit.Load() != nil }

func (m *Module) Memory() api.Memory {
	m.settle()
	if m.memory == nil {
		return nil
	}
	return m.memory
}

func (m *Module) ExportedMemory(name string) api.Memory {
	if e, ok := m.code.find(name); !ok || e.kind != api.ExternTypeMemory {
		return nil
	}
	return m.Memory()
}

func (m *Module) ExportedFunction(name string) api.Function {
	if m.code.program == nil {
		panic("calling ExportedFunction is forbidden on host modules: call the Go function itself")
	}
	e, ok := m.code.find(name)
	if !ok || e.kind != api.ExternTypeFunc {
		return nil
	}
	return m.newFunction(m.instance().Func(name), &e.index)
}

func (m *Module) ExportedGlobal(name string) api.Global {
	if e, ok := m.code.find(name); !ok || e.kind != api.ExternTypeGlobal {
		return nil
	}
	g := global{m, m.instance().Global(name)}
	if g.native.Type().Mutable {
		return mutableGlobal{global: g}
	}
	return g
}

func (m *Module) ExportedFunctionDefinitions() map[string]api.FunctionDefinition {
	return m.code.ExportedFunctions()
}

func (m *Module) ExportedMemoryDefinitions() map[string]api.MemoryDefinition {
	return m.code.ExportedMemories()
}

func (m *Module) Close(ctx context.Context) error { return m.CloseWithExitCode(ctx, 0) }

func (m *Module) CloseWithExitCode(ctx context.Context, exitCode uint32) error {
	if !m.exit.CompareAndSwap(nil, sys.NewExitError(exitCode)) {
		return nil
	}
	if m.life != nil {
		m.endLife()
	}
	m.runtime.remove(m)
	if notifier := m.notifier.Swap(nil); notifier != nil {
		(*notifier).CloseNotify(ctx, exitCode)
	}
	var errs []error
	if m.System != nil {
		errs = append(errs, m.System.wasi.Close())
	}
	m.settle()
	if m.group != nil {
		m.keepGlobals()
		m.group.release()
	}
	if m.ownsCode {
		errs = append(errs, m.code.Close(ctx))
	}
	return errors.Join(errs...)
}
