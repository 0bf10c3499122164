package trace

import (
	"fmt"

	"github.com/pithwasm/pith/internal/traces/syntax"
)

const indent = "  "

// String returns the text that "pith symbolize" reads, with repeated frames folded. Every
// line ends in a newline.
func (t Trace) String() string {
	var b []byte
	if t.Kind != "" {
		b = syntax.AppendEscaped(append(b, "wasm "+t.Kind+": "...), t.Message)
		b = append(b, '\n')
	}
	for _, image := range t.Images {
		b = fmt.Appendf(b, "%s%s%s version=%s", indent, syntax.ImageTag, image.BuildID, image.Version)
		for _, option := range image.Options {
			b = append(append(b, ' '), option...)
		}
		b = append(b, "]\n"...)
	}
	native := syntax.Split(t.Frames, func(f *Frame) bool { return f.Inlined == NotInlined })
	pieces := fold(native)
	if t.overflowed() && len(pieces) > 3*overflowEnd {
		head, tail := pieces[:overflowEnd], pieces[len(pieces)-overflowEnd:]
		b = appendPieces(b, native, head)
		b = fmt.Appendf(b, indent+syntax.OmittedFrames+"\n", head[len(head)-1].end(), tail[0].start-1)
		pieces = tail
	}
	return string(appendPieces(b, native, pieces))
}

func appendPieces(b []byte, native [][]Frame, pieces []piece) []byte {
	for _, p := range pieces {
		for n := p.start; n < p.start+p.length; n++ {
			parts := syntax.Parts{Frames: len(native[n])}
			for i := range native[n] {
				f := (*syntax.Frame[Inlining])(&native[n][i])
				b = append(f.AppendLine(append(b, indent...), n, parts.Next(f.Inlined == InlinedInModule)), '\n')
			}
		}
		switch {
		case p.repeats == 0:
		case p.length == 1:
			b = fmt.Appendf(b, indent+syntax.RepeatedFrame+"\n", p.start, p.repeats)
		default:
			b = fmt.Appendf(b, indent+syntax.RepeatedFrames+"\n", p.start, p.start+p.length-1, p.repeats)
		}
	}
	return b
}
