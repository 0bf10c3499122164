// Package toolchain knows what the compilers and libraries of Rust, C, C++, Go and Zig put on a
// stack and in a name. Those parts change from release to release, so fingerprints leave them out.
// A change to these tables changes fingerprints that users have stored.
package toolchain

import (
	"slices"
	"strings"
	"sync"
)

// Function is what a frame says about its function.
type Function struct {
	// Name is spelled as in any release, and any build.
	Name string
	// Library is set if the function came with the toolchain.
	Library bool
	// Check is the kind of mistake that such a function reports, if every release has one for it.
	Check string
}

type frame struct {
	name, file string
	inlined    bool
}

// recent has the last results of Describe, up to maxRecent bytes of text. Names are slow to parse, and
// come again in every crash of a fleet and at every turn of a recursion.
var recent struct {
	sync.Mutex
	functions map[frame]Function
	bytes     int
}

const maxRecent = 1 << 20

// Describe returns the function of a frame. inlined says that the module's compiler inlined it.
func Describe(name, file string, inlined bool) Function {
	recent.Lock()
	defer recent.Unlock()
	f, ok := recent.functions[frame{name, file, inlined}]
	if ok {
		return f
	}
	recent.bytes += len(name) + len(file) + 64
	if recent.bytes > maxRecent || recent.functions == nil {
		recent.functions, recent.bytes = map[frame]Function{}, 0
	}
	name = strings.Clone(name)
	f = describe(name, file, inlined)
	recent.functions[frame{name, strings.Clone(file), inlined}] = f
	return f
}

func describe(name, file string, inlined bool) Function {
	stable, library := stableName(name)
	// Debug information that lacks inlined calls pairs a function with its callee's file. But it
	// takes the file to know Zig's names, and some of Rust's, which have no path.
	trustFile := inlined || !strings.Contains(stable, "::") && (strings.HasSuffix(file, ".zig") || strings.HasSuffix(file, ".rs"))
	f := Function{Name: stable, Library: library || isRuntime(stable) || trustFile && inLibrary(file)}
	if f.Library {
		f.Check = checkOf(stable)
	}
	return f
}

// The functions that start and end a program, where the name's path does not show them to be a library's.
var (
	runtimeNames = []string{
		// C and C++
		"_start", "_initialize", "__main_void", "__original_main", "abort", "raise", "exit", "_Exit", "_exit",
		"terminate", "abort_message", "__abort_message", "__clang_call_terminate", "__assert_fail", "__stack_chk_fail",
		// Rust
		"rust_begin_unwind", "begin_panic_handler", "rust_oom",
		// Zig
		"posix.abort", "os.abort", "process.abort", "debug.assert",
	}
	runtimePrefixes = []string{
		"_start.", "__wasm_call_", "__wasi_", "__imported_wasi_", "__cxa_", "_Unwind_", "demangling_terminate_handler",
		"rust_panic", "__rust_", "__rdl_", "__rg_",
		"builtin.panic", "builtin.default_panic", "debug.panic", "debug.defaultPanic", "debug.FullPanic(", "start.",
		// Go
		"runtime.", "internal_runtime_", "internal/runtime/", "_rt0_wasm", "wasm_pc_f_loop", "wasm_export_",
	}
)

func isRuntime(name string) bool {
	name, _, _ = strings.Cut(name, "()")
	return slices.Contains(runtimeNames, name) || slices.ContainsFunc(runtimePrefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

var libraryFolders = []string{
	"library/core/src/", "library/alloc/src/", "library/std/src/", "library/panic_abort/src/", "library/panic_unwind/src/",
	"/c++/v1/", "lib/zig/std/", "lib/std/",
}

func inLibrary(file string) bool {
	file = strings.ReplaceAll(file, `\`, "/")
	return slices.ContainsFunc(libraryFolders, func(folder string) bool { return strings.Contains(file, folder) })
}

// checks has parts of the names of the functions that report each kind of mistake. Others, such as
// those for Rust's and Zig's arithmetic, exist only in some releases.
var checks = []struct {
	kind  string
	names []string
}{
	{"bounds", []string{
		"panic_bounds_check", "slice::index::slice_", "str::slice_error_fail", "__throw_out_of_range",
		"outOfBounds", "panicOutOfBounds", "PanicIndex", "PanicSlice", "panicBounds",
	}},
	{"assertion", []string{"assert"}},
	{"no value", []string{"Option::unwrap", "option::expect_failed"}},
	{"error", []string{"result::unwrap_failed"}},
	{"allocation", []string{"handle_alloc_error", "capacity_overflow", "__throw_bad_alloc", "__throw_length_error"}},
	{"division", []string{"runtime.panicdivide"}},
	{"nil", []string{"runtime.panicmem"}},
	{"type", []string{"runtime.panicdottype"}},
}

func checkOf(name string) string {
	for _, check := range checks {
		if slices.ContainsFunc(check.names, func(part string) bool { return strings.Contains(name, part) }) {
			return check.kind
		}
	}
	return ""
}
