package traps

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// A language is a program in testdata, with the command that compiles it to OUT.
type language struct {
	name, source string
	command, env []string
}

var clangFlags = []string{"--target=wasm32-wasi", "-O2", "-g", "-mbulk-memory", "-mreference-types", "-o", "OUT"}

// The compilers for C, C++ and Rust are Debian's, which have its libraries for WASI. They get a
// PATH without wasm-opt, since clang would run that after linking.
var languages = []language{
	{"C", "traps.c", slices.Concat([]string{"/usr/bin/clang-19", "traps.c"}, clangFlags), []string{"PATH=/usr/bin"}},
	{"C++", "traps.cpp", slices.Concat([]string{"/usr/bin/clang++-19", "-fno-exceptions", "traps.cpp"}, clangFlags), []string{"PATH=/usr/bin"}},
	{"Rust", "traps.rs", []string{
		"/usr/bin/rustc", "--edition=2021", "--target=wasm32-wasi", "-O", "-g",
		"-Ctarget-feature=+bulk-memory,+reference-types", "-o", "OUT", "traps.rs",
	}, []string{"PATH=/usr/bin", "RUSTC_BOOTSTRAP=1"}},
	{"Zig", "traps.zig", []string{
		"zig", "build-exe", "-target", "wasm32-wasi", "-mcpu=generic+reference_types", "-OReleaseFast", "-femit-bin=OUT", "traps.zig",
	}, nil},
	{"Go", "go/traps.go", []string{"go", "build", "-o", "OUT", "./go"}, []string{"GOOS=wasip1", "GOARCH=wasm"}},
}

// compile returns the program's module. Zig and Go keep their compiled libraries in the user's cache.
func (l language) compile(t *testing.T) []byte {
	out := filepath.Join(t.TempDir(), "traps.wasm")
	args := slices.Clone(l.command[1:])
	for i, arg := range args {
		args[i] = strings.Replace(arg, "OUT", out, 1)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, l.command[0]), args...)
	cmd.Dir, cmd.Env = "testdata", append(os.Environ(), l.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s\ndocs/testing.md lists the packages that this needs.", cmd, err, output)
	}
	return must(os.ReadFile(out))
}
