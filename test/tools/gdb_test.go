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

// debugApp runs gdb's commands on app.c's "outer", which calls middle twice and then leaf.
func (m machine) debugApp(path, index string, commands ...string) string {
	m.Helper()
	return m.debug("outer", path, []string{index, "3", "1"}, commands...)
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
	onEachMachine(t, func(m machine) {
		out := m.debugApp(m.build(appModule(m.T), pith.CompileOptions{}), "1", "break "+line("LOOP"), "run", "backtrace")
		wantBacktrace(m.T, out, frame{"leaf", "LOOP"})
	})
}

func TestGDBStopsAtATrap(t *testing.T) {
	onEachMachine(t, func(m machine) {
		out := m.debugApp(m.build(appModule(m.T), pith.CompileOptions{}), "0x10000000", "run", "backtrace")
		wantBacktrace(m.T, out, frame{"peek", "PEEK"}, frame{"small", "SMALL"}, frame{"leaf", "LEAF"})
	})
}

func TestGDBStopsAtATrapOfExplicitCode(t *testing.T) {
	m := machine{T: t}
	out := m.debugApp(m.build(appModule(t), pith.CompileOptions{Checks: "explicit"}), "0x10000000", "run", "backtrace")
	wantBacktrace(t, out, frame{"peek", "PEEK"}, frame{"small", "SMALL"}, frame{"leaf", "LEAF"})
}

func TestGDBStopsAtATrapWithTheDebugFileInAFolder(t *testing.T) {
	dir := t.TempDir()
	path := save(t, appModule(t), &pith.SaveOptions{DebugInfoDir: dir})
	out := machine{T: t}.debugApp(path, "0x10000000", "set debug-file-directory "+dir, "run", "backtrace")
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
	out := machine{T: t}.debugApp(path, "1", "set debug-file-directory "+dir, "break "+line("LOOP"), "run", "backtrace")
	wantBacktrace(t, out, frame{"leaf", "LOOP"})
}

var stepOut = []string{"break outer", "run", "delete", "source testdata/step.py"}

func wantSteps(t *testing.T, out string, functions ...string) {
	t.Helper()
	m := regexp.MustCompile(`unwound from [1-9]\d+ instructions, [1-9]\d* times to a saved register, in (.*)`).FindStringSubmatch(out)
	if m == nil || slices.ContainsFunc(functions, func(f string) bool { return !strings.Contains(m[1], f) }) {
		t.Errorf("gdb printed\n%s\nwant it to step through %q", out, functions)
	}
}

func TestGDBUnwindsFromEveryInstruction(t *testing.T) {
	onEachMachine(t, func(m machine) {
		wantSteps(m.T, m.debugApp(m.build(appModule(m.T), pith.CompileOptions{}), "1", stepOut...), "middle", "leaf")
	})
}

func TestGDBUnwindsFromEveryInstructionOfStubs(t *testing.T) {
	module := assemble("testdata/steps.wat")
	onEachMachine(t, func(m machine) {
		for _, c := range []struct {
			opts pith.CompileOptions
			stub string
		}{
			{pith.CompileOptions{}, "table[0].type[0]"},
			{pith.CompileOptions{Optimize: "size"}, "outlined"},
			{pith.CompileOptions{Frames: "per-call"}, "record["},
		} {
			wantSteps(m.T, m.debug("outer", m.build(module, c.opts), []string{"1"}, stepOut...), "keeps", "tail", "copy", c.stub)
		}
	})
}
