// Package symbol reads what a demangled name of C++, Rust or Go says about its function: the
// package that it is in, and the template or generic that it is an instance of. It accepts any
// text, in time linear in its length.
package symbol

import "strings"

// Symbol is what a name says.
type Symbol struct {
	// Stable is the name without the hashes and numbers that change from build to build.
	Stable string
	// Package is the crate, outermost namespace or Go package. C has none.
	Package string
	// Generic is the name with "…" for its type arguments, and no parameters or return type.
	Generic string
	// HasArguments is set if the name has type arguments.
	HasArguments bool
}

// Parse reads a name.
func Parse(name string) Symbol {
	s := Symbol{Stable: stable(name)}
	s.Generic, s.HasArguments = skeleton(s.Stable)
	s.Package = packageOf(s.Generic)
	return s
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// skeleton returns a name's Generic, and whether it left out any type arguments.
func skeleton(name string) (string, bool) {
	var out []byte
	depth, hasArguments, afterParameters := 0, false, false
	operatorEnd := -1
	for i := 0; i < len(name); {
		rest := name[i:]
		afterWord := i > 0 && isWordByte(name[i-1])
		if n := operatorLength(rest); n > 0 && !afterWord {
			out, i, operatorEnd = append(out, rest[:n]...), i+n, i+n
			continue
		}
		switch c := rest[0]; {
		case c == '<' && (i == operatorEnd || opensArguments(name[:i], rest)):
			out, hasArguments, i = append(out, "<…>"...), true, i+enclosed(rest, '<', '>')
		case c == '[' && afterWord: // Go's type arguments, or a tag of the C++ ABI
			if !strings.HasPrefix(rest, "[abi:") {
				out, hasArguments = append(out, "[…]"...), true
			}
			i += enclosed(rest, '[', ']')
		case c == '(' && depth == 0 && i > 0 && !strings.ContainsRune(".: ", rune(name[i-1])):
			afterParameters, i = true, i+enclosed(rest, '(', ')')
		case c == ' ' && depth == 0 && afterParameters: // a qualifier, such as const
			for i++; i < len(name) && name[i] != ':'; {
				i++
			}
		case c == ' ' && depth == 0: // what came before is a return type
			out, hasArguments, i = out[:0], false, i+1
		default:
			if strings.IndexByte("<({[", c) >= 0 {
				depth++
			} else if strings.IndexByte(">)}]", c) >= 0 && depth > 0 && !isArrow(name, i) {
				depth--
			}
			out, i = append(out, c), i+1
		}
	}
	return string(out), hasArguments
}

// opensArguments tells type arguments from the brackets of Rust's <T as Trait> and <impl T>.
func opensArguments(before, rest string) bool {
	if before == "" || strings.HasPrefix(rest, "<impl ") && strings.HasSuffix(before, "::") {
		return false
	}
	return !strings.ContainsRune("<&( [", rune(before[len(before)-1]))
}

// operators lists longer ones before those that they begin with.
var operators = []string{
	"<<=", ">>=", "<=>", "->*", " new[]", " delete[]", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">", " ",
}

// operatorLength returns the length of the C++ operator at the start of s, if it would confuse
// the counting of brackets.
func operatorLength(s string) int {
	const keyword = "operator"
	rest, ok := strings.CutPrefix(s, keyword)
	if !ok {
		return 0
	}
	for _, op := range operators {
		if after, ok := strings.CutPrefix(rest, op); ok {
			if op == "<<" && after != "" && isWordByte(after[0]) {
				op = "<" // and then its type arguments
			}
			return len(keyword) + len(op)
		}
	}
	return 0
}

func isArrow(s string, i int) bool {
	return s[i] == '>' && i > 0 && s[i-1] == '-'
}

// enclosed returns the length of the bracketed text that s begins with, or all of s if it has no end.
func enclosed(s string, opener, closer byte) int {
	depth := 0
	for i := range len(s) {
		if s[i] == opener {
			depth++
		} else if s[i] == closer && !isArrow(s, i) {
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

func packageOf(generic string) string {
	if first, _, ok := strings.Cut(generic, "::"); ok {
		if strings.HasSuffix(first, "(anonymous namespace)") {
			return "(anonymous namespace)"
		}
		first = strings.TrimSuffix(first, "<…>")
		start := len(first)
		for start > 0 && isWordByte(first[start-1]) {
			start--
		}
		return first[start:]
	}
	// A Go package's path may have dots before its last slash, and has none after it.
	path := generic
	if i := strings.IndexAny(path, "(["); i >= 0 {
		path = path[:i]
	}
	last := strings.LastIndexByte(path, '/') + 1
	if dot := strings.IndexByte(path[last:], '.'); dot > 0 {
		return path[:last+dot]
	}
	return ""
}
