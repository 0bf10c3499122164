package test

import (
	"path/filepath"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/runner"
)

// No script can tell if its instance is replaced by one from a snapshot, between any two calls.
func TestSpecFromSnapshots(t *testing.T) {
	testenv.Slow(t)
	testenv.NeedRuntime(t)
	var snapshots int
	for _, suite := range []string{"core", "legacy-exceptions", "stack-switching"} {
		paths, _ := filepath.Glob(filepath.Join(testenv.Spec(t), suite, "*.wast"))
		for _, path := range paths {
			runScript(t, path, runner.Options{Snapshots: &snapshots, Stress: true})
		}
	}
	t.Log(snapshots, "snapshots")
	if snapshots < 1000 {
		t.Error("that is too few")
	}
}
