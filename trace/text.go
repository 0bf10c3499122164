package trace

import (
	"fmt"

	"github.com/pithwasm/pith/internal/traces/syntax"
)

const indent = "  "

// String returns the text that "pith symbolize" reads, as [Trace.Shorten] leaves it for 64 KiB. Every
// line ends in a newline.
func (t Trace) String() string {
	var text []byte
	t.fit(syntax.MaxSize, func(t *Trace) int {
		text = t.text()
		return len(text)
	})
	return string(text)
}

func (t *Trace) text() []byte {
	var b []byte
	if t.Kind != "" {
		b = syntax.AppendEscaped(append(b, "wasm "+t.Kind+": "...), t.Message)
		b = append(b, '\n')
	}
	b = t.appendCauses(b)
	for _, image := range t.Images {
		b = fmt.Appendf(b, "%s%s%s version=%s", indent, syntax.ImageTag, image.BuildID, image.Version)
		if image.Target != "" {
			b = append(append(b, " target="...), image.Target...)
		}
		for _, option := range image.Options {
			b = append(append(b, ' '), option...)
		}
		b = append(b, "]\n"...)
	}
	if s := t.LinearStack; s != nil && !s.Overflowed {
		b = s.appendLine(b) // after the header, from which a lost debug file can be made again
	}
	return t.appendStacks(b)
}

func (t *Thread) appendFrames(b []byte) []byte {
	pieces, total := t.pieces()
	next := 0
	for _, p := range append(pieces, piece{number: total}) {
		if p.number > next {
			b = fmt.Appendf(b, indent+syntax.OmittedFrames+"\n", next, p.number-1)
		}
		b, next = p.appendLines(b), p.end()
	}
	return b
}

func (p piece) appendLines(b []byte) []byte {
	for n, native := range p.native {
		parts := syntax.Parts{Frames: len(native)}
		for i := range native {
			f := &native[i]
			b = f.AppendTo(syntax.AppendNumber(append(b, indent...), p.number+n))
			part := parts.Next(f.Inlined == InlinedInModule)
			if f.IsGuest() {
				b = part.Mark(b)
			}
			b = append(b, '\n')
		}
	}
	switch {
	case p.repeats == 0:
		return b
	case len(p.native) == 1:
		return fmt.Appendf(b, indent+syntax.RepeatedFrame+"\n", p.number, p.repeats)
	}
	return fmt.Appendf(b, indent+syntax.RepeatedFrames+"\n", p.number, p.number+len(p.native)-1, p.repeats)
}
