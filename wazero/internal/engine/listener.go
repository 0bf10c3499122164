package engine

import (
	"context"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/contextkey"
	"github.com/tetratelabs/wazero/internal/definition"
)

func listenerFactory(ctx context.Context) experimental.FunctionListenerFactory {
	return contextkey.Value[experimental.FunctionListenerFactory](ctx, contextkey.ListenerFactory)
}

// listen tells a listener of a call, whose arguments and results are in stack.
func listen(ctx context.Context, l experimental.FunctionListener, m *Module, def *definition.Function, stack []uint64, call func() error) error {
	frames := experimental.NewStackIterator(experimental.StackFrame{Function: described{def: def}})
	l.Before(ctx, m, def, stack[:definition.Words(def.Params)], frames)
	if err := call(); err != nil {
		l.Abort(ctx, m, def, err)
		return err
	}
	l.After(ctx, m, def, stack[:definition.Words(def.Results)])
	return nil
}

// described is as much of a function as a frame needs.
type described struct {
	api.Function
	def *definition.Function
}

func (d described) Definition() api.FunctionDefinition { return d.def }
