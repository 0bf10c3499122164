// Package logline sees through what logs do to text: colour codes, no-break spaces and JSON strings.
package logline

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
	"sort"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// Split yields each line of text and what ends it: "\n", "\r\n", "\r", or nothing for the last.
func Split(text string) iter.Seq2[string, string] {
	return func(yield func(line, end string) bool) {
		for text != "" {
			start := strings.IndexAny(text, "\r\n")
			if start < 0 {
				yield(text, "")
				return
			}
			end := start + 1
			if strings.HasPrefix(text[start:], "\r\n") {
				end++
			}
			if !yield(text[:start], text[start:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// NoBreakSpace is what a web page or a chat makes of a space in a log that is copied through it.
const NoBreakSpace = "\u00a0"

var (
	// controlSequence matches ECMA-48's control sequences, of which colours are one kind.
	controlSequence = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")
	decoration      = regexp.MustCompile(controlSequence.String() + "|" + NoBreakSpace)
)

// Plain is a line without its colour codes, and with ordinary spaces.
type Plain struct {
	Text string
	cuts []cut
}

// cut is a place where Text is shorter than the line.
type cut struct {
	at      int // in Text
	removed int // bytes, up to and including this cut
}

// NewPlain returns the plain form of a line.
func NewPlain(line string) Plain {
	if !strings.Contains(line, "\x1b") && !strings.Contains(line, NoBreakSpace) {
		return Plain{Text: line}
	}
	var p Plain
	var text []byte
	from := 0
	for _, m := range decoration.FindAllStringIndex(line, -1) {
		text, from = append(text, line[from:m[0]]...), m[1]
		if line[m[0]:m[1]] == NoBreakSpace {
			text = append(text, ' ')
		}
		p.cuts = append(p.cuts, cut{len(text), from - len(text)})
	}
	p.Text = string(append(text, line[from:]...))
	return p
}

// Original returns where a span of Text lies in the line, without the codes at its two ends.
func (p Plain) Original(span traces.Span) traces.Span {
	place := func(i int) int {
		n := sort.Search(len(p.cuts), func(n int) bool { return p.cuts[n].at > i })
		if n == 0 {
			return i
		}
		return i + p.cuts[n-1].removed
	}
	return traces.Span{Start: place(span.Start), End: place(span.End-1) + 1}
}

// Colours returns only the colour codes of text, which leave a terminal as text would.
func Colours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return ""
	}
	return strings.Join(controlSequence.FindAllString(text, -1), "")
}

// Strings yields the place and the contents of each JSON string in a line for which wanted,
// given it as it is written, returns true.
func Strings(line string, wanted func(string) bool) iter.Seq2[traces.Span, string] {
	return func(yield func(traces.Span, string) bool) {
		if !strings.Contains(line, `"`) {
			return
		}
		start := -1
		for i := 0; i < len(line); i++ {
			switch {
			case line[i] == '\\':
				i++
			case line[i] != '"':
			case start < 0:
				start = i
			default:
				var text string
				literal := line[start : i+1]
				if wanted(literal) && json.Unmarshal([]byte(literal), &text) == nil && !yield(traces.Span{Start: start, End: i + 1}, text) {
					return
				}
				start = -1
			}
		}
	}
}

// AppendString appends text as a JSON string.
func AppendString(b []byte, text string) []byte {
	buffer := bytes.NewBuffer(b)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // neither a string nor a buffer can fail
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
