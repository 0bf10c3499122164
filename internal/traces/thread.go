package traces

import (
	"strings"

	"github.com/pithwasm/pith/internal/traces/syntax"
)

// ThreadLine is the line that says whose stack follows.
type ThreadLine struct {
	// IDs has one thread, or all that have this stack.
	IDs []uint32
	// Other is set unless the stack is the trace's first.
	Other bool
	// More counts the threads after these, whether or not the trace shows them.
	More int
}

// FindThread finds a ThreadLine in a line of a log. It ignores fields that it does not know.
func FindThread(s string) (l ThreadLine, span Span, ok bool) {
	words, span, ok := findTag(s, 0, syntax.ThreadTag)
	list, fields, _ := strings.Cut(words, " ")
	if l.IDs = parseIDs(list); !ok || l.IDs == nil {
		return ThreadLine{}, Span{}, false
	}
	for field := range strings.FieldsSeq(fields) {
		switch key, value, _ := strings.Cut(field, "="); key {
		case syntax.OtherTag:
			l.Other = true
		case syntax.MoreKey:
			l.More, _ = parseCount(value)
		}
	}
	lead := strings.TrimSpace(string(syntax.AppendThreadWords(nil, l.IDs[0], len(l.IDs))))
	if before, found := strings.CutSuffix(strings.TrimRight(s[:span.Start], " \t"), lead); found {
		span.Start = len(before)
	}
	return l, span, true
}

// parseIDs returns nil unless it can read all of what syntax.AppendIDs wrote.
func parseIDs(list string) (ids []uint32) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, hasFirst := parseUint32(from)
		last, hasLast := parseUint32(to)
		if !hasFirst || !hasLast || last < first || last-first >= uint32(syntax.MaxAlike-len(ids)) {
			return nil
		}
		for i := range last - first + 1 {
			ids = append(ids, first+i)
		}
	}
	return ids
}
