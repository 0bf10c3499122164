package trace

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	indent      = "  "
	frameTag    = "[pith:"
	imageTag    = "[pith-image:"
	hostTag     = "host"
	boundaryTag = "fiber-boundary"
	inlinedTag  = "(inlined)"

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
			for _, line := range AppendLines(nil, n, native[n]) {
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

// AppendLines appends the lines of the native frame with the given number.
func AppendLines(dst []Line, number int, native []Frame) []Line {
	dst = slices.Grow(dst, len(native))[:len(dst)+len(native)]
	lines := dst[len(dst)-len(native):]
	var next Part
	for i := range native {
		l := &lines[i]
		l.Number, l.Part, l.Frame = number, next, native[i]
		if next.Source++; l.Inlined != InlinedInModule || i == len(native)-1 {
			if next = (Part{Call: next.Call + 1}); l.Part.Source == 0 {
				l.Part.Source = Whole
			}
		}
	}
	if len(lines) == 1 {
		lines[0].Part.Call = Whole
	}
	return dst
}

// Append appends the line's text, from its "#" to its "]".
func (l *Line) Append(b []byte) []byte {
	b = append(strconv.AppendInt(append(b, '#'), int64(l.Number), 10), ' ')
	if described := AppendSource(b, &l.Frame); len(described) > len(b) {
		b = append(described, ' ')
	}
	b = append(b, frameTag...)
	switch {
	case l.Host:
		b = append(b, hostTag...)
	case l.FiberBoundary:
		b = append(b, boundaryTag...)
	default:
		b = l.appendPlace(b)
	}
	if l.HasFunc {
		b = strconv.AppendUint(append(b, " func="...), uint64(l.Func), 10)
	}
	if l.Offset != 0 {
		b = strconv.AppendUint(append(b, " wasm=0x"...), uint64(l.Offset), 16)
	}
	if l.Access != "" {
		b = appendAccess(b, l.Access)
	}
	if l.Values != "" {
		b = append(b, " "+valuesTag...)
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

// AppendSource appends "NAME(VALUES) at FILE:LINE:COLUMN (inlined)", leaving out what is not known.
func AppendSource(b []byte, f *Frame) []byte {
	start := len(b)
	word := func(w string) {
		if len(b) > start {
			b = append(b, ' ')
		}
		b = append(b, w...)
	}
	b = AppendEscaped(AppendEscaped(b, f.Name), f.Values)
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
	for {
		n := harmlessPrefix(s)
		if b, s = append(b, s[:n]...), s[n:]; s == "" {
			return b
		}
		r, size := utf8.DecodeRuneInString(s)
		structural := r == '#' && isNumber(s[1:]) || strings.HasPrefix(s, "[pith") || isEscape(s)
		if structural || !unicode.IsGraphic(r) || r == utf8.RuneError && size == 1 {
			for _, c := range []byte(s[:size]) {
				b = fmt.Appendf(b, `\x%02x`, c)
			}
		} else {
			b = append(b, s[:size]...)
		}
		s = s[size:]
	}
}

// harmlessPrefix counts the bytes at the start of s that never need an escape. Names and paths are
// most of what the symbolizer writes, so it tests eight bytes at a time.
func harmlessPrefix(s string) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(s); n += 8 {
		// While all bytes are printable ASCII, none of these sums carries from one to the next.
		w := binary.LittleEndian.Uint64([]byte(s[n : n+8]))
		unprintable := w | (w + ones) | (w - ' '*ones)
		special := ((w ^ '#'*ones) - ones) | ((w ^ '['*ones) - ones) | ((w ^ '\\'*ones) - ones)
		if (unprintable|special)&tops != 0 {
			break
		}
	}
	for n < len(s) && ' ' <= s[n] && s[n] <= '~' && s[n] != '#' && s[n] != '[' && s[n] != '\\' {
		n++
	}
	return n
}

// isNumber reports whether s starts with a word of digits.
func isNumber(s string) bool {
	rest := strings.TrimLeft(s, "0123456789")
	return len(rest) < len(s) && (rest == "" || rest[0] == ' ')
}

func isEscape(s string) bool {
	return len(s) >= 4 && s[:2] == `\x` && isHex(s[2]) && isHex(s[3])
}

func isHex(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'f'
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
