package traces

import (
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// FindCause finds a cause in a line of a log, and adds it to t. It ignores the kinds and the fields
// that it does not know.
func FindCause(s string, t *trace.Trace) (Span, bool) {
	words, span, ok := findTag(s, 0, syntax.CauseTag)
	if !ok {
		return Span{}, false
	}
	if lead := strings.LastIndex(s[:span.Start], syntax.CauseLead); lead >= 0 && span.Start > lead+len(syntax.CauseLead) {
		span.Start = lead
	}
	kind, rest, _ := strings.Cut(words, " ")
	f := causeFields{}
	for field := range strings.FieldsSeq(rest) {
		key, value, _ := strings.Cut(field, "=")
		f[key] = syntax.Unescape(value)
	}
	switch kind {
	case syntax.FaultCause:
		t.Fault = &trace.Fault{Address: f.unsigned("address"), MemoryBytes: f.unsigned("memory_bytes")}
	case syntax.LimitCause:
		t.Limit = &trace.Limit{Resource: f["resource"], Wanted: f.unsigned("wanted"), Allowed: f.unsigned("allowed"), Setting: f["setting"]}
	case syntax.LinearStackCause:
		_, overflowed := f["overflowed"]
		t.LinearStack = &trace.LinearStack{BuildID: f["build_id"], Pointer: f.signed("pointer"), Top: f.signed("top"), Overflowed: overflowed}
	}
	return span, true
}

// causeFields are those in a cause's brackets. A number that is missing or malformed is 0.
type causeFields map[string]string

func (f causeFields) unsigned(key string) uint64 {
	n, _ := strconv.ParseUint(f[key], 10, 64)
	return n
}

func (f causeFields) signed(key string) int64 {
	n, _ := strconv.ParseInt(f[key], 10, 64)
	return n
}

// CauseLines returns the lines of t's text that give its causes, without their indentation.
func CauseLines(t trace.Trace) (lines []string) {
	for line := range strings.Lines(trace.Trace{Fault: t.Fault, Limit: t.Limit, LinearStack: t.LinearStack}.String()) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, syntax.CauseLead) {
			lines = append(lines, line)
		}
	}
	return lines
}
