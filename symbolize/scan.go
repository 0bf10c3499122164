package symbolize

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// logLine is a line of a log, or of a field in one, and what was found in it.
type logLine struct {
	text, end string
	// newline is what goes between the lines that this one may become.
	newline string
	// escaped is set if new text must be written as in XML.
	escaped bool
	// joined is set if end only stands for the end of a line, so that what surrounds a frame is not its own.
	joined bool
	marks  marks
	finds  []*find
}

// find is part of a line: a frame, a trace in JSON, or text that has lines of its own.
type find struct {
	traces.Span

	// frame is as the log has it, and resolved is what replaces it, if anything does.
	frame    *traces.Line
	resolved []traces.Line
	engine   engine

	trace *Trace
	// cause replaces the line of one.
	cause string

	field logline.Field
	lines []logLine
}

// scanner finds the parts of traces in a log's lines, under whatever the log has wrapped them in,
// and hands them to its streams.
type scanner struct {
	*job
	streams  streams
	unread   unreadFrames
	dartLog  dart.Log
	document logline.Document

	found bool // a frame or a trace, in any line

	// messages are the lines that were put off, which none is up to the line eagerUntil.
	messages   []numberedLine
	eagerUntil int

	// Memory that is reused.
	partRoom   []part
	aroundRoom logline.Surroundings
}

// newScanner returns a scanner that calls complete with each trace, in which Pith's frames are yet
// to be resolved. Without complete, it resolves each frame as it finds it.
func newScanner(j *job, complete func(*draft) error) *scanner {
	room := logline.Surroundings{Before: make([]string, 0, maxNesting+1), After: make([]string, 0, maxNesting+1)}
	return &scanner{job: j, streams: streams{job: j, complete: complete}, aroundRoom: room}
}

func (s *scanner) rewriting() bool { return s.streams.complete == nil }

// rewrite scans a whole log, and calls each with every line.
func (s *scanner) rewrite(r io.Reader, each func(logLine) error) error {
	return cmp.Or(logline.Read(r, func(text, end string) error {
		l := logLine{text: text, end: end, newline: cmp.Or(end, "\n")}
		if err := s.scanNext(&l); err != nil {
			return err
		}
		return each(l)
	}), s.streams.closeAll())
}

// collect scans a whole log for its traces.
func (s *scanner) collect(r io.Reader) error {
	s.document, s.streams.line, s.messages, s.eagerUntil = logline.Document{}, 0, nil, 0
	lines := logline.Compactor{Line: func(text string, count int) error {
		err := s.scanNext(&logLine{text: text})
		s.streams.line += count - 1
		return err
	}}
	err := logline.Read(r, func(text, _ string) error { return lines.Add(text) })
	return cmp.Or(err, lines.Flush(), s.streams.closeAll())
}

// scanNext scans the next of a log's lines.
func (s *scanner) scanNext(l *logLine) error {
	if err := s.streams.nextLine(); err != nil {
		return err
	}
	fields := s.document.Fields(l.text)
	s.unread.seen, l.marks = false, marksOf(l.text)
	matters := l.marks.has(allMarks) && !s.putOff(l, fields)
	if matters {
		s.scanLine(l, fields, s.aroundRoom)
	} else {
		s.streams.addText(logline.Surroundings{}, l.text)
	}
	s.unread.endLine(l.text, l.marks, s.streams.place())
	if matters || s.streams.line%1024 == 0 {
		return s.ctx.Err()
	}
	return nil
}

// putOff reports whether a line can wait. Logs have many such as "TimeoutError: …", which matter only
// near the frames of another engine. If this line may have those, it first scans the ones that waited.
func (s *scanner) putOff(l *logLine, fields []logline.Field) bool {
	now := s.streams.line
	if l.marks.has(markFrame | markDart | markHidden) {
		for _, m := range s.messages {
			if now-m.number <= listenLines {
				s.streams.line = m.number
				s.scanLine(&m.logLine, nil, s.aroundRoom)
			}
		}
		s.streams.line, s.messages, s.eagerUntil = now, s.messages[:0], now+listenLines
	}
	if l.marks&allMarks != markMessage || len(fields) > 0 || now <= s.eagerUntil {
		return false
	}
	if len(s.messages) == 2*maxTitles {
		s.messages = slices.Delete(s.messages, 0, maxTitles)
	}
	s.messages = append(s.messages, numberedLine{*l, now})
	return true
}

type numberedLine struct {
	logLine
	number int
}

// finish returns the error for all that was read.
func (s *scanner) finish() error {
	s.unread.report(s.job)
	s.streams.tangled.report(s.job, "trace", "left out: nothing in the log tells its lines from those of another, or its start is missing")
	if !s.found && len(s.failed) == 0 && s.warn != nil {
		s.warn(errors.New("the log has no stack frames of Pith, WAMR, Wasmtime, Wasmer, V8, SpiderMonkey or Dart"))
	}
	return s.err()
}

// scanLine searches a line for traces in JSON, else for fields that hold part of a trace, else for
// those parts themselves. Only a whole line has the fields of a document.
func (s *scanner) scanLine(l *logLine, fields []logline.Field, around logline.Surroundings) {
	if s.scanFields(l, fields, around) || l.marks.has(markPith) && s.scanJSON(l) || s.scanFields(l, logline.AppendStrings(nil, l.text), around) {
		return
	}
	plain := logline.NewPlain(l.text)
	parts := findParts(plain.Text, l.marks, s.partRoom)
	s.partRoom = parts // Nothing needs them once a line inside this one is scanned.
	if len(parts) > 0 && len(around.Before) == 0 && !l.joined {
		cell, ok := s.document.BareCell(l.text, plain.Original(parts[max(slices.IndexFunc(parts, part.isPithOrFrame), 0)].Span))
		if ok && parts[len(parts)-1].Start < cell.End && s.scanFields(l, []logline.Field{cell}, around) {
			return
		}
	}
	if l.joined || !s.scanJoined(l, plain, parts, around) {
		s.scanParts(l, plain, parts, around)
	}
}

// scanParts takes in the parts of traces in a line that nothing more wraps.
func (s *scanner) scanParts(l *logLine, plain logline.Plain, parts []part, around logline.Surroundings) {
	if l.marks.has(markDart) && !slices.ContainsFunc(parts, part.isPithOrFrame) {
		parts = append(parts, s.dartParts(plain.Text)...)
	}
	s.unread.search(plain.Text, l.marks, parts, s.streams.place())
	if !slices.ContainsFunc(parts, func(p part) bool { return p.engine != pithEngine && p.kind == framePart }) {
		defer s.streams.addText(around, plain.Text) // after a title, which may bear on the frames that wait
	}
	if len(parts) == 0 {
		return
	}
	l.escaped = l.escaped || plain.HadEntities
	if !s.rewriting() || slices.ContainsFunc(parts, func(p part) bool { return p.engine != pithEngine }) {
		s.streams.setSource(around, plain.Text[:parts[0].Start], plain.Text[parts[len(parts)-1].End:])
	}
	for i := range parts {
		p := &parts[i]
		var f *find
		switch p.kind {
		case headerPart:
			s.headers[p.header.BuildID] = *p.header
		case causePart:
			if cause := s.rewrittenCause(*p.cause); cause != "" {
				l.finds = append(l.finds, &find{Span: plain.Original(p.Span), cause: cause})
			}
		case framePart:
			f = &find{Span: plain.Original(p.Span), frame: p.frame, engine: p.engine, resolved: p.resolved}
			if p.engine == pithEngine && s.rewriting() {
				f.resolved = s.line(*p.frame)
			}
			l.finds, s.found = append(l.finds, f), true
		}
		switch {
		case p.engine == pithEngine && s.rewriting():
		case p.kind == titlePart:
			s.streams.addTitle(p, around, plain.Text)
		default:
			s.streams.add(p, f)
		}
	}
}

// dartParts returns Dart's frames in a line, which are resolved at once.
func (s *scanner) dartParts(text string) (parts []part) {
	for _, frame := range s.dartLog.Read(text) {
		p := part{Span: frame.Span, kind: framePart, engine: numberingEngine, frame: &traces.Line{Number: frame.Number}}
		p.resolved = numbered(frame.Number, s.dart(frame))
		parts = append(parts, p)
	}
	return parts
}

// numbered returns what replaces another engine's frame.
func numbered(number int, frames []Frame) (lines []traces.Line) {
	for _, frame := range frames {
		lines = append(lines, traces.Line{Number: number, Frame: frame})
	}
	return lines
}
