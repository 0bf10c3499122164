package pith

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/trace"
)

// A TrapKind says why a guest stopped.
type TrapKind int

// The traps of the WebAssembly specification, and the other reasons for which a guest stops.
const (
	TrapUnreachable       TrapKind = iota + 1 // an unreachable instruction
	TrapMemoryBounds                          // an access outside a memory or a data segment
	TrapTableBounds                           // an access outside a table or an element segment
	TrapUndefinedElement                      // an indirect call with an index outside the table
	TrapNullElement                           // an indirect call to a null element
	TrapSignature                             // an indirect call to a function of another type
	TrapDivideByZero                          // an integer division or remainder by zero
	TrapIntegerOverflow                       // a quotient or converted float that does not fit
	TrapInvalidConversion                     // a conversion of NaN to an integer
	TrapStackOverflow                         // calls nested too deeply

	TrapHostError   // a host function returned Err
	TrapInterrupted // the context ended or the store was closed, as Err says

	TrapNullReference // a use of a null reference
	TrapCast          // a cast of a reference to a type that it does not have
	TrapArrayBounds   // an access outside an array
	TrapOutOfMemory   // an object that does not fit in the heap
	TrapException     // nothing caught the [*Exception] that Err is

	TrapConsumed  // a second use of a continuation
	TrapUnhandled // a suspend or switch with no handler since the last call from the host

	trapKindsEnd
)

var trapKinds = [abi.NumTraps]TrapKind{
	abi.TrapUnreachable:       TrapUnreachable,
	abi.TrapMemoryBounds:      TrapMemoryBounds,
	abi.TrapTableBounds:       TrapTableBounds,
	abi.TrapUndefinedElement:  TrapUndefinedElement,
	abi.TrapNullElement:       TrapNullElement,
	abi.TrapSignature:         TrapSignature,
	abi.TrapDivideByZero:      TrapDivideByZero,
	abi.TrapIntegerOverflow:   TrapIntegerOverflow,
	abi.TrapInvalidConversion: TrapInvalidConversion,
	abi.TrapStackOverflow:     TrapStackOverflow,
	abi.TrapNullReference:     TrapNullReference,
	abi.TrapCast:              TrapCast,
	abi.TrapArrayBounds:       TrapArrayBounds,
	abi.TrapOutOfMemory:       TrapOutOfMemory,
	abi.TrapConsumed:          TrapConsumed,
	abi.TrapUnhandled:         TrapUnhandled,
}

// String describes the kind, in the specification's words if it has any.
func (k TrapKind) String() string {
	switch k {
	case TrapHostError:
		return "host function failed"
	case TrapInterrupted:
		return "interrupted"
	case TrapException:
		return "uncaught exception"
	}
	if i := slices.Index(trapKinds[:], k); i >= 0 {
		return abi.Trap(i).String()
	}
	return fmt.Sprintf("TrapKind(%d)", int(k))
}

// A Trap is the error of a call that a guest did not finish.
//
// If a host function calls back into a guest and returns the resulting Trap, wrapped or not, the
// outer call's Trap has the same kind and starts at the same frame.
type Trap struct {
	Kind TrapKind
	// Err is the error that a host function returned, the context's error, [ErrClosed] or an
	// [*Exception]. It is nil for any other trap.
	Err error

	// The stack is kept in the pieces between host calls, which the traps of nested calls share,
	// so that passing a trap outwards takes the same time at any depth.
	unwound *unwoundStack
	outer   *vm.Segment
	// decoded takes the place of the stack in a trap that was read from JSON.
	decoded *trace.Trace

	messageOnce sync.Once
	message     string
}

// An unwoundStack lists the pieces of stack that a trap has left, outermost first.
type unwoundStack struct {
	frames []vm.Frame
	inner  *unwoundStack
}

// Frames returns the whole stack at the time of the trap, innermost frame first.
func (t *Trap) Frames() []Frame {
	return t.Trace().Frames
}

func (t *Trap) stack() *vm.Segment {
	stack := t.outer
	for u := t.unwound; u != nil; u = u.inner {
		stack = &vm.Segment{Frames: u.frames, Outer: stack}
	}
	return stack
}

// Message returns the reason for the trap, without the stack: Err's text, or else the kind's.
func (t *Trap) Message() string {
	t.messageOnce.Do(func() {
		if t.Err == nil {
			t.message = t.Kind.String()
			return
		}
		t.message = t.Err.Error()
		if inner, ok := errors.AsType[*Trap](t.Err); ok {
			t.message = strings.Replace(t.message, inner.Error(), inner.Message(), 1)
		}
		if e, ok := errors.AsType[*Exception](t.Err); ok {
			t.message = strings.Replace(t.message, e.Error(), e.message(), 1)
		}
	})
	return t.message
}

// Error returns the message, followed by the stack in the form that "pith symbolize" reads.
func (t *Trap) Error() string {
	return strings.TrimSuffix(t.Trace().String(), "\n")
}

// Trace returns the message and the stack, with the builds that its frames came from.
func (t *Trap) Trace() Trace {
	if t.decoded != nil {
		tr := *t.decoded
		tr.Frames = slices.Clone(tr.Frames)
		return tr
	}
	tr := t.stack().Describe()
	tr.Kind, tr.Message = trace.KindTrap, t.Message()
	if t.Kind == TrapInterrupted {
		tr.Kind = trace.KindInterrupt
	}
	if kind := t.Kind.String(); kind != tr.Message {
		tr.Cause = kind
	}
	return tr
}

// Unwrap returns Err.
func (t *Trap) Unwrap() error {
	return t.Err
}

// publicError gives the runtime's errors their exported types. It must not use a store, which may be
// another goroutine's by now, or freed.
func publicError(err error) error {
	if stop, ok := errors.AsType[*vm.Stop](err); ok {
		return newTrap(stop)
	}
	if link, ok := errors.AsType[*vm.LinkError](err); ok {
		return newLinkError(link)
	}
	return err
}

func newTrap(stop *vm.Stop) *Trap {
	t := &Trap{Err: stop.Err, unwound: &unwoundStack{frames: stop.Stack.Frames}, outer: stop.Stack.Outer}
	switch stop.Reason {
	case vm.Trapped:
		t.Kind = trapKinds[stop.Trap]
	case vm.HostFailed:
		t.Kind = TrapHostError
	case vm.Interrupted:
		t.Kind = TrapInterrupted
	case vm.Threw:
		t.Kind, t.Err = TrapException, &Exception{stop.Exception}
		// It is caught or rethrown in its own store, so only another can add frames to these.
		t.unwound, t.outer = nil, stop.Stack
		return t
	}
	if inner, ok := errors.AsType[*Trap](stop.Err); ok {
		t.unwound.inner = inner.unwound
		if inner.unwound == nil {
			for s := inner.outer; s != nil; s = s.Outer {
				t.unwound.inner = &unwoundStack{s.Frames, t.unwound.inner}
			}
		}
		if stop.Reason == vm.HostFailed {
			t.Kind = inner.Kind
		}
		if stop.Err == error(inner) { //nolint:errorlint // Only a trap that came back unwrapped adds nothing.
			t.Err = inner.Err
		}
	}
	return t
}
