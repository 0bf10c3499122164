package symbol

import (
	"testing"

	"pgregory.net/rapid"
)

func TestPackageAndGeneric(t *testing.T) {
	for _, c := range []struct{ name, pkg, generic string }{
		{"sqlite3VdbeExec", "", ""},
		{"printf_core.12", "", ""},
		{"operator new(unsigned long)", "", ""},
		{"Foo::bar(int) const", "Foo", ""},
		{"(anonymous namespace)::parse(char const*)", "(anonymous namespace)", ""},
		{"std::vector<int> ns::list(std::map<int, int>)", "ns", ""},
		{"void Eigen::internal::run<Eigen::Matrix<double, -1>, 0>(long, double*)", "Eigen", "Eigen::internal::run<…>"},
		{"std::__2::vector<int, std::__2::allocator<int>>::push_back[abi:ne190107](int&&)", "std", "std::__2::vector<…>::push_back"},
		{"Box<int>::operator()(int) const", "Box", "Box<…>::operator()"},
		{"bool ns::operator<<int>(A, A)", "ns", "ns::operator<<…>"},
		{"S& ns::operator<<<char>(S&, char)", "ns", "ns::operator<<<…>"},
		{"ns::It<int>::operator->() const", "ns", "ns::It<…>::operator->"},
		{"ns::f<int>(int) const::'lambda'(int)::operator()(int) const", "ns", "ns::f<…>::'lambda'::operator()"},
		{"core::ptr::drop_in_place<syn::expr::Expr>", "core", "core::ptr::drop_in_place<…>"},
		{"core::ptr::drop_in_place::<fn() -> u8>", "core", "core::ptr::drop_in_place::<…>"},
		{"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc", "<alloc::vec::Vec<…> as core::ops::drop::Drop>::drop"},
		{"<&mut [T] as core::fmt::Debug>::fmt", "core", ""},
		{"syn::expr::parsing::<impl syn::parse::Parse for syn::expr::Expr>::parse", "syn", ""},
		{"rustscan::main::{{closure}}", "rustscan", ""},
		{"geo[5f3c9a1e7b2d4068]::area::<core[c1f1a4ba060b9bfa]::num::Wrapping<u8>>", "geo", "geo::area::<…>"},
		{"runtime.mallocgc", "runtime", ""},
		{"github.com/evanw/esbuild/internal/js_parser.(*parser).visit.func1", "github.com/evanw/esbuild/internal/js_parser", ""},
		{"slices.Sort[go.shape.[]a/b.T]", "slices", "slices.Sort[…]"},
		{"sync/atomic.(*Pointer[a/b.T]).Load", "sync/atomic", "sync/atomic.(*Pointer[…]).Load"},
	} {
		s := Parse(c.name)
		if s.Package != c.pkg || s.HasArguments != (c.generic != "") || s.HasArguments && s.Generic != c.generic {
			t.Errorf("%s: got %+v, want package %q and generic %q", c.name, s, c.pkg, c.generic)
		}
	}
}

func TestWithoutHashes(t *testing.T) {
	for name, want := range map[string]string{
		"geo[5f3c9a1e7b2d4068]::area":                       "geo::area",
		"<a[3c9a1e7b2d4068]::T as core[1f]::fmt::Debug>::f": "<a::T as core::fmt::Debug>::f",
		"<[u8]>::f::<[a[1f]::T; 10]> (.llvm.417)":           "<[u8]>::f::<[a::T; 10]>",
		"<T as a::B>::f::{{closure}}::h0000000000000000":    "<T as a::B>::f::{{closure}}",
		"area.llvm.417": "area",
	} {
		if got := WithoutHashes(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for _, name := range []string{"A[abi:cxx11]::f()", "P<int[10]>::f", "<[f32]>::f", "[f32]::f", "main.F[abc].g", "a[]::f", "compare.12", "a::hdeadbeef"} {
		if got := WithoutHashes(name); got != name {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestStable(t *testing.T) {
	for name, want := range map[string]string{
		"a::b::h0123456789abcdef":             "a::b",
		"a::b::h0123456789abcdef (.llvm.417)": "a::b",
		"a::b::h0123456789abcdef.llvm.417":    "a::b",
		"a::hdeadbeef":                        "a::hdeadbeef",
		"compare.12":                          "compare",
		"f(int) (.3)":                         "f(int)",
		"f(1.5)":                              "f(1.5)",
		"sha256":                              "sha256",
		".5":                                  ".5",
	} {
		if got := Parse(name).Stable; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	const path = "/rustc/90b35a6239c3d8bdabc530a6a0816f7ff89a0aaf/library/core/src/fmt/mod.rs"
	if got := StablePath(path); got != "/rustc/…/library/core/src/fmt/mod.rs" {
		t.Errorf("got %s", got)
	}
}

func TestAnyTextHasAStableName(t *testing.T) {
	pieces := []string{"<", ">", "(", ")", "[", "]", "::", ".", "/", " ", "operator", "-", "a", "1", "impl ", "\xff"}
	rapid.Check(t, func(t *rapid.T) {
		var name string
		for _, piece := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces") {
			name += piece
		}
		if s := Parse(name); Parse(s.Stable) != s || name != "" && s.Stable == "" {
			t.Fatalf("%q gives %+v, and then %+v", name, s, Parse(s.Stable))
		}
	})
}
