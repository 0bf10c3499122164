package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// debug runs gdb's commands on "pith run --invoke outer", which calls middle twice and then leaf.
func debug(t *testing.T, path, index string, commands ...string) string {
	t.Helper()
	return debugRun(t, []string{"--invoke", "outer", path, index, "3", "1"}, commands...)
}

// debugRun is like debug, for "pith run" with any arguments.
func debugRun(t *testing.T, runArgs []string, commands ...string) string {
	t.Helper()
	args := []string{"-batch", "-nx", "-iex", "set auto-load off", "-ex", "set width 0", "-x", "../../tools/pith-gdb.py"}
	for _, c := range commands {
		args = append(args, "-ex", c)
	}
	out, errs := run(t, "", "gdb", slices.Concat(args, []string{"--args", command(t), "run"}, runArgs)...)
	if strings.Contains(errs, "Python Exception") || strings.Contains(errs, "Traceback") {
		t.Errorf("the script failed:\n%s", errs)
	}
	return out + errs
}

// frame is a function and the comment on its line.
type frame struct{ function, comment string }

// wantBacktrace checks for the given frames, then those of leaf's callers, then Go's.
func wantBacktrace(t *testing.T, out string, frames ...frame) {
	t.Helper()
	var pattern string
	for _, f := range append(frames, frame{"middle", "MIDDLE"}, frame{"middle", "RECURSE"}, frame{"outer", "OUTER"}) {
		pattern += `#\d+ +(0x\w+ in )?` + f.function + ` \(\) at \S*` + line(f.comment) + `\n`
	}
	if pattern += `(#.*\n)*#.* main\.main `; !regexp.MustCompile(pattern).MatchString(out) {
		t.Errorf("gdb printed\n%s\nwant a match of %s", out, pattern)
	}
}

func TestGDBBreaksOnALine(t *testing.T) {
	out := debug(t, save(t, appModule(t), nil), "1", "break "+line("LOOP"), "run", "backtrace")
	wantBacktrace(t, out, frame{"leaf", "LOOP"})
}

func TestGDBStopsAtATrapWithTheDebugFileInAFolder(t *testing.T) {
	dir := t.TempDir()
	path := save(t, appModule(t), &pith.SaveOptions{DebugInfoDir: dir})
	out := debug(t, path, "0x10000000", "set debug-file-directory "+dir, "run", "backtrace")
	wantBacktrace(t, out, frame{"peek", "PEEK"}, frame{"small", "SMALL"}, frame{"leaf", "LEAF"})
}

// A module that is compiled in memory has the build ID of its image, and its code is a copy.
func TestGDBFindsCodeThatHasNoFile(t *testing.T) {
	dir, module := t.TempDir(), appModule(t)
	save(t, module, &pith.SaveOptions{DebugInfoDir: dir})
	path := filepath.Join(dir, "app.wasm")
	if err := os.WriteFile(path, module, 0o666); err != nil {
		t.Fatal(err)
	}
	out := debug(t, path, "1", "set debug-file-directory "+dir, "break "+line("LOOP"), "run", "backtrace")
	wantBacktrace(t, out, frame{"leaf", "LOOP"})
}

func TestGDBUnwindsFromEveryInstruction(t *testing.T) {
	out := debug(t, save(t, appModule(t), nil), "1", "break outer", "run", "delete", "source testdata/step.py")
	if !regexp.MustCompile(`unwound from [1-9]\d+ instructions, [1-9]\d* times to a saved register`).MatchString(out) {
		t.Errorf("gdb printed\n%s", out)
	}
}
