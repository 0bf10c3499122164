package testenv_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Skipf(format string, args ...any) {
	r.outcome = "skip: " + fmt.Sprintf(format, args...)
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.outcome = "fail: " + fmt.Sprintf(format, args...)
}

func (r *recorder) Errorf(format string, args ...any) {
	r.outcome += fmt.Sprintf(format, args...)
}

func TestPinned(t *testing.T) {
	path := filepath.Join(t.TempDir(), "listing")
	if err := os.WriteFile(path, []byte("# a comment\r\nold\r\n\r\nkept\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ all, shown, want string }{
		{"kept old", "kept old", ""},
		{"kept old", "kept", ""},
		{"new kept old", "kept old", ""},
		{"kept", "kept", "restore them:\nold"},
		{"new old kept", "new", "Add them:\nnew"},
	} {
		r := &recorder{TB: t}
		testenv.Pinned(r, path, strings.Fields(c.all), strings.Fields(c.shown))
		if !strings.HasSuffix(r.outcome, c.want) || (r.outcome == "") != (c.want == "") {
			t.Errorf("%+v gives %q", c, r.outcome)
		}
	}
}

func TestWhatTheUserDocsShow(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"README.md":            "Prose, `--inline=x` and\n\n    indented\n",
		"docs/guides/embed.md": "```go\npith.Fenced(`raw`)\n```\nProse and `after`",
		"docs/internals/ir.md": "`Internal`",
		"CHANGELOG.md":         "`Removed`",
		"examples/a/main.go":   "Called() // Comment",
		"examples/a/a_test.go": "Tested",
		"wasi/example_test.go": "Example",
		"wasi/wasi.go":         "Declared",
		"test/example_test.go": "Private",
	} {
		testenv.WriteFile(t, root, name, []byte(text))
	}
	got := strings.Join(slices.Sorted(maps.Keys(testenv.ReadUserDocs(t, root))), " ")
	if want := "--inline Called Example Fenced after go indented pith raw x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIsAbsentIsNamed(t *testing.T) {
	short(t, false)
	t.Setenv("PATH", t.TempDir())
	t.Setenv("PITH_CORPUS_DIR", t.TempDir())
	t.Setenv("PITH_SPEC_DIR", "")
	needs := map[string]func(testing.TB) string{
		"gdb":           func(tb testing.TB) string { return testenv.Tool(tb, "gdb") },
		"make corpus":   testenv.Corpus,
		"PITH_SPEC_DIR": testenv.Spec,
	}
	for ci, want := range map[string]string{"": "skip: ", "true": "fail: "} {
		t.Setenv("CI", ci)
		for hint, need := range needs {
			r := &recorder{TB: t}
			need(r)
			if !strings.HasPrefix(r.outcome, want) || !strings.Contains(r.outcome, hint) {
				t.Errorf("CI=%s: got %q, want %q with %q", ci, r.outcome, want, hint)
			}
		}
	}
}

// short sets -short for the rest of the test.
func short(t *testing.T, on bool) {
	set := func(on bool) {
		if err := flag.Set("test.short", strconv.FormatBool(on)); err != nil {
			t.Fatal(err)
		}
	}
	old := testing.Short()
	t.Cleanup(func() { set(old) })
	set(on)
}

func TestSlowTestsAreLeftToCI(t *testing.T) {
	for _, test := range []struct {
		short    bool
		ci, want string
	}{{false, "", ""}, {false, "true", ""}, {true, "", "skip"}, {true, "true", "fail"}} {
		short(t, test.short)
		t.Setenv("CI", test.ci)
		r := &recorder{TB: t}
		testenv.Slow(r)
		if got, _, _ := strings.Cut(r.outcome, ":"); got != test.want {
			t.Errorf("%+v gives %q", test, r.outcome)
		}
	}
}

// install puts a script on the PATH, before all else.
func install(t *testing.T, name, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAToolThatIsTooOldIsAbsent(t *testing.T) {
	short(t, false)
	testenv.Tool(t, "sh")
	t.Setenv("CI", "")
	for _, test := range []struct{ tool, script, want string }{
		{"wasm-opt", "echo wasm-opt version 108", "is version 108, and the tests need 121"},
		{"wasm-opt", "echo 'wasm-opt version 121 (version_121)'", ""},
		{"wasm-opt", "exit 1", "does not tell its version"},
		{"zig", "echo 0.9.1", "is version 0.9.1"},
		{"zig", "echo 0.16.0-dev.5", ""},
		{"gdb", "echo 'GNU gdb (Ubuntu 22.04) 12.1'", "is version 12.1"},
		{"addr2line", "echo 'GNU addr2line (GNU Binutils) 2.38'", "is version 2.38"},
	} {
		install(t, test.tool, test.script)
		r := &recorder{TB: t}
		testenv.Tool(r, test.tool)
		if !strings.Contains(r.outcome, test.want) || (r.outcome == "") != (test.want == "") {
			t.Errorf("%q gives %q, want %q", test.script, r.outcome, test.want)
		}
	}
}

func TestClangRunsNoWasmOpt(t *testing.T) {
	install(t, "wasm-opt", "echo wasm-opt ran; exit 1")
	out := filepath.Join(t.TempDir(), "empty.wasm")
	cmd := testenv.Clang(t, "--target=wasm32", "-O2", "-nostdlib", "-Wl,--no-entry", "-x", "c", "-", "-o", out)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if _, err := os.Stat(out); err != nil {
		t.Error(err)
	}
}

func TestCorpusIsFoundInTheCache(t *testing.T) {
	short(t, false)
	cache := t.TempDir()
	t.Setenv("PITH_CORPUS_DIR", "")
	t.Setenv("XDG_CACHE_HOME", cache)
	want := filepath.Join(cache, "pith", "corpus")
	if err := os.MkdirAll(want, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(want, "workloads.json"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	r := &recorder{TB: t}
	if got := testenv.Corpus(r); got != want || r.outcome != "" {
		t.Errorf("got %s and %q, want %s", got, r.outcome, want)
	}
}
