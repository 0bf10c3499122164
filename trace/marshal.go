package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// This file writes the bytes that encoding/json would for the tags of the types. That package would add a
// quarter of a megabyte to every runner.

// MarshalJSON writes the trace, and its fingerprint if it has one, in a form that "pith symbolize"
// reads. If that would take more than 64 KiB, it leaves out what [Trace.Shorten] does.
func (t Trace) MarshalJSON() (text []byte, err error) {
	fingerprint := t.Fingerprint()
	measure := func(t *Trace) int {
		var e encoder
		e.trace(t, fingerprint)
		text, err = e.result()
		return len(text) + len("\n")
	}
	if len(t.Frames) > fold.MaxShown || !t.mayFit(syntax.MaxSize) || measure(&t) > syntax.MaxSize {
		t.Stderr = lastLines(t.Stderr, syntax.MaxSize/2)
		t.fit(syntax.MaxSize, measure)
	}
	return text, err
}

// MarshalJSON writes the fields that are known.
func (f Frame) MarshalJSON() ([]byte, error) {
	var e encoder
	e.frame(&f)
	return e.result()
}

// lastLines returns the last lines that take at most size bytes of JSON.
func lastLines(lines []string, size int) []string {
	for i, line := range slices.Backward(lines) {
		size -= len(appendQuoted(nil, line)) + len(",")
		if size < 0 {
			return append([]string{fmt.Sprintf("…(%d lines omitted)…", i+1)}, lines[i+1:]...)
		}
	}
	return lines
}

func (e *encoder) trace(t *Trace, fingerprint string) {
	e.open("", '{')
	e.int("pith_trace", jsonVersion)
	e.optionalString("kind", string(t.Kind))
	e.optionalString("message", t.Message)
	e.optionalString("cause", t.Cause)
	e.causes(t)
	if t.Thread != nil {
		e.int("thread", int64(*t.Thread))
	}
	e.images(t.Images)
	e.stack(t.Frames, t.Omitted, t.Gaps)
	e.otherThreads(t.OtherThreads)
	e.optionalInt("omitted_threads", int64(t.OmittedThreads))
	e.optionalString("program", t.Program)
	if !t.Time.IsZero() {
		e.marshalled("time", t.Time.MarshalText)
	}
	e.optionalStrings("stderr", t.Stderr)
	e.optionalString("fingerprint", fingerprint)
	e.close('}')
}

func (e *encoder) causes(t *Trace) {
	if f := t.Fault; f != nil {
		e.open("fault", '{')
		e.uint("address", f.Address)
		e.uint("memory_bytes", f.MemoryBytes)
		e.close('}')
	}
	if l := t.Limit; l != nil {
		e.open("limit", '{')
		e.string("resource", l.Resource)
		e.uint("wanted", l.Wanted)
		e.uint("allowed", l.Allowed)
		e.optionalString("setting", l.Setting)
		e.close('}')
	}
	if s := t.LinearStack; s != nil {
		e.open("linear_stack", '{')
		e.string("build_id", s.BuildID)
		e.int("pointer", s.Pointer)
		e.int("top", s.Top)
		e.optionalBool("overflowed", s.Overflowed)
		e.close('}')
	}
}

func (e *encoder) images(images []Image) {
	if len(images) == 0 {
		return
	}
	e.open("images", '[')
	for _, img := range images {
		e.open("", '{')
		e.string("build_id", img.BuildID)
		e.string("version", img.Version)
		e.optionalString("target", img.Target)
		e.optionalStrings("options", img.Options)
		e.close('}')
	}
	e.close(']')
}

func (e *encoder) stack(frames []Frame, omitted int, gaps []Gap) {
	e.open("frames", '[')
	for i := range frames {
		e.frame(&frames[i])
	}
	e.close(']')
	e.optionalInt("omitted", int64(omitted))
	e.gaps(gaps)
}

func (e *encoder) otherThreads(threads []Thread) {
	if len(threads) == 0 {
		return
	}
	e.open("other_threads", '[')
	for i := range threads {
		t := &threads[i]
		e.open("", '{')
		e.int("id", int64(t.ID))
		if len(t.SameStack) > 0 {
			e.open("same_stack", '[')
			for _, id := range t.SameStack {
				e.int("", int64(id))
			}
			e.close(']')
		}
		e.stack(t.Frames, t.Omitted, t.Gaps)
		e.close('}')
	}
	e.close(']')
}

func (e *encoder) gaps(gaps []Gap) {
	if len(gaps) == 0 {
		return
	}
	e.open("gaps", '[')
	for _, g := range gaps {
		e.open("", '{')
		e.int("first", int64(g.First))
		e.int("count", int64(g.Count))
		e.optionalInt("cycle", int64(g.Cycle))
		e.close('}')
	}
	e.close(']')
}

func (e *encoder) frame(f *Frame) {
	e.open("", '{')
	e.optionalBool("host", f.Host)
	e.optionalBool("fiber_boundary", f.FiberBoundary)
	e.optionalString("build_id", f.BuildID)
	e.optionalInt("address", int64(f.Address))
	e.optionalBool("exact", f.Exact)
	e.optionalString("module", f.Module)
	if f.HasFunc {
		e.int("func", int64(f.Func))
	}
	e.optionalInt("offset", int64(f.Offset))
	e.optionalString("name", f.Name)
	e.optionalString("file", f.File)
	e.optionalInt("line", int64(f.Line))
	e.optionalInt("column", int64(f.Column))
	if f.Inlined != NotInlined {
		e.marshalled("inlined", f.Inlined.MarshalText)
	}
	e.optionalString("values", f.Values)
	e.optionalString("access", f.Access)
	e.close('}')
}

// An encoder appends values, each with the name that it has in its object, or with none in an array.
// An optional value is left out if it is zero or empty.
type encoder struct {
	text []byte
	err  error
}

func (e *encoder) result() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	return e.text, nil
}

// next returns the text with all that goes before a value.
func (e *encoder) next(name string) []byte {
	b := e.text
	if n := len(b); n > 0 && b[n-1] != '{' && b[n-1] != '[' {
		b = append(b, ',')
	}
	if name != "" {
		b = append(appendQuoted(b, name), ':')
	}
	return b
}

func (e *encoder) open(name string, bracket byte) { e.text = append(e.next(name), bracket) }
func (e *encoder) close(bracket byte)             { e.text = append(e.text, bracket) }
func (e *encoder) int(name string, n int64)       { e.text = strconv.AppendInt(e.next(name), n, 10) }
func (e *encoder) uint(name string, n uint64)     { e.text = strconv.AppendUint(e.next(name), n, 10) }
func (e *encoder) string(name, s string)          { e.text = appendQuoted(e.next(name), s) }

func (e *encoder) marshalled(name string, marshal func() ([]byte, error)) {
	text, err := marshal()
	e.string(name, string(text))
	e.err = cmp.Or(e.err, err)
}

func (e *encoder) optionalBool(name string, set bool) {
	if set {
		e.text = append(e.next(name), "true"...)
	}
}

func (e *encoder) optionalInt(name string, n int64) {
	if n != 0 {
		e.int(name, n)
	}
}

func (e *encoder) optionalString(name, s string) {
	if s != "" {
		e.string(name, s)
	}
}

func (e *encoder) optionalStrings(name string, list []string) {
	if len(list) == 0 {
		return
	}
	e.open(name, '[')
	for _, s := range list {
		e.string("", s)
	}
	e.close(']')
}

// appendQuoted also escapes what HTML and JavaScript would not take for text.
func appendQuoted(b []byte, s string) []byte {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	b = append(b, '"')
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			b = append(b, '\\', letters[i])
		case r < ' ' || strings.ContainsRune("<>&\u2028\u2029", r) || r == utf8.RuneError && size == 1:
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = append(b, s[:size]...)
		}
		s = s[size:]
	}
	return append(b, '"')
}
