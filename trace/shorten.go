package trace

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

const (
	// overflowEnd is how many native frames are shown of each end of a stack overflow, if it has more
	// than three times as many. Nobody reads its middle.
	overflowEnd = 64
	// minSize is room for a message, the causes and a few frames.
	minSize = 2 << 10
)

// A brevity says how much of a trace's frames is kept.
type brevity struct {
	// text bounds the bytes of each name, path and list of values, and inlined the Frames of one native frame.
	text, inlined int
	// fewest is the number of native frames below which the next brevity is better.
	fewest int
}

// brevities are tried in order, once the whole of a trace has proved too long.
var brevities = [...]brevity{{text: 512, inlined: 64, fewest: 32}, {text: 128, inlined: 8, fewest: 2}, {text: 48, inlined: 1}}

// Shorten returns the trace with its repeated frames as Gaps. If its text would still take more than
// size bytes, which count as at least 2 KiB, long names are cut and the middle of the stack is left out.
// OtherThreads keeps each distinct stack once, and loses its last ones if shortening them is not enough.
func (t Trace) Shorten(size int) Trace {
	return t.fit(max(size, minSize), func(t *Trace) int { return len(t.text()) })
}

// fit returns as much of t as measure finds to be within size.
func (t Trace) fit(size int, measure func(*Trace) int) Trace {
	if len(t.OtherThreads) > 0 {
		return t.fitThreads(size, measure)
	}
	stack := t.stack()
	pieces, total := stack.pieces()
	most := min(shown(pieces), fold.MaxShown)
	if t.overflowed() && most > 3*overflowEnd {
		most = 2 * overflowEnd
	}
	short := t
	short.setStack(stack.withPieces(ends(pieces, most), total))
	if short.mayFit(size) && measure(&short) <= size {
		return short
	}
	t.cutAllButFrames(size)
	for _, b := range brevities {
		for n := most; n >= min(b.fewest, most); {
			short = t
			short.setStack(stack.withPieces(b.apply(ends(pieces, n)), total))
			short.dropUnusedImages()
			have := measure(&short)
			if have <= size {
				return short
			}
			n = min(n-1, int(int64(n)*int64(size)/int64(have)))
		}
	}
	return short
}

// mayFit spares measuring a trace whose names alone are too long. Frames may hold each twice.
func (t *Trace) mayFit(size int) bool {
	left := roomAfter(t.Frames, fold.Copies*size-len(t.Message))
	for i := range t.OtherThreads {
		left = roomAfter(t.OtherThreads[i].Frames, left)
	}
	return left >= 0
}

func roomAfter(frames []Frame, left int) int {
	for i := 0; i < len(frames) && left >= 0; i++ {
		f := &frames[i]
		left -= len(syntax.FrameTag) + len(f.Name) + len(f.File) + len(f.Values) + len(f.Access) + len(f.Module)
	}
	return left
}

// cutAllButFrames leaves most of size to the frames. An escape can make six bytes of one.
func (t *Trace) cutAllButFrames(size int) {
	const word = 64
	t.Message, t.Program = syntax.Cut(t.Message, size/16), syntax.Cut(t.Program, size/256)
	t.Kind, t.Cause = Kind(syntax.Cut(string(t.Kind), word)), syntax.Cut(t.Cause, word)
	if t.Limit != nil {
		t.Limit = &Limit{syntax.Cut(t.Limit.Resource, word), t.Limit.Wanted, t.Limit.Allowed, syntax.Cut(t.Limit.Setting, word)}
	}
	if t.LinearStack != nil {
		t.LinearStack = new(*t.LinearStack)
		t.LinearStack.BuildID = syntax.Cut(t.LinearStack.BuildID, word)
	}
}

func (t *Trace) dropUnusedImages() {
	used := map[string]bool{}
	use := func(frames []Frame) {
		for i := range frames {
			used[frames[i].BuildID] = true
		}
	}
	use(t.Frames)
	for i := range t.OtherThreads {
		use(t.OtherThreads[i].Frames)
	}
	t.Images = slices.DeleteFunc(slices.Clone(t.Images), func(image Image) bool { return !used[image.BuildID] })
}

// apply returns a copy of pieces with less in each frame.
func (b brevity) apply(pieces []piece) []piece {
	pieces = slices.Clone(pieces)
	for i := range pieces {
		native := make([][]Frame, len(pieces[i].native))
		for j, frames := range pieces[i].native {
			native[j] = b.cut(frames)
		}
		pieces[i].native = native
	}
	return pieces
}

// cut shortens one native frame. If that has too many calls, the innermost stands for all, so that
// the symbolizer can restore them.
func (b brevity) cut(native []Frame) []Frame {
	var note string
	if len(native) > b.inlined {
		note = fmt.Sprintf(" …(%d inlined calls omitted)…", len(native)-1)
		native = native[:1]
	}
	native = slices.Clone(native)
	for i := range native {
		f := &native[i]
		f.Name, f.File, f.Access = syntax.Cut(f.Name, b.text)+note, syntax.Cut(f.File, b.text), syntax.Cut(f.Access, b.text)
		f.Module = syntax.Cut(f.Module, b.text)
		f.Values = syntax.CutValues(f.Values, b.text)
	}
	if note != "" {
		native[0].Inlined = NotInlined
	}
	return native
}
