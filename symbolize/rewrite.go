package symbolize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// changed reports whether anything in the line is to be replaced.
func (l logLine) changed() bool {
	return slices.ContainsFunc(l.finds, (*find).changed)
}

func (f *find) changed() bool {
	return len(f.resolved) > 0 || f.trace != nil || f.cause != "" || slices.ContainsFunc(f.lines, logLine.changed)
}

// append appends the line, rewritten.
func (l *logLine) append(b []byte) []byte {
	if len(l.finds) == 1 && l.finds[0].changed() {
		if f := l.finds[0]; f.frame != nil && !l.joined {
			return l.appendRepeated(b, len(f.resolved), func(b []byte, i int) []byte { return l.appendFrame(b, f, i) })
		} else if f.field.Quoting == logline.BareCell {
			cells := strings.Split(f.text(), l.newline)
			return l.appendRepeated(b, len(cells), func(b []byte, i int) []byte { return f.field.Append(b, cells[i]) })
		}
	}
	from := 0
	for _, f := range l.finds {
		if f.changed() {
			b, from = l.appendFind(append(b, l.text[from:f.Start]...), f), f.End
		}
	}
	return append(append(b, l.text[from:]...), l.end...)
}

// appendRepeated appends the line once for each of the n things that replace its one find, so that
// all have the log's prefix and suffix.
func (l *logLine) appendRepeated(b []byte, n int, appendOne func(b []byte, i int) []byte) []byte {
	for i := range n {
		if i > 0 {
			b = append(b, l.newline...)
		}
		b = append(appendOne(append(b, l.text[:l.finds[0].Start]...), i), l.text[l.finds[0].End:]...)
	}
	return append(b, l.end...)
}

// appendFind appends what replaces f, in its place.
func (l *logLine) appendFind(b []byte, f *find) []byte {
	switch {
	case f.trace != nil:
		text, _ := json.Marshal(f.trace) // it was read from JSON
		return append(b, text...)
	case f.cause != "":
		return append(b, f.cause...)
	case f.lines != nil:
		return f.field.Append(b, f.text())
	}
	between := " "
	if l.joined && len(l.finds) == 1 {
		between = l.newline + l.text[len(strings.TrimRight(l.text[:f.Start], " \t")):f.Start]
	}
	for i := range f.resolved {
		if i > 0 {
			b = append(b, between...)
		}
		b = l.appendFrame(b, f, i)
	}
	return b
}

// text returns the lines in a field, rewritten.
func (f *find) text() string {
	var text []byte
	for i := range f.lines {
		text = f.lines[i].append(text)
	}
	return string(text)
}

// appendFrame appends one of the frames that replace f, and then the colours that were in f.
func (l *logLine) appendFrame(b []byte, f *find, i int) []byte {
	if l.escaped {
		b = append(b, logline.EscapeMarkup(string(f.appendLine(nil, i)))...)
	} else {
		b = f.appendLine(b, i)
	}
	return append(b, logline.Colours(l.text[f.Start:f.End])...)
}

// appendLine appends one of the frames that replace f. Those of other engines are written like
// Pith's, less the build ID and the address.
func (f *find) appendLine(b []byte, i int) []byte {
	line := &f.resolved[i]
	if f.engine == pithEngine {
		return line.Append(b)
	}
	if line.Number != foreign.Unnumbered {
		b = fmt.Appendf(b, "#%d ", line.Number)
	}
	named := line.Frame
	named.Name = cmp.Or(named.Name, "??")
	b = traces.AppendSource(b, &named)
	switch {
	case line.Host:
		b = fmt.Appendf(b, " [host func=%d]", line.Func)
	case line.HasFunc && line.Offset != 0:
		b = fmt.Appendf(b, " [func=%d wasm=%#x]", line.Func, line.Offset)
	case line.HasFunc:
		b = fmt.Appendf(b, " [func=%d]", line.Func)
	case line.Offset != 0:
		b = fmt.Appendf(b, " [wasm=%#x]", line.Offset)
	}
	return b
}
