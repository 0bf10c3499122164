package test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/runner"
)

var deterministic = pith.CompileOptions{Fuel: true, CanonicalNaNs: true, NoDebugInfo: true}

func TestSpecWithFuel(t *testing.T) {
	testenv.NeedRuntime(t)
	testenv.Slow(t)
	options := runner.Options{Compile: deterministic}
	options.Compile.Verify = true
	for _, suite := range []string{"core", "legacy-exceptions", "stack-switching"} {
		var total runner.Counts
		paths, _ := filepath.Glob(filepath.Join(testenv.Spec(t), suite, "*.wast"))
		for _, path := range paths {
			total.Add(runScript(t, path, options))
		}
		if t.Logf("%s: %v", suite, total); total.Passed == 0 {
			t.Errorf("no command of %s passed", suite)
		}
	}
}

func TestCorpusWithFuel(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, w := range runnable(t) {
		t.Run(w.Name, func(t *testing.T) { runWorkload(t, mustCompile(t, w, deterministic), w, pith.WithFuel(math.MaxUint64)) })
	}
}
