package traps

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// A language is a program in testdata, with the command that compiles it to out.
type language struct {
	name, source string
	command      func(t *testing.T, out string) *exec.Cmd
}

// The compilers for C, C++ and Rust are Debian's, which have its libraries for WASI.
var languages = []language{
	{"C", "traps.c", func(t *testing.T, out string) *exec.Cmd { return clang(t, "traps.c", "-o", out) }},
	{"C++", "traps.cpp", func(t *testing.T, out string) *exec.Cmd {
		testenv.Library(t, "libc++-19-dev-wasm32", "/usr/lib/llvm-19/lib/wasm32-wasi/libc++.a")
		testenv.Library(t, "libc++abi-19-dev-wasm32", "/usr/lib/llvm-19/lib/wasm32-wasi/libc++abi.a")
		return clang(t, "--driver-mode=g++", "-fno-exceptions", "traps.cpp", "-o", out)
	}},
	{"Rust", "traps.rs", func(t *testing.T, out string) *exec.Cmd {
		testenv.Library(t, "libstd-rust-dev-wasm32", "/usr/lib/rustlib/wasm32-wasi")
		return command(t, []string{"PATH=/usr/bin", "RUSTC_BOOTSTRAP=1"}, "/usr/bin/rustc", "--edition=2021",
			"--target=wasm32-wasi", "-O", "-g", "-Ctarget-feature=+bulk-memory,+reference-types", "-o", out, "traps.rs")
	}},
	{"Zig", "traps.zig", func(t *testing.T, out string) *exec.Cmd {
		return command(t, nil, "zig", "build-exe", "-target", "wasm32-wasi", "-mcpu=generic+reference_types",
			"-OReleaseFast", "-femit-bin="+out, "traps.zig")
	}},
	{"Go", "go/traps.go", func(t *testing.T, out string) *exec.Cmd {
		return command(t, []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-o", out, "./go")
	}},
}

func clang(t *testing.T, args ...string) *exec.Cmd {
	testenv.Library(t, "wasi-libc", "/usr/lib/wasm32-wasi/libc.a")
	testenv.Library(t, "libclang-rt-19-dev-wasm32", "/usr/lib/llvm-19/lib/clang/19/lib/wasi/libclang_rt.builtins-wasm32.a")
	return testenv.Clang(t, append(args, "--target=wasm32-wasi", "-O2", "-g", "-mbulk-memory", "-mreference-types")...)
}

func command(t *testing.T, env []string, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Env = append(os.Environ(), env...)
	return cmd
}

// compile returns the program's module. Zig and Go keep their compiled libraries in the user's cache.
func (l language) compile(t *testing.T) []byte {
	out := filepath.Join(t.TempDir(), "traps.wasm")
	cmd := l.command(t, out)
	cmd.Dir = "testdata"
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s\ndocs/internals/testing.md lists the packages that this needs.", cmd, err, output)
	}
	return must(os.ReadFile(out))
}
