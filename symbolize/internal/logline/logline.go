// Package logline sees through what logs do to text. It reads a log's lines, finds the fields in
// which other lines are quoted, removes colours and entities, and tells who wrote a line. It knows
// nothing of traces.
package logline

import (
	"html"
	"iter"
	"sort"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// Split yields each line of text and what ends it: "\n", "\r\n", "\r", or nothing for the last.
func Split(text string) iter.Seq2[string, string] {
	return func(yield func(line, end string) bool) {
		ends := "\n"
		if strings.Contains(text, "\r") {
			ends = "\r\n"
		}
		for text != "" {
			start := strings.IndexAny(text, ends)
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

// Plain is a line without its colour codes and entities, and with ordinary spaces.
type Plain struct {
	Text string
	// HadEntities is set if the line was escaped for HTML or XML.
	HadEntities bool
	cuts        []cut
}

// cut is a place where Text is shorter than the line.
type cut struct {
	at      int  // in Text
	removed int  // bytes, up to and including this cut
	code    bool // nothing took their place
}

// NewPlain returns the plain form of a line.
func NewPlain(line string) Plain {
	if !strings.Contains(line, "\x1b") && !strings.Contains(line, NoBreakSpace) && !strings.Contains(line, "&") {
		return Plain{Text: line}
	}
	var p Plain
	text := make([]byte, 0, len(line))
	for i := 0; i < len(line); {
		var n int
		var plain string
		switch line[i] {
		case '\x1b':
			n = controlLength(line[i:])
		case NoBreakSpace[0]:
			if strings.HasPrefix(line[i:], NoBreakSpace) {
				n, plain = len(NoBreakSpace), " "
			}
		case '&':
			n, plain = entity(line[i:])
			p.HadEntities = p.HadEntities || n > 0
		}
		if n == 0 {
			text, i = append(text, line[i]), i+1
			continue
		}
		text, i = append(text, plain...), i+n
		p.cuts = append(p.cuts, cut{len(text), i - len(text), plain == ""})
	}
	p.Text = string(text)
	return p
}

// controlLength returns the length of the ECMA-48 control sequence that s starts with, or 0.
func controlLength(s string) int {
	if !strings.HasPrefix(s, "\x1b[") {
		return 0
	}
	for i := 2; i < len(s) && ' ' <= s[i] && s[i] <= '~'; i++ {
		if s[i] >= '@' {
			return i + 1
		}
	}
	return 0
}

// entity returns the length and the meaning of the entity that s starts with, or 0.
func entity(s string) (int, string) {
	n := strings.IndexByte(s[:min(len(s), len("&#x10ffff;"))], ';') + 1
	plain := html.UnescapeString(s[:n])
	if n == 0 || strings.HasSuffix(plain, ";") {
		return 0, ""
	}
	return n, strings.Replace(plain, NoBreakSpace, " ", 1)
}

// Original returns where a span of Text lies in the line, without the codes at its two ends.
func (p Plain) Original(span traces.Span) traces.Span {
	place := func(i int, beforeCodes bool) int {
		n := sort.Search(len(p.cuts), func(n int) bool {
			c := p.cuts[n]
			return c.at > i || c.at == i && c.code && beforeCodes
		})
		if n == 0 {
			return i
		}
		return i + p.cuts[n-1].removed
	}
	return traces.Span{Start: place(span.Start, false), End: place(span.End, true)}
}

// Colours returns only the colour codes of text, which leave a terminal as text would.
func Colours(text string) string {
	var codes []byte
	for {
		i := strings.IndexByte(text, '\x1b')
		if i < 0 {
			return string(codes)
		}
		n := controlLength(text[i:])
		codes, text = append(codes, text[i:i+n]...), text[i+max(n, 1):]
	}
}
