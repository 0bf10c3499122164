// Package foreign reads the stack traces of other WebAssembly engines, and decodes them with a
// module. None of them says which module it ran, so a trace must prove that it fits.
package foreign

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/traces"
)

// Frame is a frame as another engine printed it.
type Frame struct {
	// Number counts from the innermost frame. Only WAMR and Wasmtime give one.
	Number int
	// Module is what tells the frame's module from others in the trace, such as its URL.
	Module string
	// Func is the function's index, if HasFunc is set. Name is its name, if it has one.
	Func    uint32
	HasFunc bool
	Name    string
	// Offset counts from the start of the .wasm file, except in WAMR's interpreters. Zero is unknown.
	Offset uint32
	// Span is where the frame is in its line.
	Span traces.Span
	// Message is what the engine said after the frames, if the log has that.
	Message string

	dialect dialect
	// moduleName is the name that the module's name section gave it.
	moduleName string
}

// dialect is a way of printing frames.
type dialect uint8

const (
	wamr dialect = iota
	wasmtime
	wasmer
	// standard has "wasm-function[9]:0x22a", from the WebAssembly Web API.
	standard
	// standardInParentheses is how V8 prints a frame that has a name, and Deno every frame.
	standardInParentheses
)

func (d dialect) isStandard() bool { return d == standard || d == standardInParentheses }

// Unnumbered is the Number of a frame that has none.
const Unnumbered = -1

// namePattern matches a function's name, and not what a log may put after it. Only one with
// parameters or type arguments is taken to have spaces.
const namePattern = `(?P<name>(?:.*\S[(<]|<).*[)>]\S*(?: const)?|\S+)`

type format struct {
	dialect dialect
	marks   []string              // which a line must have, and are quicker to look for
	pattern func() *regexp.Regexp // whose groups are named for the fields of Frame
}

func (f format) marked(s string) bool {
	return !slices.ContainsFunc(f.marks, func(mark string) bool { return !strings.Contains(s, mark) })
}

// lazily compiles a pattern at its first use, which spares the start of every command.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var formats = []format{
	//	#01: 0x022a - $f9
	{wamr, []string{": 0x", " - ", "#"}, lazily(`#(?P<number>\d{2,9}): 0x(?P<offset>[0-9a-f]{4,8}) - (?:\$f(?P<func>\d+)\b|` + namePattern + `)`)},
	//	#01 $f9
	{wamr, []string{" $f"}, lazily(`#(?P<number>\d{2,9}) \$f(?P<func>\d+)\b`)},
	//	1:    0x22a - <unknown>!<wasm function 9>
	{wasmtime, []string{"!<wasm function "}, lazily(`\b(?P<number>\d{1,9}): +(?:0x(?P<offset>[0-9a-f]+) - )?(?P<module>[^\s!]+)!<wasm function (?P<func>\d+)>`)},
	//	1:    0x22a - crash.wasm!level2
	{wasmtime, []string{"!", " 0x", " - "}, lazily(`\b(?P<number>\d{1,9}): +0x(?P<offset>[0-9a-f]+) - (?P<module>[^\s!]+)!` + namePattern)},
	{standard, []string{"wasm-function["}, lazily(`wasm-function\[(?P<func>\d+)\]:0x(?P<offset>[0-9a-fA-F]+)`)},
	//	at <unnamed> (<module>[9]:0x22a)
	{wasmer, []string{"]:0x"}, lazily(`\((?P<module>[^\s()]*)\[(?P<func>\d+)\]:0x(?P<offset>[0-9a-f]+)\)`)},
}

// boundary matches the start of a numbered frame, or in its group the end of any other. Names may
// have spaces, so only this parts the frames of a trace whose lines a log has joined.
var boundary = lazily(`#\d{2,9}(?:: 0x| \$f)|\b\d{1,9}: +(?:0x[0-9a-f]+ - |[^\s!]+!<wasm function )|(\]:0x[0-9a-fA-F]+\)?)`)

// Find returns the frames in a line of a log.
func Find(s string) (frames []Frame) {
	if !slices.ContainsFunc(formats, func(f format) bool { return f.marked(s) }) {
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
	for _, m := range boundary().FindAllStringSubmatchIndex(s, -1) {
		cutAt(max(m[0], m[3]))
	}
	cutAt(len(s))
	return frames
}

func findOne(s string) (Frame, bool) {
	for _, format := range formats {
		if !format.marked(s) {
			continue
		}
		m := format.pattern().FindStringSubmatchIndex(s)
		if m == nil {
			continue
		}
		group := func(name string) string {
			if i := format.pattern().SubexpIndex(name); i >= 0 && m[2*i] >= 0 {
				return s[m[2*i]:m[2*i+1]]
			}
			return ""
		}
		f := Frame{Number: Unnumbered, Module: group("module"), Name: group("name"), dialect: format.dialect}
		// What is too large for 32 bits becomes the largest value, which fits no module.
		index, _ := strconv.ParseUint(group("func"), 10, 32)
		offset, _ := strconv.ParseUint(group("offset"), 16, 32)
		f.Func, f.HasFunc, f.Offset = uint32(index), group("func") != "", uint32(offset)
		f.Span = traces.Span{Start: m[0], End: m[1]}
		if number, err := strconv.Atoi(group("number")); err == nil {
			f.Number = number
		}
		switch {
		case f.dialect == standard:
			f.readAround(s)
		case f.dialect == wasmer && !f.readNameAfterAt(s):
			continue
		case f.dialect == wasmtime && f.Module != "<unknown>":
			f.moduleName = f.Module
		}
		return f, true
	}
	return Frame{}, false
}

// readNameAfterAt extends the frame to the start of "at NAME ", if that comes before it in s.
func (f *Frame) readNameAfterAt(s string) bool {
	at := lastAt(s[:f.Span.Start])
	if at < 0 {
		return false
	}
	f.setName(strings.TrimSpace(s[at+len("at ") : f.Span.Start]))
	f.Span.Start = at
	return true
}

// setName sets the name, unless it is what an engine prints for having none.
func (f *Frame) setName(name string) {
	if !slices.Contains([]string{"<unnamed>", "<anonymous>", "$func", "wasm-function["}, strings.TrimRight(name, "0123456789]")) {
		f.Name = name
	}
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
