package symbolize

import (
	"encoding/json"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// scanJSON reads the traces in JSON in a line, and reports whether there are any.
func (s *scanner) scanJSON(l *logLine) bool {
	for from := 0; ; {
		i := strings.Index(l.text[from:], syntax.JSONStart)
		if i < 0 && strings.Contains(l.text[from:], strings.TrimPrefix(syntax.JSONStart, "{")) {
			i = sortedTrace(l.text[from:])
			if i < 0 {
				s.unread.addJSON(errReformatted, s.streams.place())
			}
		}
		if i < 0 {
			return l.finds != nil
		}
		from += i
		var t Trace
		decoder := json.NewDecoder(strings.NewReader(l.text[from:]))
		if err := decoder.Decode(&t); err != nil {
			s.unread.addJSON(err, s.streams.place())
			return true
		}
		s.found, s.unread.seen = true, true
		if s.rewriting() {
			t = s.trace(t)
		}
		s.streams.addTrace(t)
		end := from + int(decoder.InputOffset())
		l.finds, from = append(l.finds, &find{Span: traces.Span{Start: from, End: end}, trace: &t}), end
	}
}

// sortedTrace returns where the first object in text starts if that is a trace, whatever the order of its keys, or -1.
func sortedTrace(text string) int {
	start := strings.IndexByte(text, '{')
	var object map[string]json.RawMessage
	if start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&object) != nil || object["pith_trace"] == nil {
		return -1
	}
	return start
}
