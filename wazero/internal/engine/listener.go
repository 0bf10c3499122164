package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/internal/definition"
)

func listenerFactory(ctx context.Context) experimental.FunctionListenerFactory {
	return contextkey.Value[experimental.FunctionListenerFactory](ctx, contextkey.ListenerFactory)
}

// addListeners has the code run a rewritten module, if the factory has a listener for any of its functions.
func (c *Code) addListeners(factory experimental.FunctionListenerFactory, module []byte, workers int) error {
	defs, listeners := c.program.functions(), map[uint32]experimental.FunctionListener{}
	for _, def := range defs[len(defs)-len(c.program.index.functions):] {
		if l := factory.NewFunctionListener(def); l != nil {
			listeners[def.Position] = l
		}
	}
	if len(listeners) == 0 {
		return nil
	}
	module, hooks := c.program.instrument(module, func(index uint32) bool { return listeners[index] != nil })
	rewritten, err := c.cache.acquire(module, c.program.key.Compilation, workers)
	if err != nil {
		return err
	}
	c.rewritten = rewritten
	for _, h := range hooks {
		call := api.GoModuleFunc(func(ctx context.Context, mod api.Module, stack []uint64) {
			values, index := stack[:len(stack)-1], uint32(stack[len(stack)-1])
			if heard := (heardCall{mod.(*Module), defs[index], listeners[index]}); h.after {
				heard.after(ctx, values)
			} else {
				heard.before(ctx, values)
			}
		})
		c.hooks = append(c.hooks, newHostFunction(&definition.Function{Signature: definition.Signature{Params: h.params()}, Go: call}))
	}
	return nil
}

// startListening fills a rewritten module's table, and then calls its start function.
func (m *Module) startListening(ctx context.Context) error {
	m.group.listened.Store(true)
	for i, h := range m.code.hooks {
		if err := m.whenIdle(func() error { return m.inst.Table(hooksExport).Set(uint64(i), pith.FuncRef(h.imported())) }); err != nil {
			return err
		}
	}
	if !m.code.program.index.hasStart {
		return nil
	}
	return m.startFailure(m.newFunction(m.inst.Func(startExport), nil).run(ctx, nil))
}

// A heardCall is one that a listener is told of. Its group has a stack of those that are in progress.
type heardCall struct {
	module   *Module
	def      *definition.Function
	listener experimental.FunctionListener
}

func (c heardCall) before(ctx context.Context, params []uint64) {
	g := c.module.group
	g.mu.Lock()
	g.heard = append(g.heard, c)
	frames := &heardFrames{rest: g.heard}
	g.mu.Unlock()
	c.listener.Before(ctx, c.module, c.def, params, frames)
}

var errUnwound = errors.New("the function has thrown an exception")

func (c heardCall) after(ctx context.Context, results []uint64) {
	c.end(ctx, errUnwound)
	c.listener.After(ctx, c.module, c.def, results)
}

// end takes the call off the stack, and aborts those above it.
func (c heardCall) end(ctx context.Context, err error) {
	g := c.module.group
	g.mu.Lock()
	depth := len(g.heard)
	for depth > 0 && g.heard[depth-1].def != c.def {
		depth--
	}
	g.mu.Unlock()
	if depth > 0 {
		g.abortAbove(ctx, depth, err)
		g.popAbove(depth - 1)
	}
}

func (g *group) heardDepth() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.heard)
}

func (g *group) popAbove(depth int) []heardCall {
	g.mu.Lock()
	defer g.mu.Unlock()
	depth = min(depth, len(g.heard))
	popped := slices.Clone(g.heard[depth:])
	g.heard = g.heard[:depth]
	return popped
}

// abortAbove tells the listeners of the calls that have not come back.
func (g *group) abortAbove(ctx context.Context, depth int, err error) {
	for _, c := range slices.Backward(g.popAbove(depth)) {
		c.listener.Abort(ctx, c.module, c.def, err)
	}
}

// heardFrames is an experimental.StackIterator.
type heardFrames struct {
	rest []heardCall
	def  *definition.Function
}

func (it *heardFrames) Next() bool {
	last := len(it.rest) - 1
	if last < 0 {
		return false
	}
	it.def, it.rest = it.rest[last].def, it.rest[:last]
	return true
}

func (it *heardFrames) Function() experimental.InternalFunction  { return heardFunction{it.def} }
func (*heardFrames) ProgramCounter() experimental.ProgramCounter { return 0 }

type heardFunction struct{ def *definition.Function }

func (f heardFunction) Definition() api.FunctionDefinition                 { return f.def }
func (heardFunction) SourceOffsetForPC(experimental.ProgramCounter) uint64 { return 0 }
