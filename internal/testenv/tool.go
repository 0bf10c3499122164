package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// leastVersions has the oldest version of each tool that the tests are known to pass with, and the
// argument that makes it print its own. A tool such as clang-19 has its version in its name.
var leastVersions = map[string]struct{ version, argument string }{
	"addr2line":       {"2.40", "--version"},
	"dart":            {"3.12", "--version"},
	"dartaotruntime":  {"3.12", "--version"},
	"debuginfod":      {"0.188", "--version"},
	"gdb":             {"13", "--version"},
	"gdb-multiarch":   {"13", "--version"},
	"git":             {"2.32", "--version"}, // the first with GIT_CONFIG_GLOBAL
	"llvm-symbolizer": {"14", "--version"},
	"perf":            {"6.1", "--version"},
	"readelf":         {"2.40", "--version"},
	"rustc":           {"1.63", "--version"},
	"wasm-opt":        {"121", "--version"},
	"zig":             {"0.15.2", "version"},
}

// Tool returns the path of a program on PATH. One that is too old counts as absent. A test that
// needs one is [Slow], so that what is installed does not change how long `make test` takes.
func Tool(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "%s is not on PATH", name)
		return ""
	}
	least, ok := leastVersions[filepath.Base(name)]
	if !ok {
		return path
	}
	output, err := exec.Command(path, least.argument).CombinedOutput()
	if err != nil {
		Skip(t, "%s does not tell its version (%v): %s", path, err, output)
	} else if version := versionIn(string(output)); slices.Compare(numbers(version), numbers(least.version)) < 0 {
		Skip(t, "%s is version %s, and the tests need %s or later", path, version, least.version)
	}
	return path
}

// versionIn returns the first word of text that starts with a number. What is in brackets tells
// who packaged the tool.
func versionIn(text string) string {
	text = regexp.MustCompile(`\(.*?\)`).ReplaceAllString(text, "")
	return regexp.MustCompile(`\b\d+(\.\d+)*`).FindString(text)
}

func numbers(version string) (list []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // Nothing counts as zero.
		list = append(list, n)
	}
	return list
}

// Library lets the test go on only if there is a file that matches pattern, which the Debian
// package of the given name installs. A compiler is of no use without its libraries.
func Library(t testing.TB, name, pattern string) {
	t.Helper()
	if found, _ := filepath.Glob(pattern); len(found) == 0 {
		Skip(t, "%s is missing: install %s", pattern, name)
	}
}

// Clang returns a command that compiles and links for WebAssembly. After linking, clang runs any
// wasm-opt that it finds, which changes the code and drops the names, and in version 19
// --no-wasm-opt leaves out linking too. So it is told where its linker is, and gets no PATH.
func Clang(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	clang, linker := Tool(t, "clang-19"), Tool(t, "wasm-ld-19")
	cmd := exec.CommandContext(t.Context(), clang, append([]string{"-fuse-ld=" + linker}, args...)...)
	cmd.Env = append(os.Environ(), "PATH=", "COMPILER_PATH=")
	return cmd
}
