package test

import (
	"fmt"
	"path/filepath"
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
			if counts.Refused > 0 {
				t.Error("a module was refused")
			}
			if t.Log(counts); t.Failed() {
				return
			}
			options.SaveDir, options.Stress, options.Compile.Optimize = t.TempDir(), true, "size"
			if saved := runScript(t, path, options); saved.String() != counts.String() {
				t.Errorf("from saved images: %v", saved)
			}
		})
	}
}

func runScript(t *testing.T, path string, options runner.Options) runner.Counts {
	commands, err := wast.ReadFile(path)
	if err != nil {
		t.Fatal(err)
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
