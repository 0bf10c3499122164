package symbolize

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/symbolize/internal/dart"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
)

// Log copies a log from r to w, and rewrites the frames in it as functions and source positions.
// All else passes through, except that a byte-order mark is dropped and UTF-16 becomes UTF-8.
//
// Each line is written as soon as it has been read, but another engine's trace only once it is
// complete. Frames that cannot be resolved stay as they were, and at the end of the log the error
// is then a [*MissingError].
func (s *Symbolizer) Log(ctx context.Context, w io.Writer, r io.Reader) error {
	out := bufio.NewWriterSize(w, bufferSize)
	j := s.newJob(ctx)
	err := j.scan(r, out.Flush, func(l *logLine) error {
		_, err := out.Write(l.append(out.AvailableBuffer()))
		return err
	})
	return cmp.Or(err, out.Flush(), j.err())
}

// Traces reads a log as [Symbolizer.Log] does, and calls visit with each trace in it, symbolized
// and with repeated frames unfolded. It stops at the first error that visit returns.
func (s *Symbolizer) Traces(ctx context.Context, r io.Reader, visit func(Trace) error) error {
	c := collector{job: s.newJob(ctx), visit: visit}
	err := c.scan(r, func() error { return nil }, c.add)
	return cmp.Or(err, c.finish(), c.err())
}

const (
	bufferSize = 64 << 10
	// maxHeld is how many lines may wait for the end of another engine's trace.
	maxHeld = 4096
	// maxNesting is how deep strings inside strings are searched.
	maxNesting = 4
)

// logLine is a line of a log, or of a string in one, and what was found in it.
type logLine struct {
	text, end string
	finds     []*find
}

// hasTrace reports whether the line holds a frame, or a trace in JSON.
func (l *logLine) hasTrace() bool {
	return slices.ContainsFunc(l.finds, func(f *find) bool {
		return f.frame != nil || f.trace != nil || slices.ContainsFunc(f.quoted, (*logLine).hasTrace)
	})
}

// find is part of a line: a frame, a trace in JSON, or a string that has lines of its own.
type find struct {
	traces.Span

	// frame is as the log has it, and resolved is what replaces it, if anything does.
	frame    *traces.Line
	resolved []traces.Line
	foreign  bool

	trace *Trace

	quoted []*logLine
}

// scanner finds and resolves the frames in a log.
type scanner struct {
	*job
	dartLog dart.Log

	// The frames so far of another engine's trace, which is decoded as a whole.
	pending []foreign.Frame
	places  []*find
}

func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// scan calls emit with each line once its frames are resolved, and idle before it waits for input.
func (j *job) scan(r io.Reader, idle func() error, emit func(*logLine) error) error {
	s := scanner{job: j}
	in := bufio.NewReaderSize(decodeText(idleReader{r, idle}), bufferSize)
	var held []*logLine
	for found := false; ; {
		text, readErr := in.ReadString('\n')
		held = s.appendLines(held, text, 0)
		if readErr != nil || len(held) >= maxHeld {
			s.decodePending()
		}
		if len(s.pending) == 0 {
			for _, l := range held {
				found = found || l.hasTrace()
				if err := emit(l); err != nil {
					return err
				}
			}
			held, j.lineRoom = held[:0], j.lineRoom[:0]
		}
		if errors.Is(readErr, io.EOF) {
			if !found && len(j.failed) == 0 && j.warn != nil {
				j.warn(errors.New("the log has no stack frames of Pith, WAMR, Wasmtime, Wasmer, V8 or Dart"))
			}
			return nil
		}
		if err := cmp.Or(readErr, j.ctx.Err()); err != nil {
			return err
		}
	}
}

// idleReader calls idle before each read, since that may block.
type idleReader struct {
	r    io.Reader
	idle func() error
}

func (r idleReader) Read(p []byte) (int, error) {
	if err := r.idle(); err != nil {
		return 0, err
	}
	return r.r.Read(p)
}

func (s *scanner) appendLines(lines []*logLine, text string, nesting int) []*logLine {
	for text, end := range logline.Split(text) {
		l := &logLine{text: text, end: end}
		lines = append(lines, l)
		if mayMatter(text) {
			l.finds = s.find(text, nesting)
		}
		if l.finds == nil && strings.TrimSpace(text) != "" {
			s.decodePending()
		}
	}
	return lines
}

// marks has a part of every line of a trace, which stays the same inside a string. A colour code
// or a no-break space may hide any of the others.
var marks = []string{"[pith", "pith_trace", "0x", "$f", "wasm ", "... frame", "build_id: ", "instructions: ", "\x1b", logline.NoBreakSpace, `\u00`}

func mayMatter(text string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// find searches a line for traces in JSON, else for strings that hold part of a trace, else for frames.
func (s *scanner) find(text string, nesting int) []*find {
	finds := s.findJSON(text)
	if finds != nil {
		return finds
	}
	if nesting < maxNesting {
		for span, contents := range logline.Strings(text, mayMatter) {
			if holdsTrace(logline.NewPlain(contents).Text) {
				finds = append(finds, &find{Span: span, quoted: s.appendLines(nil, contents, nesting+1)})
			}
		}
	}
	if finds != nil {
		return finds
	}
	return s.findFrames(logline.NewPlain(text))
}

// holdsTrace is a closer look than mayMatter, so that a string such as "0x10" in a log's prefix
// does not hide the frame after it.
func holdsTrace(text string) bool {
	_, _, isTitle := traces.FindTitle(text)
	_, isFold := traces.FindFold(text)
	return isTitle || isFold || strings.Contains(text, "[pith") || strings.Contains(text, "pith_trace") || dart.InTrace(text) || foreign.Find(text) != nil
}

func (s *scanner) findJSON(text string) (finds []*find) {
	for from := 0; ; {
		i := strings.Index(text[from:], syntax.JSONStart)
		if i < 0 {
			if strings.Contains(text[from:], strings.TrimPrefix(syntax.JSONStart, "{")) {
				s.fail("json", "a trace in JSON must be one line that starts with %s, and this one was reformatted: "+
					"jq -c '{pith_trace} + .' restores it", syntax.JSONStart)
			}
			return finds
		}
		from += i
		var t Trace
		decoder := json.NewDecoder(strings.NewReader(text[from:]))
		if err := decoder.Decode(&t); err != nil {
			s.fail("json", "cannot read a trace in JSON: %v", err)
			return finds
		}
		s.decodePending()
		t = s.trace(t)
		end := from + int(decoder.InputOffset())
		finds, from = append(finds, &find{Span: traces.Span{Start: from, End: end}, trace: &t}), end
	}
}

func (s *scanner) findFrames(plain logline.Plain) (finds []*find) {
	text := plain.Text
	for from := 0; ; {
		header, span, ok := traces.FindImage(text[from:])
		if !ok {
			break
		}
		s.headers[header.BuildID], from = header, from+span.End
	}
	for from := 0; ; {
		line, span, ok := traces.FindLine(text[from:])
		if !ok {
			break
		}
		s.decodePending()
		span = traces.Span{Start: from + span.Start, End: from + span.End}
		finds, from = append(finds, &find{Span: plain.Original(span), frame: new(line), resolved: s.line(line)}), span.End
	}
	if finds != nil {
		return finds
	}
	for _, frame := range s.dartLog.Read(text) {
		s.decodePending()
		f := &find{Span: plain.Original(frame.Span), frame: &traces.Line{Number: frame.Number}, foreign: true}
		f.resolve(s.dart(frame))
		finds = append(finds, f)
	}
	if finds != nil {
		return finds
	}
	for _, frame := range foreign.Find(text) {
		if n := len(s.pending); n > 0 && frame.Number != foreign.Unnumbered && frame.Number <= s.pending[n-1].Number {
			s.decodePending()
		}
		line := traces.Line{Number: frame.Number, Frame: Frame{Func: frame.Func, HasFunc: frame.HasFunc, Offset: frame.Offset, Name: frame.Name}}
		f := &find{Span: plain.Original(frame.Span), frame: &line, foreign: true}
		s.pending, s.places, finds = append(s.pending, frame), append(s.places, f), append(finds, f)
	}
	return finds
}

// resolve sets what replaces another engine's frame.
func (f *find) resolve(frames []Frame) {
	for _, frame := range frames {
		f.resolved = append(f.resolved, traces.Line{Number: f.frame.Number, Frame: frame})
	}
}

// decodePending decodes the frames that wait, those of each module together.
func (s *scanner) decodePending() {
	if len(s.pending) == 0 {
		return
	}
	var names []string
	frames, places := map[string][]foreign.Frame{}, map[string][]*find{}
	for i, f := range s.pending {
		if frames[f.Module] == nil {
			names = append(names, f.Module)
		}
		frames[f.Module], places[f.Module] = append(frames[f.Module], f), append(places[f.Module], s.places[i])
	}
	for _, name := range names {
		for i, decoded := range s.foreign(frames[name]) {
			places[name][i].resolve(decoded)
		}
	}
	s.pending, s.places = s.pending[:0], s.places[:0]
}
