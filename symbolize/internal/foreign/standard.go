package foreign

import (
	"strings"
)

// The standard gives only "URL:wasm-function[9]:0x22a". What stands around that is an engine's own:
//
//	at a.wasm.level2 (wasm://wasm/a.wasm-0001de36:wasm-function[9]:0x22a)     V8, Deno
//	at https://example.com/a.wasm:wasm-function[9]:0x22a                      V8, with no name
//	a.wasm.level2@a.js line 2 > WebAssembly.Module:wasm-function[9]:0x22a     SpiderMonkey
//
// Text that is not surely part of the frame is left to the log.

var (
	// v8URL is what V8 calls a module that has no URL: its name, and a hash of its bytes.
	v8URL = lazily(`^wasm://wasm/(?:(.+)-)?([0-9a-f]{8})$`)
	// introducers is what SpiderMonkey adds to the URL of the script that compiled such a module.
	introducers = lazily(`(?: line \d+ > [\w.]+)+$`)
	// looseURL is a URL, or a module's file, at the end of any text.
	looseURL = lazily(`(?:(?:blob:)?[a-z][a-z-]*://[^\s"']*|[\w./~-]+\.wasm)$`)
)

// readAround extends a frame of which only "wasm-function[9]:0x22a" has been read from s.
func (f *Frame) readAround(s string) {
	before, hasURL := strings.CutSuffix(s[:f.Span.Start], ":")
	if !f.readParentheses(s, before) && hasURL && !f.readSpiderMonkey(before) {
		url := looseURL().FindString(before)
		if word := before[strings.LastIndexAny(before, " \t")+1:]; endsWithAt(strings.TrimSuffix(before, word)) {
			url = word
		}
		if url != "" {
			f.Module, f.Span.Start = url, len(before)-len(url)
		}
	}
	if f.dialect == standard && endsWithAt(s[:f.Span.Start]) {
		f.Span.Start -= len("at ")
	}
	if m := v8URL().FindStringSubmatch(f.Module); m != nil {
		f.moduleName = m[1]
	}
	// A function's name follows that of its module, which a linker takes from its output.
	if end := strings.Index(f.Name+".", ".wasm."); end > 0 && f.moduleName == "" {
		f.moduleName = f.Name[:end+len(".wasm")]
		f.Module += " " + f.moduleName // one script may compile many
	}
	f.Name = withoutModuleName(f.Name, f.moduleName)
}

func withoutModuleName(name, module string) string {
	if rest, ok := strings.CutPrefix(name, module); ok && module != "" && (rest == "" || rest[0] == '.') {
		return strings.TrimPrefix(rest, ".")
	}
	return name
}

func endsWithAt(s string) bool {
	return strings.HasSuffix(s, "at ") && lastAt(s) == len(s)-len("at ")
}

func (f *Frame) readParentheses(s, before string) bool {
	open := len(before) - 1
	for depth := 0; open >= 0 && (depth > 0 || before[open] != '('); open-- { // a path may have its own
		switch before[open] {
		case ')':
			depth++
		case '(':
			depth--
		}
	}
	if open < 0 || !strings.HasPrefix(s[f.Span.End:], ")") {
		return false
	}
	whole := *f
	whole.dialect, whole.Module = standardInParentheses, before[open+1:]
	whole.Span.Start, whole.Span.End = open, f.Span.End+1
	ok := whole.readNameAfterAt(s)
	if ok {
		*f = whole
	}
	return ok
}

func (f *Frame) readSpiderMonkey(before string) bool {
	start := strings.LastIndexAny(before, " \t") + 1
	if script := introducers().FindStringIndex(before); script != nil {
		// The script may be "debugger eval code".
		start = strings.LastIndexAny(before[:max(strings.LastIndex(before[:script[0]], "@"), 0)], " \t") + 1
	}
	word, url, ok := strings.Cut(before[start:], "@")
	if !ok || strings.Contains(word, "://") || strings.HasSuffix(word, "/") {
		return false
	}
	end := start + len(word)
	f.Module, f.Span.Start = url, nameStart(before[:end])
	f.setName(before[f.Span.Start:end])
	return true
}

// nameStart returns where the function's name at the end of s starts. Its spaces are in brackets.
func nameStart(s string) int {
	s = strings.TrimSuffix(s, " const")
	depth, lastSpace := 0, -1
	for i := len(s) - 1; i >= 0; i-- {
		switch c := s[i]; {
		case c == ')' || c == ']' || c == '>' && !strings.HasSuffix(s[:i], "-"):
			depth++
		case c == '(' || c == '[' || c == '<':
			depth--
		case c == ' ' || c == '\t':
			lastSpace = max(lastSpace, i)
		}
		isKey := s[i] == '=' && !strings.Contains(s[max(i-len("operator<<"), 0):i], "operator")
		if depth < 0 || depth == 0 && (isKey || strings.IndexByte(" \t\"|;", s[i]) >= 0) {
			return i + 1
		}
	}
	if depth > 0 { // an operator, such as >>
		return lastSpace + 1
	}
	return 0
}
