package experimental

import (
	"context"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/contextkey"
)

// WithFunctionListenerFactory is for the context in which a module is compiled.
//
// A guest's module that has listeners is rewritten and compiled a second time. Its traces have no lines.
func WithFunctionListenerFactory(ctx context.Context, factory FunctionListenerFactory) context.Context {
	return with(ctx, contextkey.ListenerFactory, factory)
}

// A FunctionListenerFactory is asked about each function that a module defines, and may return nil.
type FunctionListenerFactory interface {
	NewFunctionListener(api.FunctionDefinition) FunctionListener
}

// FunctionListenerFactoryFunc makes a FunctionListenerFactory of a func.
type FunctionListenerFactoryFunc func(api.FunctionDefinition) FunctionListener

// NewFunctionListener calls f.
func (f FunctionListenerFactoryFunc) NewFunctionListener(def api.FunctionDefinition) FunctionListener {
	return f(def)
}

// A FunctionListener is told of a function's calls. Either After or Abort follows each Before.
type FunctionListener interface {
	// Before gets an iterator that has the calls of functions with listeners, and no program counters.
	Before(ctx context.Context, mod api.Module, def api.FunctionDefinition, params []uint64, stackIterator StackIterator)
	After(ctx context.Context, mod api.Module, def api.FunctionDefinition, results []uint64)
	Abort(ctx context.Context, mod api.Module, def api.FunctionDefinition, err error)
}

// FunctionListenerFunc makes a FunctionListener of a func, which is its Before.
type FunctionListenerFunc func(context.Context, api.Module, api.FunctionDefinition, []uint64, StackIterator)

// Before calls f.
func (f FunctionListenerFunc) Before(ctx context.Context, mod api.Module, def api.FunctionDefinition, params []uint64, stackIterator StackIterator) {
	f(ctx, mod, def, params, stackIterator)
}

// After does nothing.
func (FunctionListenerFunc) After(context.Context, api.Module, api.FunctionDefinition, []uint64) {}

// Abort does nothing.
func (FunctionListenerFunc) Abort(context.Context, api.Module, api.FunctionDefinition, error) {}

// MultiFunctionListenerFactory returns a factory whose listeners tell those of all the others, in order.
func MultiFunctionListenerFactory(factories ...FunctionListenerFactory) FunctionListenerFactory {
	factories = slices.Clone(factories)
	return FunctionListenerFactoryFunc(func(def api.FunctionDefinition) FunctionListener {
		var all listeners
		for _, factory := range factories {
			if l := factory.NewFunctionListener(def); l != nil {
				all = append(all, l)
			}
		}
		if all == nil {
			return nil
		}
		return all
	})
}

type listeners []FunctionListener

func (all listeners) Before(ctx context.Context, mod api.Module, def api.FunctionDefinition, params []uint64, stack StackIterator) {
	var frames []frame
	for stack.Next() {
		frames = append(frames, frame{stack.Function(), stack.ProgramCounter()})
	}
	for _, l := range all {
		l.Before(ctx, mod, def, params, &frameIterator{rest: frames})
	}
}

func (all listeners) After(ctx context.Context, mod api.Module, def api.FunctionDefinition, results []uint64) {
	for _, l := range all {
		l.After(ctx, mod, def, results)
	}
}

func (all listeners) Abort(ctx context.Context, mod api.Module, def api.FunctionDefinition, err error) {
	for _, l := range all {
		l.Abort(ctx, mod, def, err)
	}
}

// A StackIterator goes through frames, innermost first. Next must be called before the first.
type StackIterator interface {
	Next() bool
	Function() InternalFunction
	ProgramCounter() ProgramCounter
}

// A ProgramCounter is a place in a function.
type ProgramCounter uint64

// An InternalFunction is the function of a frame.
type InternalFunction interface {
	Definition() api.FunctionDefinition
	// SourceOffsetForPC returns the offset in the code section, or zero if that is not known.
	SourceOffsetForPC(pc ProgramCounter) uint64
}

// An InternalModule shows all of a module's globals. Pith's modules are not of this type, but package wazerotest's are.
type InternalModule interface {
	api.Module
	NumGlobal() int
	Global(i int) api.Global
}

// A StackFrame is made up, to test a listener with.
type StackFrame struct {
	Function     api.Function
	Params       []uint64
	Results      []uint64
	PC           uint64
	SourceOffset uint64
}

// NewStackIterator goes through the frames from the last to the first.
func NewStackIterator(stack ...StackFrame) StackIterator {
	var frames []frame
	for _, f := range slices.Backward(stack) {
		frames = append(frames, frame{givenFunction{f.Function.Definition(), f.SourceOffset}, ProgramCounter(f.PC)})
	}
	return &frameIterator{rest: frames}
}

// BenchmarkFunctionListener tells listener n times of a call and its return. The call is that of the first frame.
func BenchmarkFunctionListener(n int, module api.Module, stack []StackFrame, listener FunctionListener) {
	ctx, def := context.Background(), stack[0].Function.Definition()
	outermostFirst := slices.Clone(stack)
	slices.Reverse(outermostFirst)
	start, iterator := *NewStackIterator(outermostFirst...).(*frameIterator), new(frameIterator)
	for range n {
		*iterator = start
		listener.Before(ctx, module, def, stack[0].Params, iterator)
		listener.After(ctx, module, def, stack[0].Results)
	}
}

type frame struct {
	function InternalFunction
	pc       ProgramCounter
}

type frameIterator struct {
	frame
	rest []frame
}

func (it *frameIterator) Next() bool {
	if len(it.rest) == 0 {
		return false
	}
	it.frame, it.rest = it.rest[0], it.rest[1:]
	return true
}

func (it *frameIterator) Function() InternalFunction     { return it.function }
func (it *frameIterator) ProgramCounter() ProgramCounter { return it.pc }

type givenFunction struct {
	def    api.FunctionDefinition
	offset uint64
}

func (f givenFunction) Definition() api.FunctionDefinition      { return f.def }
func (f givenFunction) SourceOffsetForPC(ProgramCounter) uint64 { return f.offset }
