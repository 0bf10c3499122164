package traces

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// Span is where in a log's line something was found. What surrounds it is the log's own.
type Span struct {
	Start, End int
}

// FindLine finds the first frame in a line of a log. It ignores fields that it does not know.
func FindLine(s string) (Line, Span, bool) {
	for from := 0; ; {
		words, span, ok := findTag(s, from, syntax.FrameTag)
		if !ok {
			return Line{}, Span{}, false
		}
		if l, ok := parseFields(words); ok {
			if start, ok := l.parseLead(s[:span.Start]); ok {
				span.Start = start
			}
			if strings.Contains(words, " "+syntax.ValuesTag) {
				l.Name, l.Values = cutValues(l.Name)
			}
			return l, span, true
		}
		from = span.End
	}
}

// findTag finds tag at or after from, and returns the words between it and its "]".
func findTag(s string, from int, tag string) (string, Span, bool) {
	start := strings.Index(s[from:], tag)
	if start < 0 {
		return "", Span{}, false
	}
	start += from
	inside, _, ok := strings.Cut(s[start+len(tag):], "]")
	if ok && strings.Contains(inside, tag) {
		// The log cut a line short, and another follows it.
		cut := strings.LastIndex(inside, tag)
		start, inside = start+len(tag)+cut, inside[cut+len(tag):]
	}
	return inside, Span{start, start + len(tag) + len(inside) + 1}, ok
}

func parseFields(words string) (l Line, ok bool) {
	l.Part = syntax.Part{Call: syntax.Whole, Source: syntax.Whole}
	place, fields, _ := strings.Cut(words, " ")
	l.Host, l.FiberBoundary = place == syntax.HostTag, place == syntax.BoundaryTag
	if l.IsGuest() && !l.parsePlace(place) {
		return l, false
	}
	for field := range strings.FieldsSeq(fields) {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "module":
			l.Module = value
		case "func":
			l.Func, l.HasFunc = parseUint32(value)
		case "wasm":
			l.Offset, _ = parseUint32(value)
		case syntax.AccessKey:
			l.Access = syntax.ParseAccess(value)
		}
	}
	return l, true
}

// parsePlace reads ID[(+|@)ADDRESS][/CALL[.SOURCE]].
func (l *Line) parsePlace(s string) bool {
	s, part, hasPart := strings.Cut(s, "/")
	if hasPart {
		call, source, hasSource := strings.Cut(part, ".")
		c, ok := parseCount(call)
		if !ok {
			return false
		}
		l.Part.Call = c
		if hasSource {
			if l.Part.Source, ok = parseCount(source); !ok {
				return false
			}
		}
	}
	if i := max(strings.IndexByte(s, '+'), strings.IndexByte(s, '@')); i >= 0 {
		address, ok := parseUint32(s[i+1:])
		if !ok {
			return false
		}
		l.Address, l.Exact, s = address, s[i] == '@', s[:i]
	}
	l.BuildID = s
	return IsBuildID(s)
}

// IsBuildID reports whether s is a build ID in lower-case hexadecimal, and so safe in a path.
func IsBuildID(s string) bool {
	for _, c := range []byte(s) {
		if !syntax.IsHex(c) {
			return false
		}
	}
	return len(s) >= 4 && len(s) <= 128 && len(s)%2 == 0
}

// parseLead reads "#NUMBER NAME at POSITION (inlined)" from the end of s, and returns its start.
// A log's prefix may hold such a number too, but a name never does.
func (l *Line) parseLead(s string) (start int, ok bool) {
	start = -1
	for i := strings.LastIndexByte(s, '#'); i >= 0; i = strings.LastIndexByte(s[:i], '#') {
		digits, _, spaced := strings.Cut(s[i+1:min(i+len("#2147483647 "), len(s))], " ")
		if n, ok := parseCount(digits); ok && spaced {
			l.Number, start = n, i
			break
		}
	}
	if start < 0 {
		return 0, false
	}
	_, text, _ := strings.Cut(s[start:], " ")
	if text == "" {
		return start, true
	}
	text, inlined := strings.CutSuffix(strings.TrimSpace(text), syntax.InlinedTag)
	if inlined {
		// Whether the next frame is another wasm call shows only in that frame's line.
		l.Inlined = trace.InlinedByPith
	}
	text = " " + strings.TrimSpace(text)
	name, position, _ := strings.Cut(text, " at ")
	l.Name = syntax.Unescape(strings.TrimSpace(name))
	for range 2 {
		i := strings.LastIndexByte(position, ':')
		n, ok := parseCount(position[i+1:])
		if i < 0 || !ok {
			break
		}
		l.Line, l.Column, position = uint32(n), l.Line, position[:i]
	}
	l.File = syntax.Unescape(position)
	return start, true
}

// FindImage finds the first header in a line of a log.
func FindImage(s string) (trace.Image, Span, bool) {
	words, span, ok := findTag(s, 0, syntax.ImageTag)
	fields := strings.Fields(words)
	if !ok || len(fields) == 0 || !IsBuildID(fields[0]) {
		return trace.Image{}, Span{}, false
	}
	image := trace.Image{BuildID: fields[0]}
	for _, field := range fields[1:] {
		if version, ok := strings.CutPrefix(field, "version="); ok {
			image.Version = version
		} else if target, ok := strings.CutPrefix(field, "target="); ok {
			image.Target = target
		} else if strings.HasPrefix(field, "--") {
			image.Options = append(image.Options, field)
		}
	}
	return image, span, true
}

// FindTitle finds a trace's first line in a line of a log.
func FindTitle(s string) (kind trace.Kind, message string, ok bool) {
	for found := true; found; {
		_, s, found = strings.Cut(s, "wasm ")
		for _, kind := range [...]trace.Kind{trace.KindTrap, trace.KindExit, trace.KindInterrupt, trace.KindStack} {
			if message, ok := strings.CutPrefix(s, string(kind)+": "); ok {
				return kind, syntax.Unescape(strings.TrimSpace(message)), true
			}
		}
	}
	return "", "", false
}

// Fold is a line that stands for frames that were not printed.
type Fold struct {
	// First and Last are numbers of native frames.
	First, Last int
	// Repeats is how many more times those frames follow. If it is 0, they were omitted.
	Repeats int
}

// FindFold finds a Fold in a line of a log.
func FindFold(s string) (Fold, bool) {
	start := strings.Index(s, syntax.FoldTag)
	if start < 0 {
		return Fold{}, false
	}
	var f Fold
	scan := func(format string, numbers ...any) bool {
		_, err := fmt.Sscanf(s[start:], format, numbers...)
		return err == nil
	}
	switch {
	case scan(syntax.RepeatedFrame, &f.First, &f.Repeats):
		f.Last = f.First
	case scan(syntax.RepeatedFrames, &f.First, &f.Last, &f.Repeats):
	case scan(syntax.OmittedFrames, &f.First, &f.Last):
		f.Repeats = 0
	default:
		return Fold{}, false
	}
	return f, 0 <= f.First && f.First <= f.Last && f.Repeats >= 0 && max(f.Last, f.Repeats) < math.MaxInt32
}

func parseCount(s string) (int, bool) {
	n, err := strconv.ParseUint(s, 10, 31)
	return int(n), err == nil
}

// parseUint32 reads a decimal number, or a hexadecimal one after "0x".
func parseUint32(s string) (uint32, bool) {
	base := 10
	if hex, ok := strings.CutPrefix(s, "0x"); ok {
		s, base = hex, 16
	}
	n, err := strconv.ParseUint(s, base, 32)
	if err != nil {
		return 0, false
	}
	return uint32(n), true
}

// cutValues splits the values off the end of a function's name.
func cutValues(s string) (name, values string) {
	i := strings.LastIndexByte(s, '(')
	if i < 0 {
		return s, ""
	}
	return s[:i], s[i:]
}
