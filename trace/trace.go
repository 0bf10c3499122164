// Package trace has the types of a guest's stack trace: what package pith reports, and package
// symbolize completes. It runs no guest, so a program that only stores or groups crashes needs no
// other part of Pith.
//
// The text and the JSON of a [Trace] only ever gain fields, so any version of Pith reads those of
// another. docs/traces.md specifies them.
package trace

import (
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/abi"
)

// A Trace is a guest's stack at one moment, and why it was taken.
type Trace struct {
	// Kind is the event that the trace belongs to.
	Kind Kind `json:"kind,omitempty"`
	// Message describes the event, such as "out of bounds memory access".
	Message string `json:"message,omitempty"`
	// Cause is the kind of trap in the words of pith.TrapKind, if Message is not just those.
	Cause string `json:"cause,omitempty"`
	// Fault, Limit and LinearStack say what led to a trap, as far as that is known.
	Fault       *Fault       `json:"fault,omitempty"`
	Limit       *Limit       `json:"limit,omitempty"`
	LinearStack *LinearStack `json:"linear_stack,omitempty"`
	// Thread is the ID of the thread whose stack Frames is, if its program has spawned any. The first has 0.
	Thread *uint32 `json:"thread,omitempty"`
	// Images describes the images that Frames and OtherThreads refer to.
	Images []Image `json:"images,omitempty"`
	// Frames lists the calls, innermost first.
	Frames []Frame `json:"frames"`
	// Omitted counts the native frames that are missing from Frames, and Gaps says where, in order.
	Omitted int   `json:"omitted,omitempty"`
	Gaps    []Gap `json:"gaps,omitempty"`
	// OtherThreads has the stacks of the program's other threads, by rising ID. A trap or an exit has none.
	OtherThreads []Thread `json:"other_threads,omitempty"`
	// OmittedThreads counts the threads that are missing from OtherThreads.
	OmittedThreads int `json:"omitted_threads,omitempty"`

	// A crash file of "pith run" also has the name of the program, the time of the crash, and the last
	// lines of the guest's standard error. The text leaves them out.
	Program string    `json:"program,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Stderr  []string  `json:"stderr,omitempty"`
}

// A Gap is Count native frames that a Trace leaves out. The first of them has the number First, which
// counts all native frames from the innermost, as the text does.
type Gap struct {
	First int `json:"first"`
	Count int `json:"count"`
	// Cycle, unless it is 0, says that they are repeats of that many native frames before them.
	Cycle int `json:"cycle,omitempty"`
}

// A Kind is the event that a trace belongs to.
type Kind string

// The kinds of trace.
const (
	KindTrap      Kind = "trap"      // the guest trapped, or a host function failed
	KindExit      Kind = "exit"      // the guest exited
	KindInterrupt Kind = "interrupt" // a timeout, a cancellation or a signal stopped the guest
	KindStack     Kind = "stack"     // the host asked for the stack
)

// An Image says how an image was built, which is what it takes to rebuild its debug file.
type Image struct {
	// BuildID is the image's GNU build ID in lower-case hexadecimal.
	BuildID string `json:"build_id"`
	// Version is the version of Pith that built it.
	Version string `json:"version"`
	// Target is the system and the processor that it is for, such as "linux/arm64". The traces of
	// Pith 0.1, which had only linux/amd64, have none.
	Target string `json:"target,omitempty"`
	// Options are the other flags of "pith build" that shaped it, each as "--name" or "--name=value".
	Options []string `json:"options,omitempty"`
}

// A Frame is one call on the stack, or a FiberBoundary. A field that is not known has its zero value.
// A guest's frame from Pith always has a BuildID and an Address, from which its debug file gives the rest.
//
// One native frame becomes several Frames when functions were inlined into it. They share a
// BuildID and an Address, and all but the last are Inlined.
type Frame struct {
	// Host marks a call of a host function, whose Name is its import's "module.name".
	Host bool
	// FiberBoundary marks no call, but the place between a fiber's calls and the function that resumed
	// it. Such a Frame has no other field.
	FiberBoundary bool

	// BuildID is the image's GNU build ID in lower-case hexadecimal.
	BuildID string
	// Address is the place in the image's code, as its ELF file and its debug file count.
	Address uint32
	// Exact is set if Address is the instruction that trapped or was interrupted. Otherwise it is
	// a return address, and the frame belongs to the instruction before it.
	Exact bool

	// Module names the core module in a component, by its name or else its number. It is "glue" for the
	// code between them, which has no Offset.
	Module string
	// Func is the function's index in its module, if HasFunc is set.
	Func    uint32
	HasFunc bool
	// Offset is the wasm instruction's offset in the .wasm file.
	Offset uint32

	// Name is the function's name, demangled.
	Name string
	// File, Line and Column are the position in the source.
	File         string
	Line, Column uint32

	// Inlined says who, if anyone, inlined this call into the function of the next Frame.
	Inlined Inlining

	// Values is what a recorded frame kept, as it follows the name in the text:
	// "(p=0x115c0, i=7)" for the arguments, and then " {sum=3, $4=0}" if there are locals.
	Values string

	// Access is the instruction of a trace's innermost frame, with the names of its type and field,
	// if it can fail on a null or a cast: "struct.get Point.x".
	Access string
}

// IsGuest reports whether f is a call of a guest's function.
func (f Frame) IsGuest() bool { return !f.Host && !f.FiberBoundary }

// An Inlining says which compiler inlined a call.
type Inlining uint8

// The ways in which a call can be inlined.
const (
	// NotInlined is a call that has a native frame.
	NotInlined Inlining = iota
	// InlinedByPith is a call of a wasm function. Other engines show it as a frame.
	InlinedByPith
	// InlinedInModule is a call that exists only in the source: the compiler that made the module
	// inlined it, so it has the Func and Offset of the next Frame.
	InlinedInModule
)

func (t Trace) overflowed() bool {
	return strings.Contains(t.Message, abi.TrapStackOverflow.String()) || t.LinearStack != nil && t.LinearStack.Overflowed
}
