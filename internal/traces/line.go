package traces

import (
	"slices"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// Line is one frame line of a trace's text.
type Line struct {
	// Number counts native frames from the innermost.
	Number int
	Part   syntax.Part
	trace.Frame
}

// AppendLines appends the lines of the native frame with the given number.
func AppendLines(dst []Line, number int, native []trace.Frame) []Line {
	dst = slices.Grow(dst, len(native))[:len(dst)+len(native)]
	lines, parts := dst[len(dst)-len(native):], syntax.Parts{Frames: len(native)}
	for i := range native {
		l := &lines[i]
		l.Number, l.Part, l.Frame = number, parts.Next(native[i].Inlined == trace.InlinedInModule), native[i]
	}
	return dst
}

// Append appends the line's text, from its "#" to its "]".
func (l *Line) Append(b []byte) []byte {
	b = l.AppendTo(syntax.AppendNumber(b, l.Number))
	if l.IsGuest() {
		return l.Part.Mark(b)
	}
	return b
}

// AppendSource appends the part of a frame's line between its number and its brackets.
func AppendSource(b []byte, f *trace.Frame) []byte {
	text := f.AppendTo(b)
	return text[:max(syntax.Brackets(text)-len(" "), len(b))]
}
