package toolchain

import (
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/size/symbol"
)

// stableName returns a demangled name less what a compiler chooses, and whether its path is in the
// standard library of C++ or Rust.
func stableName(name string) (stable string, library bool) {
	s := symbol.Parse(name)
	switch {
	case strings.HasSuffix(strings.TrimSuffix(strings.TrimRight(s.Stable, " &"), " const"), ")"):
		// C++, whose parameters tell overloads apart. The tags and the inline namespace name a release of libc++.
		stable = without(without(s.Stable, "[abi:", "]"), "std::__", "::")
		if s.Package == "std" || s.Package == "__cxxabiv1" {
			return s.Generic, true
		}
		return strings.ReplaceAll(stable, "std::", ""), false
	case strings.Contains(s.Stable, "::"):
		return rustName(s.Generic)
	}
	// Zig numbers what has no name, such as each instance of a generic function.
	stable = s.Stable
	for _, mark := range [...]string{"__anon_", "__struct_", "__enum_", "__union_"} {
		stable = withoutNumbered(stable, mark)
	}
	return stable, false
}

// without removes all that starts with opener, up to and including closer.
func without(s, opener, closer string) string {
	var kept strings.Builder
	for {
		before, rest, opened := strings.Cut(s, opener)
		_, after, closed := strings.Cut(rest, closer)
		if !opened || !closed {
			return kept.String() + s
		}
		kept.WriteString(before)
		s = after
	}
}

func withoutNumbered(s, mark string) string {
	pieces := strings.Split(s, mark)
	for i := 1; i < len(pieces); i++ {
		pieces[i] = strings.TrimLeft(pieces[i], "0123456789")
	}
	return strings.Join(pieces, "")
}

// rustName spells a name with "…" for its type arguments alike for Rust's two manglings: a method
// is TYPE::METHOD, with the trait between them if there is one.
func rustName(generic string) (stable string, library bool) {
	name := strings.ReplaceAll(strings.ReplaceAll(generic, "::<…>", ""), "<…>", "")
	name = withoutNumbered(strings.ReplaceAll(name, "{{closure}}", "{closure}"), "#")
	end := strings.LastIndex(name, ">::")
	start := strings.IndexByte(name, '<')
	if start < 0 || end < start {
		return name, inRustLibrary(name)
	}
	inside, method := name[start+1:end], name[end+1:]
	self, trait, _ := strings.Cut(inside, " as ")
	if impl, ok := strings.CutPrefix(inside, "impl "); ok {
		if trait, self, ok = strings.Cut(impl, " for "); !ok {
			trait, self = "", impl
		}
	}
	isOwn := func(path string) bool { return strings.Contains(path, "::") && !inRustLibrary(path) }
	library = !isOwn(self) && !isOwn(trait) && !isOwn(name[:start]) || strings.HasPrefix(trait, "core::ops::function::")
	if trait != "" {
		self += "::" + trait[strings.LastIndexByte(trait, ':')+1:]
	}
	return self + method, library
}

// rustCrates are those of the standard library. The debug files of Pith 0.1.0 lack an underscore.
var rustCrates = []string{"core", "std", "alloc", "panic_abort", "panic_unwind", "__rustc", "_rustc"}

// inRustLibrary reports whether a path, or the first one in a type such as "&mut [a::B]", is in the standard library.
func inRustLibrary(path string) bool {
	crate, _, _ := strings.Cut(path, "::")
	return slices.Contains(rustCrates, crate[strings.LastIndexAny(crate, " &*[(<")+1:])
}
