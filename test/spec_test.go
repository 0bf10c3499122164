package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/runner"
	"github.com/pithwasm/pith/test/wast"
)

func TestSpec(t *testing.T) { runSuite(t, filepath.Join(testenv.Spec(t), "core")) }

func TestLegacyExceptions(t *testing.T) {
	runSuite(t, filepath.Join(testenv.Spec(t), "legacy-exceptions"))
}

func TestStackSwitching(t *testing.T) {
	runSuite(t, filepath.Join(testenv.Spec(t), "stack-switching"))
}

func TestProposals(t *testing.T) {
	for _, name := range []string{"threads", "wide-arithmetic", "custom-page-sizes"} {
		t.Run(name, func(t *testing.T) { runSuite(t, filepath.Join(testenv.Spec(t), name)) })
	}
}

func TestShortcuts(t *testing.T) { runSuite(t, "testdata") }

// runSuite runs each script in dir as a subtest: in memory, and then from saved images that are
// optimised for size, with a collection at every allocation and a move of the running fiber at every call.
func runSuite(t *testing.T, dir string) {
	testenv.NeedRuntime(t)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.wast"))
	if len(paths) == 0 {
		testenv.Skip(t, "%s has no .wast scripts", dir)
	}
	var mu sync.Mutex
	var total runner.Counts
	t.Cleanup(func() { t.Logf("total: %v", total) })
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			options := runner.Options{Compile: pith.CompileOptions{Verify: true}}
			counts := runScript(t, path, options)
			mu.Lock()
			total.Add(counts)
			mu.Unlock()
			if t.Log(counts); t.Failed() {
				return
			}
			options.SaveDir, options.Stress, options.Compile.Optimize = t.TempDir(), true, "size"
			if saved := runScript(t, path, options); saved != counts {
				t.Errorf("from saved images: %v", saved)
			}
		})
	}
}

// allowedSince has what the scripts of threads call invalid, and WebAssembly 3.0 allows. Such a module must compile.
var allowedSince = []string{"multiple tables", "multiple memories"}

func runScript(t *testing.T, path string, options runner.Options) runner.Counts {
	commands, err := wast.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range commands {
		if c.Kind == wast.AssertInvalid && slices.Contains(allowedSince, c.Text) {
			commands[i].Kind = wast.Define
		}
	}
	counts, failures, err := runner.Run(t.Context(), commands, options)
	if err != nil {
		t.Error(err)
	}
	const shown = 10
	var report strings.Builder
	for i, f := range failures {
		if i == shown && !testing.Verbose() {
			fmt.Fprintf(&report, "\nand %d more, which -v shows", len(failures)-shown)
			break
		}
		fmt.Fprintf(&report, "\n%s:%d: %s", filepath.Base(path), f.Line, f.Message)
	}
	if counts.Failed > 0 {
		t.Error(report.String())
	}
	return counts
}
