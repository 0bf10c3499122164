package traces

import (
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/trace"
)

// Expand returns the Frames of the native frame raw, given the wasm calls that it holds, innermost
// first. With no calls, that is raw alone.
func Expand(raw trace.Frame, calls []debuginfo.Frame) []trace.Frame {
	return AppendExpanded(nil, raw, calls)
}

// AppendExpanded appends what Expand returns.
func AppendExpanded(frames []trace.Frame, raw trace.Frame, calls []debuginfo.Frame) []trace.Frame {
	if len(calls) == 0 {
		return append(frames, raw)
	}
	for _, call := range calls {
		f := trace.Frame{
			BuildID: raw.BuildID, Address: raw.Address, Exact: raw.Exact,
			Module: call.Module, Func: uint32(call.OwnFunc), HasFunc: call.HasFunc, Offset: call.Offset, Name: call.Name,
		}
		if len(call.Source) == 0 {
			frames = append(frames, f)
		}
		for i, p := range call.Source {
			f.Name, f.File, f.Line, f.Column, f.Inlined = p.Function, p.File, p.Line, p.Column, trace.InlinedInModule
			if f.Name == "" && i == len(call.Source)-1 {
				f.Name = call.Name
			}
			frames = append(frames, f)
		}
		frames[len(frames)-1].Inlined = trace.InlinedByPith
	}
	last := &frames[len(frames)-1]
	last.Inlined, last.Values = trace.NotInlined, nameValues(raw.Values, calls[len(calls)-1].Locals)
	return frames
}
