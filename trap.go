package pith

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/trace"
)

// A Trap is the error of a call that a guest did not finish.
//
// If a host function calls back into a guest and returns the resulting Trap, wrapped or not, the
// outer call's Trap has the same kind and starts at the same frame.
//
// A Trap matches [ErrLimit] if the heap was full, or if the guest failed after a memory.grow or a
// table.grow was refused. A refusal counts until the outermost call ends, or a later instruction of its
// kind succeeds. It does not count for an interruption, or an exit with the code 0.
type Trap struct {
	Kind TrapKind
	// Err is the error that a host function returned, the context's error, [ErrClosed] or an
	// [*Exception]. It is nil for any other trap.
	Err error

	// The stack is kept in the pieces between host calls, which the traps of nested calls share,
	// so that passing a trap outwards takes the same time at any depth.
	unwound *unwoundStack
	outer   *callstack.Segment
	// ends is set in a call that is nested deeply, and is shared by the traps that have one stack.
	ends   func() Trace
	causes vm.Causes
	// decoded takes the place of those in a trap that was read from JSON.
	decoded *trace.Trace

	messageOnce sync.Once
	message     string
	// text is what Error last returned, until the trap of the outer call takes it out of its message.
	text atomic.Pointer[string]
}

// An unwoundStack lists the pieces of stack that a trap has left, outermost first.
type unwoundStack struct {
	segment *callstack.Segment
	inner   *unwoundStack
}

const (
	// maxMessage bounds a message that a guest can make grow.
	maxMessage = 4 << 10

	// Each host function that wraps an error keeps a copy of its text, and a guest chooses how many of
	// them wait. So past deepNesting calls, the text has nestedFrames at each end, in nestedSize bytes.
	deepNesting  = 4
	nestedFrames = 4
	nestedSize   = 2 << 10
)

// Frames returns the whole stack at the time of the trap, innermost frame first.
func (t *Trap) Frames() []Frame {
	return t.Trace().Frames
}

func (t *Trap) stack() (list callstack.Segments) {
	for u := t.unwound; u != nil; u = u.inner {
		list = append(list, u.segment)
	}
	slices.Reverse(list)
	return t.outer.AppendTo(list)
}

// Message returns the reason for the trap, without the stack: Err's text, or else the kind's, or
// "stack overflow in linear memory" for a [TrapMemoryBounds] that is one.
func (t *Trap) Message() string {
	return t.explain(Trace{}).Message
}

// errText returns the text of Err, less the stack of a trap or an exception that it wraps.
func (t *Trap) errText() string {
	t.messageOnce.Do(func() {
		if e, ok := t.Err.(*Exception); ok { //nolint:errorlint // One that is wrapped has more to say.
			t.message = e.message()
			return
		}
		t.message = t.Err.Error()
		if inner, ok := errors.AsType[*Trap](t.Err); ok {
			if text := inner.text.Swap(nil); text != nil && strings.Contains(t.message, *text) {
				t.message = strings.Replace(t.message, *text, inner.Message(), 1)
			} else {
				t.message = strings.Replace(t.message, inner.format(), inner.Message(), 1)
			}
			t.message = syntax.Cut(t.message, maxMessage)
		} else if e, ok := errors.AsType[*Exception](t.Err); ok {
			t.message = strings.Replace(t.message, e.Error(), e.message(), 1)
		}
	})
	return t.message
}

// Error returns the message and what led to the trap, followed by the stack in the form that
// "pith symbolize" reads. It has at most 64 KiB.
func (t *Trap) Error() string {
	text := t.format()
	t.text.Store(&text)
	return text
}

func (t *Trap) format() string {
	if t.ends != nil {
		return strings.TrimSuffix(t.explain(t.ends()).Shorten(nestedSize).String(), "\n")
	}
	return strings.TrimSuffix(t.ShortTrace().String(), "\n")
}

// Trace returns the message, what led to the trap, and the whole stack, with the builds that its frames
// came from.
func (t *Trap) Trace() Trace {
	return t.explain(t.stack().Describe())
}

// ShortTrace is like [Trap.Trace], but takes little memory however deep the stack is. Past 1,024 native
// frames, it has Gaps for those that repeat, and for the middle if that is not enough.
func (t *Trap) ShortTrace() Trace {
	return t.explain(t.stack().Summarize())
}

// explain completes a trace that has only the trap's frames.
func (t *Trap) explain(tr Trace) Trace {
	if t.decoded != nil {
		tr = *t.decoded
		traces.ChangeStacks(&tr, slices.Clone)
		return tr
	}
	tr.Kind, tr.Message = trace.KindTrap, t.Kind.String()
	if t.Kind == TrapInterrupted {
		tr.Kind = trace.KindInterrupt
	}
	if t.Err != nil && t.errText() != tr.Message {
		tr.Message, tr.Cause = t.errText(), tr.Message
	}
	t.causes.Describe(&tr)
	return tr
}

// Is reports whether target is [ErrLimit], and a limit led to the trap.
func (t *Trap) Is(target error) bool {
	return target == ErrLimit && (t.causes.Refusal != nil || t.decoded != nil && t.decoded.Limit != nil)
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
	t := &Trap{Err: stop.Err, unwound: &unwoundStack{segment: stop.Stack}, outer: stop.Stack.Outer, causes: stop.Causes}
	switch stop.Reason {
	case exec.Trapped:
		t.Kind = trapKinds[stop.Trap]
	case exec.HostFailed:
		t.Kind = TrapHostError
	case exec.Interrupted:
		t.Kind = TrapInterrupted
	case exec.Threw:
		t.Kind, t.Err = TrapException, &Exception{stop.Exception}
		// It is caught or rethrown in its own store, so only another can add frames to these.
		t.unwound, t.outer = nil, stop.Stack
		return t
	}
	if stop.Nesting > deepNesting {
		t.ends = sync.OnceValue(func() Trace { return t.stack().DescribeEnds(nestedFrames) })
	}
	if inner, ok := errors.AsType[*Trap](stop.Err); ok {
		if t.ends != nil && inner.ends != nil && inner.outer == stop.Stack {
			t.ends = inner.ends
		}
		t.unwound.inner = inner.unwound
		if inner.unwound == nil {
			for s := inner.outer; s != nil; s = s.Outer {
				t.unwound.inner = &unwoundStack{s, t.unwound.inner}
			}
		}
		if stop.Reason == exec.HostFailed {
			t.Kind, t.causes = inner.Kind, inner.causes
		}
		if stop.Err == error(inner) { //nolint:errorlint // Only a trap that came back unwrapped adds nothing.
			t.Err = inner.Err
		}
	}
	return t
}
