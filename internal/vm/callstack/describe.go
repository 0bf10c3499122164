package callstack

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/trace"
)

// Describe looks up the frames of the segment, which may be nil, and of those below it.
func (s *Segment) Describe() trace.Trace {
	return s.AppendTo(nil).Describe()
}

// Describe looks up every frame. It needs no lock, and works after their images are closed.
func (list Segments) Describe() trace.Trace {
	return list.describe([]fold.Piece{{Length: list.len()}})
}

// Summarize is Describe for no more frames than any form of a trace can show. It folds the others, or
// leaves them out from the middle.
func (list Segments) Summarize() trace.Trace {
	n := list.len()
	if n <= fold.MaxShown {
		return list.Describe()
	}
	a, b := cursor{list: list}, cursor{list: list}
	return list.describe(fold.Ends(n, fold.MaxShown, func(i, j int) bool { return a.frame(i) == b.frame(j) }))
}

// DescribeEnds is Describe for that many frames at each end, and does not look at the others.
func (list Segments) DescribeEnds(frames int) trace.Trace {
	n := list.len()
	if n <= 2*frames {
		return list.Describe()
	}
	return list.describe([]fold.Piece{{Length: frames}, {Start: n - frames, Length: frames}})
}

// describe looks up the frames that pieces show. The last piece ends where the stack does.
func (list Segments) describe(pieces []fold.Piece) trace.Trace {
	var t trace.Trace
	// The trace's numbers are ahead of the list's by the frames that the walk skipped.
	c, next, ahead := cursor{list: list}, 0, 0
	skipTo := func(number, cycle int) {
		if number > next {
			t.Gaps, t.Omitted = append(t.Gaps, trace.Gap{First: next + ahead, Count: number - next, Cycle: cycle}), t.Omitted+number-next
			next = number
		}
	}
	described := make(map[Frame][]trace.Frame) // A deep stack has few distinct frames.
	for _, p := range pieces {
		skipTo(p.Start, 0)
		for ; next < p.Start+p.Length*min(p.Repeats+1, fold.Copies); next++ {
			f := c.frame(next)
			if f.Skipped {
				t.Gaps = append(t.Gaps, trace.Gap{First: next + ahead, Count: int(f.Offset)})
				t.Omitted, ahead = t.Omitted+int(f.Offset), ahead+int(f.Offset)-1
				continue
			}
			frames, ok := described[f]
			if !ok {
				frames = f.Describe()
				described[f] = frames
				if f.Code != nil {
					t.Images = f.Code.appendDescription(t.Images)
				}
			}
			t.Frames = append(t.Frames, frames...)
			if next == 0 && f.Code != nil {
				t.Frames[0].Access = f.Code.Symbolizer().Access(frames[0].Offset)
			}
		}
		skipTo(p.End(), p.Length)
	}
	return t
}

// Describe returns the calls that one native frame holds, innermost first.
func (f Frame) Describe() []trace.Frame {
	switch {
	case f.Boundary || f.Skipped: // What is skipped is fibers.
		return []trace.Frame{{FiberBoundary: true}}
	case f.Code == nil && f.Import == nil:
		return []trace.Frame{{Host: true}}
	case f.Code == nil:
		return []trace.Frame{{Host: true, Name: f.Import.Module + "." + f.Import.Name, Func: f.Import.Index, HasFunc: true, Values: f.record.valuesText()}}
	}
	raw := trace.Frame{BuildID: f.Code.Image.BuildID.String(), Address: image.CodeAddress + f.Offset, Exact: f.Kind != frametable.Call}
	if !raw.Exact {
		raw.Address++ // The lookup takes the call's last byte, and a trace shows the return address.
	}
	raw.Values = f.record.valuesText()
	calls := []frametable.Frame{f.record.call()} // A recorded frame shows only its record.
	if !f.Code.recording.on {
		calls = f.Code.Symbolizer().AppendCalls(nil, f.Offset, f.Kind)
	}
	return f.Code.Symbolizer().Expand(raw, calls)
}

// AppendCalls appends all that is known of the calls in a guest's frame, innermost first.
func (f Frame) AppendCalls(calls []frametable.Frame) []frametable.Frame {
	if more := f.Code.Symbolizer().AppendCalls(calls, f.Offset, f.Kind); len(more) > len(calls) {
		return more
	}
	return append(calls, f.record.call())
}

// appendDescription adds the code's image to a trace's list, unless it is there.
func (c *Code) appendDescription(images []trace.Image) []trace.Image {
	id := c.Image.BuildID.String()
	if slices.ContainsFunc(images, func(known trace.Image) bool { return known.BuildID == id }) {
		return images
	}
	return append(images, trace.Image{BuildID: id, Version: c.Image.Version, Target: c.Image.Target.String(), Options: strings.Fields(c.Image.Options)})
}
