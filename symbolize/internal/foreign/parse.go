// Package foreign reads the stack traces of other WebAssembly engines, and decodes them with a
// module. None of them says which module it ran, so a trace must prove that it fits.
package foreign

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// Frame is a frame as another engine printed it.
type Frame struct {
	// Number counts from the innermost frame. It is Unnumbered for Wasmer and V8.
	Number int
	// Module is what the engine calls the module, if anything.
	Module string
	// Func is the function's index, if HasFunc is set. Otherwise Name is its name.
	Func    uint32
	HasFunc bool
	Name    string
	// Offset counts from the start of the .wasm file. Zero is unknown.
	Offset uint32
	// WAMR marks the one engine that prints imports, and makes up a function if it knows none.
	WAMR bool
	// Span is where the frame is in its line.
	Span traces.Span
}

// Unnumbered is the Number of a frame that has none.
const Unnumbered = -1

// namePattern matches a function's name, and not what a log may put after it. Only one with
// parameters or type arguments is taken to have spaces.
const namePattern = `(?P<name>(?:.*\S[(<]|<).*[)>]\S*(?: const)?|\S+)`

type format struct {
	mark    string         // which a line must have, and is quicker to look for
	pattern *regexp.Regexp // whose groups are named for the fields of Frame
	wamr    bool
}

var formats = []format{
	//	#01: 0x022a - $f9
	{": 0x", regexp.MustCompile(`#(?P<number>\d{2,9}): 0x(?P<offset>[0-9a-f]{4,8}) - (?:\$f(?P<func>\d+)\b|` + namePattern + `)`), true},
	//	#01 $f9
	{" $f", regexp.MustCompile(`#(?P<number>\d{2,9}) \$f(?P<func>\d+)\b`), true},
	//	1:    0x22a - <unknown>!<wasm function 9>
	{"!<wasm function ", regexp.MustCompile(`\b(?P<number>\d{1,9}): +(?:0x(?P<offset>[0-9a-f]+) - )?(?P<module>[^\s!]+)!<wasm function (?P<func>\d+)>`), false},
	//	1:    0x22a - crash.wasm!level2
	{" 0x", regexp.MustCompile(`\b(?P<number>\d{1,9}): +0x(?P<offset>[0-9a-f]+) - (?P<module>[^\s!]+)!` + namePattern), false},
	//	at level2 (wasm://wasm/0001de36:wasm-function[9]:0x22a)
	//	at <unnamed> (<module>[9]:0x22a)
	{"]:0x", regexp.MustCompile(`\((?P<module>[^\s()]*)\[(?P<func>\d+)\]:0x(?P<offset>[0-9a-f]+)\)`), false},
	//	at wasm://wasm/0001de36:wasm-function[9]:0x22a
	{"]:0x", regexp.MustCompile(`(?P<module>[^\s()]*wasm-function)\[(?P<func>\d+)\]:0x(?P<offset>[0-9a-f]+)`), false},
}

// boundary matches the start of a numbered frame, or in its group the end of any other. Names may
// have spaces, so only this parts the frames of a trace whose lines a log has joined.
var boundary = regexp.MustCompile(`#\d{2,9}(?:: 0x| \$f)|\b\d{1,9}: +(?:0x[0-9a-f]+ - |[^\s!]+!<wasm function )|(\]:0x[0-9a-f]+\)?)`)

// Find returns the frames in a line of a log.
func Find(s string) (frames []Frame) {
	if !slices.ContainsFunc(formats, func(f format) bool { return strings.Contains(s, f.mark) }) {
		return nil
	}
	from := 0
	cutAt := func(to int) {
		if f, ok := findOne(s[from:to]); ok {
			f.Span.Start, f.Span.End = from+f.Span.Start, from+f.Span.End
			frames = append(frames, f)
		}
		from = to
	}
	for _, m := range boundary.FindAllStringSubmatchIndex(s, -1) {
		cutAt(max(m[0], m[3]))
	}
	cutAt(len(s))
	return frames
}

func findOne(s string) (Frame, bool) {
	for _, format := range formats {
		if !strings.Contains(s, format.mark) {
			continue
		}
		m := format.pattern.FindStringSubmatchIndex(s)
		if m == nil {
			continue
		}
		group := func(name string) string {
			if i := format.pattern.SubexpIndex(name); i >= 0 && m[2*i] >= 0 {
				return s[m[2*i]:m[2*i+1]]
			}
			return ""
		}
		f := Frame{Number: Unnumbered, Module: group("module"), Name: group("name"), WAMR: format.wamr}
		// What is too large for 32 bits becomes the largest value, which fits no module.
		index, _ := strconv.ParseUint(group("func"), 10, 32)
		offset, _ := strconv.ParseUint(group("offset"), 16, 32)
		f.Func, f.HasFunc, f.Offset = uint32(index), group("func") != "", uint32(offset)
		f.Span = traces.Span{Start: m[0], End: m[1]}
		if number, err := strconv.Atoi(group("number")); err == nil {
			f.Number = number
		} else if f.Span.Start = lastAt(s[:m[0]]); f.Span.Start < 0 {
			continue
		}
		return f, true
	}
	return Frame{}, false
}

// lastAt returns where the word "at" last starts in s, or -1.
func lastAt(s string) int {
	for {
		i := strings.LastIndex(s, "at ")
		if i <= 0 || strings.ContainsRune(" \t\"|]>:", rune(s[i-1])) {
			return i
		}
		s = s[:i]
	}
}
