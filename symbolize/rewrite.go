package symbolize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// changed reports whether anything in the line is to be replaced.
func (l *logLine) changed() bool {
	return slices.ContainsFunc(l.finds, (*find).changed)
}

func (f *find) changed() bool {
	return len(f.resolved) > 0 || f.trace != nil || slices.ContainsFunc(f.quoted, (*logLine).changed)
}

// append appends the line, rewritten. If it has one frame, it is repeated for each frame that
// replaces that one, so that all have the log's prefix and suffix.
func (l *logLine) append(b []byte) []byte {
	if len(l.finds) == 1 && len(l.finds[0].resolved) > 0 {
		f := l.finds[0]
		colours := logline.Colours(l.text[f.Start:f.End])
		for i := range f.resolved {
			if i > 0 {
				b = append(b, cmp.Or(l.end, "\n")...)
			}
			b = f.appendLine(append(b, l.text[:f.Start]...), i)
			b = append(append(b, colours...), l.text[f.End:]...)
		}
		return append(b, l.end...)
	}
	from := 0
	for _, f := range l.finds {
		if f.changed() {
			b = append(f.append(append(b, l.text[from:f.Start]...)), logline.Colours(l.text[f.Start:f.End])...)
			from = f.End
		}
	}
	return append(append(b, l.text[from:]...), l.end...)
}

func (f *find) append(b []byte) []byte {
	switch {
	case f.trace != nil:
		text, _ := json.Marshal(f.trace) // it was read from JSON
		return append(b, text...)
	case f.quoted != nil:
		var text []byte
		for _, l := range f.quoted {
			text = l.append(text)
		}
		return logline.AppendString(b, string(text))
	}
	for i := range f.resolved {
		if i > 0 {
			b = append(b, ' ')
		}
		b = f.appendLine(b, i)
	}
	return b
}

// appendLine appends one of the frames that replace f. Those of other engines are written like
// Pith's, less the build ID and the address.
func (f *find) appendLine(b []byte, i int) []byte {
	line := &f.resolved[i]
	if !f.foreign {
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
