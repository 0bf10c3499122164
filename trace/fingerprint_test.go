package trace_test

import (
	"strings"
	"testing"

	"github.com/pithwasm/pith/trace"
)

func TestFingerprint(t *testing.T) {
	of := func(message, letters string) string {
		return trace.Trace{Message: message, Frames: stack(letters)}.Fingerprint()
	}
	rebuilt := trace.Trace{Frames: stack("xabm")}
	for i := range rebuilt.Frames {
		rebuilt.Frames[i] = trace.Frame{BuildID: "ffff", Address: 7, Func: 9, HasFunc: true, Name: rebuilt.Frames[i].Name, Line: 3, Inlined: trace.InlinedByPith}
	}
	const overflow = "call stack exhausted"
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"another build":             {of("", "xabm"), rebuilt.Fingerprint(), true},
		"another depth":             {of("", "xabm"), of("", "xabababm"), true},
		"overflow at another place": {of(overflow, "xabababm"), of(overflow, "bababm"), true},
		"another function":          {of("", "xababm"), of("", "yababm"), false},
		"another order":             {of("", "xabm"), of("", "xbam"), false},
		"another recursion":         {of(overflow, "ababm"), of(overflow, "cbcbm"), false},
	} {
		if c.a == "" || (c.a == c.b) != c.same {
			t.Errorf("%s: got %q and %q", name, c.a, c.b)
		}
	}
	if got := (trace.Trace{Frames: append(stack("ab"), trace.Frame{BuildID: id, Address: 1})}).Fingerprint(); got != "" {
		t.Errorf("a trace with a raw frame has the fingerprint %s", got)
	}
}

// crash makes a trace of a message and of names, innermost first, each perhaps with "@FILE".
func crash(message string, names ...string) trace.Trace {
	t := trace.Trace{Kind: trace.KindTrap, Message: message}
	for _, name := range names {
		name, file, _ := strings.Cut(name, "@")
		t.Frames = append(t.Frames, trace.Frame{Host: strings.HasPrefix(name, "env."), Name: name, File: file})
	}
	return t
}

// Each list is one crash, as several releases or engines show it. The names are from real stacks.
func TestFingerprintsTellCrashesApart(t *testing.T) {
	const abort, wild = "unreachable", "out of bounds memory access"
	linear := func(t trace.Trace) trace.Trace {
		t.LinearStack = &trace.LinearStack{Overflowed: true}
		return t
	}
	as := func(kind trace.Kind, t trace.Trace) trace.Trace {
		t.Kind = kind
		return t
	}
	seen := map[string]string{}
	for name, same := range map[string][]trace.Trace{
		"wild load":    {crash(wild, "f", "main"), crash("memory access out of bounds", "f.1", "main"), crash("in callback: "+wild, "f", "main")},
		"division":     {crash("integer divide by zero", "f", "main"), crash("remainder by zero", "f", "main")},
		"timeout":      {as(trace.KindInterrupt, crash("timed out after 1s", "f", "main")), as(trace.KindInterrupt, crash("SIGQUIT", "f", "main"))},
		"exit":         {as(trace.KindExit, crash("exit status 1", "env.exit", "__wasi_proc_exit", "_Exit", "exit", "f", "main"))},
		"exception":    {crash(`uncaught exception: E("a")`, "__cxa_throw", "f", "main"), crash(`uncaught exception: E("unreachable")`, "_Unwind_RaiseException", "__cxa_throw", "f", "main")},
		"host":         {crash("port 1: unreachable", "env.dial", "f", "main"), crash("port 2: refused", "env.dial", "f", "main")},
		"other host":   {crash("refused", "env.read", "f", "main")},
		"linear stack": {linear(crash(wild, "memset", "f", "f", "main")), linear(crash(abort, "g", "f", "f", "f", "main"))},
		"native stack": {crash("call stack exhausted", "g", "f", "f", "main"), crash("Maximum call stack size exceeded", "f", "f", "main")},
		"C abort":      {crash(abort, "abort", "f", "main", "__main_void", "__original_main", "_start", "_start.command_export"), crash(abort, "f", "main", "_start")},
		"C assert":     {crash(abort, "abort", "__assert_fail", "f", "main")},
		"C++ at": {
			crash(abort, "abort", "std::__2::__libcpp_verbose_abort(char const*, ...)", "std::__2::__throw_out_of_range[abi:nn190107](char const*)", "pick(std::__2::vector<int>&)", "main"),
			crash(abort, "abort", "std::__1::__throw_out_of_range[abi:v160006](char const*)", "pick(std::__1::vector<int>&)", "void std::__1::for_each[abi:v160006]<int*>(int*)", "main"),
		},
		"C++ overload":       {crash(wild, "core::f(int) const", "main")},
		"C++ other overload": {crash(wild, "core::f(double) const", "main")},
		"Rust hash":          {crash(wild, "geo[5f3c9a1e7b2d4068]::area"), crash(wild, "geo[1]::area"), crash(wild, "geo::area::h5f3c9a1e7b2d4068")},
		"Rust index": {
			crash(abort, "panic_abort::__rust_start_panic::abort", "__rust_start_panic", "rust_panic", "std::panicking::rust_panic_with_hook",
				"std::sys_common::backtrace::_rust_end_short_backtrace", "begin_panic_handler", "core::panicking::panic_fmt", "core::panicking::panic_bounds_check",
				"<usize as core::slice::index::SliceIndex<[T]>>::index", "core::slice::index::<impl core::ops::index::Index<I> for [T]>::index",
				"geo::Shape<T>::pick", "<geo::Shape<u8> as geo::Area>::area::{{closure}}", "core::iter::traits::iterator::Iterator::fold", "geo::<impl geo::Area for u8>::area"),
			crash(abort, "__rustc[4d1]::__rust_abort", "__rustc::rust_panic", "std::panicking::panic_with_hook", "__rustc::rust_begin_unwind",
				"std::sys::backtrace::__rust_end_short_backtrace::<std::panicking::panic_handler::{closure#0}, !>", "core::panicking::panic_bounds_check",
				"<[u8] as core::ops::index::Index<usize>>::index", "<geo::Shape<u8>>::pick", "<geo::Shape<u8> as geo::Area>::area::{closure#0}",
				"<core::ops::range::Range<usize> as core::iter::traits::iterator::Iterator>::fold::<usize, geo::Shape<u8>>", "<u8 as geo::Area>::area"),
		},
		"Rust unwrap": {
			crash(abort, "core::panicking::panic", "core::option::Option<T>::unwrap", "geo::f"),
			crash(abort, "core::panicking::panic", "core::option::unwrap_failed", "<core::option::Option<u8>>::unwrap", "geo::f::<u8>"),
		},
		"Rust division": {crash(abort, "core::panicking::panic", "geo::f"), crash(abort, "core::panicking::panic_const::panic_const_div_by_zero", "geo::f")},
		"Rust circle":   {crash(abort, "<geo::Circle as core::fmt::Debug>::fmt", "geo::f")},
		"Rust square":   {crash(abort, "<geo::Square as core::fmt::Debug>::fmt", "geo::f")},
		"only library":  {crash(abort, "std::rt::cleanup", "_start")},
		"other library": {crash(abort, "std::rt::init", "_start")},
		"Go index": {
			crash(abort, "runtime.abort", "runtime.fatalpanic", "runtime.gopanic", "runtime.goPanicIndex", "main.pick", "runtime.main", "wasm_pc_f_loop", "_rt0_wasm_wasip1"),
			crash(abort, "runtime.fatalpanic.func2", "runtime.gopanic", "runtime.panicBounds64", "main.pick", "wasm_pc_f_loop"),
		},
		"Go division": {crash(abort, "runtime.gopanic", "runtime.panicdivide", "main.pick")},
		"Zig index": {
			crash(abort, "abort@/z/lib/std/posix.zig", "default_panic@/z/lib/std/builtin.zig", "panicOutOfBounds@/z/lib/std/builtin.zig", "pick__anon_1918@p.zig"),
			crash(abort, `defaultPanic@C:\z\lib\zig\std\debug.zig`, "outOfBounds@/lib/zig/std/debug.zig", "pick__anon_8639@p.zig", "wasi_start@/lib/zig/std/start.zig"),
		},
	} {
		want := same[0].Fingerprint()
		if other, ok := seen[want]; ok || want == "" {
			t.Errorf("%s has the fingerprint %q, like %s", name, want, other)
		}
		seen[want] = name
		for i, c := range same {
			if c.Fingerprint() != want {
				t.Errorf("%s: form %d has another fingerprint", name, i)
			}
		}
	}
}
