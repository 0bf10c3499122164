package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/sys"
)

// trapWords is a kind of trap as an error, in wazero's words.
type trapWords pith.TrapKind

func (w trapWords) Error() string {
	switch kind := pith.TrapKind(w); kind {
	case pith.TrapUnreachable:
		return "unreachable"
	case pith.TrapMemoryBounds:
		return "out of bounds memory access"
	case pith.TrapTableBounds, pith.TrapUndefinedElement, pith.TrapNullElement:
		return "invalid table access"
	case pith.TrapSignature:
		return "indirect call type mismatch"
	case pith.TrapDivideByZero:
		return "integer divide by zero"
	case pith.TrapIntegerOverflow:
		return "integer overflow"
	case pith.TrapInvalidConversion:
		return "invalid conversion to integer"
	case pith.TrapStackOverflow:
		return "stack overflow"
	case pith.TrapUnaligned:
		return "unaligned atomic"
	case pith.TrapUnshared:
		return "expected shared memory"
	case pith.TrapNullReference:
		return "null reference"
	default:
		return kind.String()
	}
}

// A panicked is what a host function has panicked with.
type panicked struct {
	value any
	// goStack is kept for a fault of the Go code, such as a nil pointer.
	goStack []byte
}

// recovered returns the error with which a host function fails, when it has panicked.
func recovered(value any) error {
	switch v := value.(type) {
	case *sys.ExitError:
		return v
	case *callError:
		return v.trap // Pith joins the stacks.
	case runtime.Error:
		return &panicked{value, debug.Stack()}
	}
	return &panicked{value: value}
}

// escaped returns the error for a panic that has come through Pith, from something that the host has put in a config or
// a context: a stream, a file system, a clock or an allocator. The guest's stack is gone by then.
func escaped(value any) error {
	if exit, ok := value.(*sys.ExitError); ok {
		return exit
	}
	p := &panicked{value: value}
	if _, fault := value.(runtime.Error); fault {
		p.goStack = debug.Stack()
	}
	return fmt.Errorf("%w%s%s", p, recoveredWords, p.goTrace())
}

const recoveredWords = " (recovered by wazero)"

// goTrace is what ends the text of its error.
func (p *panicked) goTrace() string {
	if p.goStack == nil {
		return ""
	}
	return "\n\nGo runtime stack trace:\n" + string(p.goStack)
}

func (p *panicked) Error() string { return fmt.Sprint(p.value) }

func (p *panicked) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// A callError is a trap, told in wazero's words and then with Pith's trace.
type callError struct {
	trap *pith.Trap
	text func() string
}

// newCallError makes the text at most once, since a stack can have millions of frames.
func newCallError(trap *pith.Trap) *callError {
	e := &callError{trap: trap}
	e.text = sync.OnceValue(e.format)
	return e
}

func (e *callError) Unwrap() error { return e.trap }

func (e *callError) Error() string { return e.text() }

func (e *callError) format() string {
	trace, first, last := e.trap.ShortTrace(), "wasm error: "+trapWords(e.trap.Kind).Error(), ""
	p, isPanic := e.trap.Err.(*panicked) //nolint:errorlint // One that is wrapped belongs to an inner call.
	switch {
	case isPanic:
		first, trace.Message, trace.Cause = p.Error()+recoveredWords, pith.TrapHostError.String(), ""
		if words, ok := p.value.(trapWords); ok {
			first = "wasm error: " + words.Error()
		}
		last = p.goTrace()
	case e.trap.Kind == pith.TrapStackOverflow:
		first = trapWords(e.trap.Kind).Error()
	}
	return first + "\nwasm stack trace:\n" + strings.TrimSuffix(trace.String(), "\n") + last
}

// explain returns what wazero would for the error of a call. If the call's context has ended, it may close the module.
func (m *Module) explain(ctx context.Context, err error) error {
	ended := ctx.Err()
	if !m.runtime.settings.CloseOnContextDone {
		ended = nil
	}
	if ended != nil {
		code := sys.ExitCodeContextCanceled
		if errors.Is(ended, context.DeadlineExceeded) {
			code = sys.ExitCodeDeadlineExceeded
		}
		_ = m.CloseWithExitCode(hostContext(ctx), code) // The call's error says more.
	}

	trap, trapped := err.(*pith.Trap) //nolint:errorlint // Pith does not wrap it.
	if trapped && isA[*panicked](trap.Err) {
		return newCallError(trap)
	}
	switch {
	case ended != nil && errors.Is(err, ended):
		return m.exit.Load()
	case trapped && isA[*sys.ExitError](trap.Err):
		return trap.Err
	case errors.Is(err, pith.ErrClosed) && m.IsClosed():
		return m.exit.Load()
	case trapped:
		return newCallError(trap)
	}
	return err
}

// isA does not look at what err wraps, which belongs to an inner call.
func isA[T error](err error) bool {
	_, ok := err.(T) //nolint:errorlint // That is its purpose.
	return ok
}
