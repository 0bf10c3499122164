package trace

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	indent     = "  "
	frameTag   = "[pith:"
	imageTag   = "[pith-image:"
	hostTag    = "host"
	inlinedTag = "(inlined)"

	foldTag        = "... frame"
	repeatedFrame  = foldTag + " #%d repeats %d more times"
	repeatedFrames = foldTag + "s #%d to #%d repeat %d more times"
	omittedFrames  = foldTag + "s #%d to #%d omitted"
)

// String returns the trace as text, with repeated frames folded. Every line ends in a newline.
func (t Trace) String() string {
	var b []byte
	if t.Kind != "" {
		b = AppendEscaped(append(b, "wasm "+t.Kind+": "...), t.Message)
		b = append(b, '\n')
	}
	for _, image := range t.Images {
		b = fmt.Appendf(b, "%s%s%s version=%s", indent, imageTag, image.BuildID, image.Version)
		for _, option := range image.Options {
			b = append(append(b, ' '), option...)
		}
		b = append(b, "]\n"...)
	}
	native := Native(t.Frames)
	pieces := fold(native)
	if t.overflowed() && len(pieces) > 3*overflowEnd {
		head, tail := pieces[:overflowEnd], pieces[len(pieces)-overflowEnd:]
		b = appendPieces(b, native, head)
		b = fmt.Appendf(b, indent+omittedFrames+"\n", head[len(head)-1].end(), tail[0].start-1)
		pieces = tail
	}
	return string(appendPieces(b, native, pieces))
}

func appendPieces(b []byte, native [][]Frame, pieces []piece) []byte {
	for _, p := range pieces {
		for n := p.start; n < p.start+p.length; n++ {
			for _, line := range Lines(n, native[n]) {
				b = append(line.Append(append(b, indent...)), '\n')
			}
		}
		switch {
		case p.repeats == 0:
		case p.length == 1:
			b = fmt.Appendf(b, indent+repeatedFrame+"\n", p.start, p.repeats)
		default:
			b = fmt.Appendf(b, indent+repeatedFrames+"\n", p.start, p.start+p.length-1, p.repeats)
		}
	}
	return b
}

// Whole stands in a Part for all of the frames that the index would choose among.
const Whole = -1

// Part says which of a native frame's Frames a line stands for, so that lines can be symbolized
// one at a time without any frame's being lost or doubled.
type Part struct {
	// Call counts the wasm calls in the native frame, from the innermost.
	Call int
	// Source counts the source functions in that call, from the innermost.
	Source int
}

// Line is one frame line of a trace's text.
type Line struct {
	// Number counts native frames from the innermost.
	Number int
	Part   Part
	Frame
}

// Lines returns the lines of the native frame with the given number.
func Lines(number int, native []Frame) []Line {
	lines := make([]Line, 0, len(native))
	calls := Calls(native)
	for c, call := range calls {
		for s, f := range call {
			part := Part{c, s}
			if len(call) == 1 {
				part.Source = Whole
			}
			if len(native) == 1 {
				part.Call = Whole
			}
			lines = append(lines, Line{number, part, f})
		}
	}
	return lines
}

// Append appends the line's text, from its "#" to its "]".
func (l *Line) Append(b []byte) []byte {
	b = append(strconv.AppendInt(append(b, '#'), int64(l.Number), 10), ' ')
	if described := AppendSource(b, &l.Frame); len(described) > len(b) {
		b = append(described, ' ')
	}
	b = append(b, frameTag...)
	if l.Host {
		b = append(b, hostTag...)
	} else {
		b = l.appendPlace(b)
	}
	if l.HasFunc {
		b = strconv.AppendUint(append(b, " func="...), uint64(l.Func), 10)
	}
	if l.Offset != 0 {
		b = strconv.AppendUint(append(b, " wasm=0x"...), uint64(l.Offset), 16)
	}
	return append(b, ']')
}

func (l *Line) appendPlace(b []byte) []byte {
	b = append(b, l.BuildID...)
	if l.Address != 0 {
		mark := "+0x"
		if l.Exact {
			mark = "@0x"
		}
		b = strconv.AppendUint(append(b, mark...), uint64(l.Address), 16)
	}
	if l.Part.Call != Whole {
		b = strconv.AppendInt(append(b, '/'), int64(l.Part.Call), 10)
		if l.Part.Source != Whole {
			b = strconv.AppendInt(append(b, '.'), int64(l.Part.Source), 10)
		}
	}
	return b
}

// AppendSource appends "NAME at FILE:LINE:COLUMN (inlined)", leaving out what is not known.
func AppendSource(b []byte, f *Frame) []byte {
	start := len(b)
	word := func(w string) {
		if len(b) > start {
			b = append(b, ' ')
		}
		b = append(b, w...)
	}
	b = AppendEscaped(b, f.Name)
	if f.File != "" {
		word("at ")
		b = AppendEscaped(b, f.File)
		if f.Line != 0 {
			b = strconv.AppendUint(append(b, ':'), uint64(f.Line), 10)
			if f.Column != 0 {
				b = strconv.AppendUint(append(b, ':'), uint64(f.Column), 10)
			}
		}
	}
	if f.Inlined != NotInlined {
		word(inlinedTag)
	}
	return b
}

// AppendEscaped appends text that a module chose. Each byte that could control a terminal, or
// pass for part of a trace's structure, is written as \xNN.
func AppendEscaped(b []byte, s string) []byte {
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		structural := r == '#' && isNumber(s[i+1:]) ||
			r == '[' && strings.HasPrefix(s[i:], "[pith") ||
			r == '\\' && isEscape(s[i:])
		if structural || !unicode.IsGraphic(r) || r == utf8.RuneError && size == 1 {
			for _, c := range []byte(s[i : i+size]) {
				b = fmt.Appendf(b, `\x%02x`, c)
			}
		} else {
			b = append(b, s[i:i+size]...)
		}
		i += size
	}
	return b
}

// isNumber reports whether s starts with a word of digits.
func isNumber(s string) bool {
	rest := strings.TrimLeft(s, "0123456789")
	return len(rest) < len(s) && (rest == "" || rest[0] == ' ')
}

func isEscape(s string) bool {
	const digits = "0123456789abcdef"
	return len(s) >= 4 && s[:2] == `\x` && strings.IndexByte(digits, s[2]) >= 0 && strings.IndexByte(digits, s[3]) >= 0
}

func unescape(s string) string {
	if !strings.Contains(s, `\x`) {
		return s
	}
	var b []byte
	for len(s) > 0 {
		if !isEscape(s) {
			b, s = append(b, s[0]), s[1:]
			continue
		}
		c, _ := strconv.ParseUint(s[2:4], 16, 8) // isEscape has checked the digits
		b, s = append(b, byte(c)), s[4:]
	}
	return string(b)
}
