// Package traces makes and takes apart the values of package trace: it expands native frames,
// finds the lines of a trace in a log, and writes single lines and WAMR's form.
package traces

import (
	"slices"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// Native splits frames into native frames: each is a run of inlined frames and the one that ends it.
func Native(frames []trace.Frame) [][]trace.Frame {
	return syntax.Split(frames, func(f *trace.Frame) bool { return f.Inlined == trace.NotInlined })
}

// Calls splits frames into calls of wasm and host functions: each is a run of frames that were
// inlined in the module and the one that ends it.
func Calls(frames []trace.Frame) [][]trace.Frame {
	calls := syntax.Split(frames, func(f *trace.Frame) bool { return f.Inlined != trace.InlinedInModule })
	return slices.DeleteFunc(calls, func(call []trace.Frame) bool { return call[0].FiberBoundary })
}

// ChangeStacks replaces the frames of each of t's threads by what change returns. Copies of t stay as they are.
func ChangeStacks(t *trace.Trace, change func([]trace.Frame) []trace.Frame) {
	t.Frames, t.OtherThreads = change(t.Frames), append([]trace.Thread(nil), t.OtherThreads...)
	for i := range t.OtherThreads {
		t.OtherThreads[i].Frames = change(t.OtherThreads[i].Frames)
	}
}

// Addresses returns the native frames, each with only what takes no table to know.
func Addresses(frames []trace.Frame) []trace.Frame {
	var bare []trace.Frame
	for _, native := range Native(frames) {
		f := native[0]
		if f.IsGuest() {
			f = trace.Frame{BuildID: f.BuildID, Address: f.Address, Exact: f.Exact}
		}
		bare = append(bare, f)
	}
	return bare
}
