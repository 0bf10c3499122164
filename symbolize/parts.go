package symbolize

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/symbolize/internal/foreign"
	"github.com/pithwasm/pith/symbolize/internal/logline"
	"github.com/pithwasm/pith/trace"
)

// engine is who printed a trace, as far as that matters for putting its lines together.
type engine uint8

const (
	pithEngine      engine = iota
	numberingEngine        // WAMR, Wasmtime or Dart, whose message comes after the frames
	listingEngine          // Wasmer or one of JavaScript, whose frames have no numbers
)

type partKind uint8

const (
	titlePart partKind = iota
	causePart
	headerPart
	threadPart
	framePart
	foldPart
)

// part is what an engine printed as one line of a trace.
type part struct {
	// Span is empty for a title, since nothing tells where its message ends and a log's suffix starts.
	traces.Span
	kind   partKind
	engine engine

	text     string // a title's message
	event    trace.Kind
	cause    *Trace
	header   *trace.Image
	thread   *traces.ThreadLine
	fold     traces.Fold
	frame    *traces.Line
	foreign  *foreign.Frame // which is yet to be decoded
	resolved []traces.Line
}

func (p part) isPithOrFrame() bool { return p.engine == pithEngine || p.kind == framePart }

// hasFrame reports whether text, which may have many lines, has a frame of Pith or of an engine that
// takes the module.
func hasFrame(text string, m marks) bool {
	text = logline.NewPlain(text).Text
	return m.has(markPith) && strings.Contains(text, syntax.FrameTag) || m.has(markFrame) && foreign.Find(text) != nil
}

// findParts returns the parts in a plain line, in order, and may put them in room. It has many if a
// log has joined lines.
func findParts(text string, m marks, room []part) []part {
	parts := room[:0]
	if m.has(markPith) {
		parts = appendTagged(parts, text)
	}
	if len(parts) == 0 && m.has(markFrame) {
		for _, f := range foreign.Find(text) {
			line := traces.Line{Number: f.Number, Frame: Frame{Func: f.Func, HasFunc: f.HasFunc, Offset: f.Offset, Name: f.Name}}
			p := part{Span: f.Span, kind: framePart, engine: numberingEngine, frame: &line, foreign: &f}
			if f.Number == foreign.Unnumbered {
				p.engine = listingEngine
			}
			parts = append(parts, p)
		}
	}
	if !m.has(markFold | markTitle | markMessage) {
		return parts
	}
	from := 0
	for i := range len(parts) {
		parts, from = appendUntagged(parts, text[:max(from, parts[i].Start)], from, m), parts[i].End
	}
	parts = appendUntagged(parts, text, from, m)
	slices.SortStableFunc(parts, func(a, b part) int { return a.Start - b.Start })
	return parts
}

// appendTagged appends Pith's parts that end in brackets.
func appendTagged(parts []part, text string) []part {
	for from := 0; ; {
		i := strings.Index(text[from:], "[pith")
		if i < 0 {
			return parts
		}
		tag := from + i
		end := tag + max(strings.IndexByte(text[tag:], ']')+1, len("[pith"))
		if text[end-1] != ']' {
			return parts
		}
		if strings.Contains(text[tag+1:end], "[") {
			tag += strings.LastIndex(text[tag:end], "[pith") // The log cut a line short, and another follows it.
		}
		p, ok := readTagged(text[from:end], text[tag:end])
		p.Start, p.End, from = p.Start+from, p.End+from, end
		if ok {
			parts = append(parts, p)
		}
	}
}

// readTagged reads the part that text ends with, in the given brackets.
func readTagged(text, brackets string) (p part, ok bool) {
	switch {
	case strings.HasPrefix(brackets, syntax.FrameTag):
		p.kind, p.frame = framePart, new(traces.Line)
		*p.frame, p.Span, ok = traces.FindLine(text)
		return p, ok && text[p.Start] == '#'
	case strings.HasPrefix(brackets, syntax.ImageTag):
		p.kind, p.header = headerPart, new(trace.Image)
		*p.header, _, ok = traces.FindImage(strings.Clone(brackets)) // It is kept for the whole log.
		p.Span = traces.Span{Start: len(text) - len(brackets), End: len(text)}
	case strings.HasPrefix(brackets, syntax.ThreadTag):
		p.kind, p.thread = threadPart, new(traces.ThreadLine)
		*p.thread, p.Span, ok = traces.FindThread(text)
	default:
		p.kind, p.cause = causePart, new(Trace)
		p.Span, ok = traces.FindCause(strings.Clone(text), p.cause)
	}
	return p, ok
}

// appendUntagged appends the fold and the title in text[from:].
func appendUntagged(parts []part, text string, from int, m marks) []part {
	text = text[from:]
	at := func(i int) traces.Span { return traces.Span{Start: from + i, End: from + i} }
	for i := 0; m.has(markFold); i += len(syntax.FoldTag) {
		n := strings.Index(text[i:], syntax.FoldTag)
		if n < 0 {
			break
		}
		i += n
		words := text[i:min(i+maxFoldLength, len(text))]
		if fold, ok := traces.FindFold(words); ok {
			last := "times"
			if fold.Repeats == 0 {
				last = "omitted"
			}
			span := at(i)
			span.End += max(strings.Index(words, last)+len(last), len(syntax.FoldTag))
			parts = append(parts, part{Span: span, kind: foldPart, fold: fold})
		}
	}
	if m.has(markTitle) {
		if event, message, ok := traces.FindTitle(text); ok {
			return append(parts, part{Span: at(strings.Index(text, "wasm "+string(event)+": ")), event: event, text: message})
		}
	}
	if before, message, ok := strings.Cut(text, "Error: "); ok {
		start := strings.LastIndexAny(before, " \t\"|]>:,;") + 1
		return append(parts, part{Span: at(start), engine: listingEngine, event: trace.KindTrap, text: strings.TrimSpace(message)})
	}
	if before, message, ok := strings.Cut(text, "Exception: "); ok && strings.TrimRight(before, lowerCase) == before {
		return append(parts, part{Span: at(len(before)), engine: numberingEngine, event: trace.KindTrap, text: strings.TrimSpace(message)})
	}
	return parts
}

const (
	maxFoldLength = len(syntax.RepeatedFrames) + 3*len("2147483647")
	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
)
