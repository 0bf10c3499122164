package exec

import (
	"iter"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// Frames returns those of the current call, which is in a host function or a service.
func (t *Thread) Frames() callstack.Frames { return t.framesOf(&t.m.guest) }

func (t *Thread) framesOf(g *guestState) callstack.Frames {
	frames := callstack.Frames{Return: sys.At[uint64](g.sp), FP: g.fp, End: g.link}
	if t.fibers == nil {
		frames.Floor = t.stack.bottom
	}
	return frames
}

// OuterFrames yields the frames of each call that waits for the current one.
func (t *Thread) OuterFrames() iter.Seq[callstack.Frames] {
	return func(yield func(callstack.Frames) bool) {
		for i := range t.outer {
			if !yield(t.framesOf(&t.outer[i].guest)) {
				return
			}
		}
	}
}

// Nested reports whether a host function has made the current call.
func (t *Thread) Nested() bool { return len(t.outer) > 0 }

// WithStack calls use while no other goroutine walks the stack, and tells it whether a host function is running.
func (t *Thread) WithStack(use func(inHost bool)) {
	inHost := t.loan.recall()
	if inHost {
		defer t.loan.offer()
	}
	use(inHost)
}

// HostStack returns the stack during a host call. A host function can ask for it only WithStack.
func (t *Thread) HostStack() *callstack.Segment {
	if t.call.stack == nil {
		t.call.stack = t.hostSegment(&t.m.guest, t.OuterStack())
	}
	return t.call.stack
}

// OuterStack returns the stack of the calls that wait for the current one.
func (t *Thread) OuterStack() *callstack.Segment {
	known := len(t.outer)
	for known > 0 && t.outer[known-1].stack == nil {
		known--
	}
	var stack *callstack.Segment
	if known > 0 {
		stack = t.outer[known-1].stack
	}
	for i := known; i < len(t.outer); i++ {
		stack = t.hostSegment(&t.outer[i].guest, stack)
		t.outer[i].stack = stack
	}
	return stack
}

// hostSegment walks a call that is in a host function or a service.
func (t *Thread) hostSegment(g *guestState, outer *callstack.Segment) *callstack.Segment {
	f := sys.At[Func](g.ref)
	if f.isService() {
		return t.Walker.InService(new(callstack.Segment), t.framesOf(g), outer)
	}
	return t.Walker.InHost(t.options.Owner.ImportOf(f), t.framesOf(g), outer)
}

// signalStack returns the stack of a guest that a signal has stopped.
func (t *Thread) signalStack(kind frametable.SpanKind) *callstack.Segment {
	return t.Walker.Stopped(&t.m.interruption.Registers, kind, t.Frames(), t.OuterStack())
}
