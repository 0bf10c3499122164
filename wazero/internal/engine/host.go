package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"weak"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/definition"
)

// A HostExport is a host function as a builder has it. Err says what is wrong with it, if anything.
type HostExport struct {
	definition.Function
	Err error
}

// A Native is one of Pith's own host functions, as an api.GoModuleFunction. A guest that imports it calls it directly.
type Native struct{ Func *pith.Func }

// Call calls the function as if mod had.
func (n Native) Call(ctx context.Context, mod api.Module, stack []uint64) {
	m := ModuleOf(mod)
	var adopted *pith.Func
	err := m.whenIdle(func() (err error) {
		adopted, err = m.instance().Adopt(n.Func)
		return err
	})
	if err != nil {
		panic(m.explain(ctx, err))
	}
	if err := m.newFunction(adopted, nil).CallWithStack(ctx, stack); err != nil {
		panic(err)
	}
}

// Signature returns the function's.
func (n Native) Signature() definition.Signature { return signatureOf(n.Func.Type()) }

// A hostFunction can be imported by any number of modules, which keep it alive.
type hostFunction struct {
	def *definition.Function
	// One of these is def.Go.
	withModule api.GoModuleFunction
	plain      api.GoFunction
	listener   experimental.FunctionListener
	imported   func() *pith.Func
}

// CompileHost makes a module of host functions, each of which has one name to be exported by.
func (r *Runtime) CompileHost(ctx context.Context, name string, exports []HostExport) (*Code, error) {
	if name == "" {
		return nil, errors.New("a module name must not be empty")
	}
	if err := r.checkOpen(); err != nil {
		return nil, err
	}
	c, factory := &Code{name: name, hosts: map[string]*hostFunction{}}, listenerFactory(ctx)
	for i, e := range exports {
		if err := e.check(); err != nil {
			return nil, fmt.Errorf("func[%s.%s] %w", name, e.As[0], err)
		}
		def := &e.Function
		def.Module, def.Position = name, uint32(i)
		h := newHostFunction(def)
		if factory != nil {
			h.listener = factory.NewFunctionListener(def)
		}
		c.hosts[e.As[0]] = h
	}
	return c, nil
}

func (e *HostExport) check() error {
	const mostValues = 1000
	types := slices.Concat(e.Params, e.Results)
	unknown := slices.IndexFunc(types, func(t api.ValueType) bool { return pithTypes[t] == 0 })
	switch {
	case e.Err != nil:
		return e.Err
	case e.Go == nil:
		return errors.New("has no implementation")
	case unknown >= 0:
		return fmt.Errorf("has a value of the unknown type %#x", types[unknown])
	case max(len(e.Params), len(e.Results)) > mostValues:
		return fmt.Errorf("has more than %d params or results", mostValues)
	case e.ParamLabels != nil && len(e.ParamLabels) != len(e.Params):
		return fmt.Errorf("has %d params, but %d params names", len(e.Params), len(e.ParamLabels))
	case e.ResultLabels != nil && len(e.ResultLabels) != len(e.Results):
		return fmt.Errorf("has %d results, but %d results names", len(e.Results), len(e.ResultLabels))
	}
	return nil
}

func newHostFunction(def *definition.Function) *hostFunction {
	h := &hostFunction{def: def}
	h.withModule, _ = def.Go.(api.GoModuleFunction)
	h.plain, _ = def.Go.(api.GoFunction)
	h.imported = sync.OnceValue(func() *pith.Func {
		if native, ok := def.Go.(Native); ok && h.listener == nil && native.Signature().Text() == def.Text() {
			return native.Func
		}
		return importable(def.Signature, weak.Make(h))
	})
	return h
}

func importable(sig definition.Signature, h weak.Pointer[hostFunction]) *pith.Func {
	t := funcTypeOf(sig)
	if !hasReferences(sig) {
		return pith.HostFuncBits(t, func(c *pith.Caller, stack []uint64) error { return h.Value().call(c, callerOf(c), stack) })
	}
	return pith.DynamicHostFunc(t, func(c *pith.Caller, args []pith.Value) ([]pith.Value, error) {
		m, stack := callerOf(c), make([]uint64, sig.StackWords())
		m.group.encode(stack, args)
		if err := h.Value().call(c, m, stack); err != nil {
			return nil, err
		}
		return m.group.decode(t.Results, stack)
	})
}

// callerOf returns the module that has called a host function.
func callerOf(c *pith.Caller) *Module {
	inst := c.Instance()
	self, _ := pith.State[weak.Pointer[Module]](inst)
	m := self.Value()
	if m.inst == nil { // Its start function is running.
		m.attach(inst)
	}
	return m
}

func (h *hostFunction) call(c *pith.Caller, m *Module, stack []uint64) (err error) {
	ctx, exitBefore := c.Context(), m.exit.Load()
	if _, follows := ctx.(*untilClosed); !follows || h.def.From == nil { // It follows the call into another guest.
		ctx = hostContext(ctx)
	}
	if yieldErr := c.Yield(func() {
		if h.listener == nil {
			err = h.run(ctx, m, stack)
		} else {
			err = h.runHeard(ctx, m, stack)
		}
	}); yieldErr != nil {
		return yieldErr
	}
	if exit := m.exit.Load(); err == nil && exit != exitBefore {
		return exit
	}
	return err
}

func (h *hostFunction) runHeard(ctx context.Context, m *Module, stack []uint64) error {
	heard := heardCall{m, h.def, h.listener}
	heard.before(ctx, stack[:definition.Words(h.def.Params)])
	err := h.run(ctx, m, stack)
	if err == nil {
		heard.after(ctx, stack[:definition.Words(h.def.Results)])
	} else {
		heard.end(ctx, err)
		h.listener.Abort(ctx, m, h.def, err)
	}
	return err
}

func (h *hostFunction) run(ctx context.Context, m *Module, stack []uint64) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = recovered(value)
		}
	}()
	if h.withModule != nil {
		h.withModule.Call(ctx, m, stack)
	} else {
		h.plain.Call(ctx, stack)
	}
	return nil
}
