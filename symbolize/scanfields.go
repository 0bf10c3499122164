package symbolize

import (
	"cmp"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// maxNesting is how deep fields inside fields are searched.
const maxNesting = 4

// holdsTrace is a closer look than that for marks, so that a string such as "0x10 - 1" in a log's
// prefix does not hide the frame after it.
func holdsTrace(text string, m marks) bool {
	text = logline.NewPlain(text).Text
	return strings.Contains(text, "[pith") || strings.Contains(text, "pith_trace") || dart.InTrace(text) || findParts(text, m, nil) != nil
}

// scanFields scans those of the fields that hold part of a trace, and reports whether any does.
func (s *scanner) scanFields(l *logLine, fields []logline.Field, around logline.Surroundings) bool {
	if len(around.Before) >= maxNesting {
		return false
	}
	var texts []string
	var framed bool
	for _, field := range fields {
		if !marksOf(l.text[field.Start:field.End]).has(allMarks) {
			continue
		}
		text, ok := field.Text(l.text)
		if m := marksOf(text); ok && m.has(allMarks) && holdsTrace(text, m) {
			l.finds, texts = append(l.finds, &find{Span: field.Span, field: field}), append(texts, text)
			framed = framed || hasFrame(text, m)
		}
	}
	if len(texts) == 0 || !framed && hasFrame(withoutFields(l), l.marks) {
		l.finds = nil
		return false
	}
	var before, after string
	for i, f := range l.finds {
		if i == 0 || startsRecord(l, i) {
			before, after = record(l, i)
			if f.field.Quoting == logline.JSONString {
				before, after = logline.SortMembers(before, after)
			}
		}
		escaped := l.escaped && f.field.Quoting != logline.Verbatim || f.field.Quoting == logline.Element || f.field.Quoting == logline.Attribute
		for text, end := range logline.Split(texts[i]) {
			inner := logLine{text: text, end: end, newline: cmp.Or(end, f.field.Newline(l.newline)), escaped: escaped}
			f.lines = append(f.lines, s.scanInner(inner, around.With(before, after)))
		}
	}
	return true
}

func withoutFields(l *logLine) string {
	return l.text[:l.finds[0].Start] + " " + l.text[l.finds[len(l.finds)-1].End:]
}

// startsRecord reports whether a field is in another object of JSON than the one before.
func startsRecord(l *logLine, field int) bool {
	return strings.Contains(l.text[l.finds[field-1].End:l.finds[field].Start], "}")
}

// record returns what is before and after the run of fields that starts with first. If the line has
// several objects with such fields, that is as far as this one's braces.
func record(l *logLine, first int) (before, after string) {
	last := first
	for last+1 < len(l.finds) && !startsRecord(l, last+1) {
		last++
	}
	before, after = l.text[:l.finds[first].Start], l.text[l.finds[last].End:]
	if first > 0 || last+1 < len(l.finds) {
		before = before[strings.LastIndexByte(before, '{')+1:]
		after, _, _ = strings.Cut(after, "}")
	}
	return before, after
}

func (s *scanner) scanInner(l logLine, around logline.Surroundings) logLine {
	l.marks = marksOf(l.text)
	if l.marks.has(allMarks) {
		s.scanLine(&l, nil, around)
	} else {
		s.streams.addText(around, l.text)
	}
	return l
}

// scanJoined scans a line as the lines that a log has made it of, and reports whether it has. A
// backslash may also be part of a path: in one of Pith's frames, in a prefix or in a message.
func (s *scanner) scanJoined(l *logLine, plain logline.Plain, parts []part, around logline.Surroundings) bool {
	var joints []traces.Span
	var sure, afterFrame bool
	for joint := range logline.Joints(l.text) {
		for len(parts) > 0 && (parts[0].kind != framePart || plain.Original(parts[0].Span).End <= joint.Start) {
			afterFrame, parts = afterFrame || parts[0].kind == framePart, parts[1:]
		}
		inFrame := len(parts) > 0 && plain.Original(parts[0].Span).Start < joint.Start
		if inFrame && parts[0].engine == pithEngine && l.text[joint.Start] == '\\' {
			continue
		}
		next := l.text[joint.End:]
		inPath := l.text[joint.Start] == '\\' && next != "" && 'a' <= next[0] && next[0] <= 'z' && !strings.HasPrefix(next, "at ")
		joints, sure = append(joints, joint), sure || afterFrame || inFrame || !inPath
	}
	if !sure {
		return false
	}
	f := &find{Span: traces.Span{End: len(l.text)}, field: logline.Field{Quoting: logline.Verbatim}}
	from, newline := 0, l.text[joints[0].Start:joints[0].End]
	for _, joint := range append(joints, traces.Span{Start: len(l.text), End: len(l.text)}) {
		inner := logLine{text: l.text[from:joint.Start], end: l.text[joint.Start:joint.End], newline: newline, escaped: l.escaped || plain.HadEntities, joined: true}
		f.lines, from = append(f.lines, s.scanInner(inner, around)), joint.End
	}
	l.finds = []*find{f}
	return true
}
