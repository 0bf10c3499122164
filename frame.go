package pith

import (
	"context"

	"github.com/pithwasm/pith/internal/trace"
)

// A Frame is one call on a guest's stack. A field that is not known has its zero value.
//
//	Host     bool    the call of a host function, whose Name is its import's "module.name"
//	BuildID  string  the image's build ID, in hexadecimal
//	Address  uint32  the place in the image's code, as its ELF file and its debug file count
//	Exact    bool    Address is the instruction that trapped or was interrupted, not a return address
//	Func     uint32  the function's index in its module, if HasFunc is set
//	HasFunc  bool
//	Offset   uint32  the instruction's offset in the .wasm file
//	Name     string  the function's name
//	File     string  with Line and Column, the position in the source
//	Inlined          not zero if the call was inlined into the next frame's function
//	Values   string  what a standard frame recorded, such as "(p=0x115c0, i=7) {sum=3}"
//	Access   string  in the innermost frame, a named access or cast, such as "struct.get Point.x"
//
// A Frame with FiberBoundary set is no call, and has no other field. It lies between the calls on a
// fiber and the function that resumed that fiber. The IsGuest method is false for it and for the host's.
//
// A guest's frame always has a BuildID and an Address, from which its debug file gives the rest.
// The other fields are set as far as the image's own tables or records give them.
type Frame = trace.Frame

// A Trace is a guest's stack at one moment, with the builds that it came from. It is the type that
// package symbolize takes.
//
//	Kind     "trap", "exit", "interrupt" or "stack"
//	Message  what happened
//	Cause    the kind of trap, if Message is not just that
//	Images   each image's BuildID, and the Version and Options that built it
//	Frames   the calls, innermost first
//	Omitted  in a trace that was read from text, how many frames are missing from its middle
//
// Its String method and its JSON are the forms that "pith symbolize" reads. Its Fingerprint method
// returns a key for grouping crashes, once the frames have names.
type Trace = trace.Trace

// Trace returns the stack of the call that is in progress in the store, without ending it. It may
// be called from any goroutine, whether the guest is running or waits for a host function. If no
// call is in progress, the trace has no frames.
//
// A guest in its own code is paused for it, which can take about 20 ms. ctx limits the wait.
func (s *Store) Trace(ctx context.Context) (Trace, error) {
	stack, err := s.vm().Snapshot(ctx)
	if err != nil {
		return Trace{}, err
	}
	t := stack.Describe()
	t.Kind, t.Message = trace.KindStack, "running"
	if stack == nil {
		t.Message = "idle"
	}
	return t, nil
}
