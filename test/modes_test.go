package test

import (
	"flag"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/corpus"
	"github.com/pithwasm/pith/test/runner"
)

var allModes = flag.Bool("all-modes", false, "run every script and program with every kind of recorded frames")

func recorded(frames, features string, counts bool) pith.CompileOptions {
	return pith.CompileOptions{Frames: frames, CallStackFeatures: []string{features}, PerfProfiling: counts, Verify: true, NoDebugInfo: true}
}

// The first two modes have every feature between them, and are all that runs without -all-modes.
var recordedModes = []pith.CompileOptions{
	recorded("per-function", "func-idx,ip,trap-ip,locals,bounds-checks", false),
	recorded("per-call", "func-idx,ip,values", true),
	recorded("per-function", "func-idx,ip", false),
	recorded("per-call", "func-idx,ip,trap-ip", false),
}

func inRecordedModes(t *testing.T, test func(*testing.T, pith.CompileOptions)) {
	testenv.NeedRuntime(t)
	for i, options := range recordedModes {
		if i < 2 || *allModes {
			t.Run(options.Frames+":"+options.CallStackFeatures[0], func(t *testing.T) { test(t, options) })
		}
	}
}

func TestRecordedSpec(t *testing.T) {
	testenv.Slow(t)
	paths, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "core", "*.wast"))
	legacy, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "legacy-exceptions", "*.wast"))
	inRecordedModes(t, func(t *testing.T, options pith.CompileOptions) {
		var total runner.Counts
		for _, path := range append(paths, legacy...) {
			total.Add(runScript(t, path, runner.Options{Compile: options}))
		}
		if t.Logf("total: %v", total); total.Passed == 0 {
			t.Error("no command passed")
		}
	})
}

// runnable returns sqlite, or with -all-modes each program that WASI is enough for.
func runnable(t *testing.T) (workloads []corpus.Workload) {
	for _, w := range corpus.Workloads(t) {
		if w.Name == "sqlite" || *allModes && !strings.Contains(w.Needs, "Dart host") {
			workloads = append(workloads, w)
		}
	}
	return workloads
}

func mustCompile(t *testing.T, w corpus.Workload, options pith.CompileOptions) *pith.Image {
	t.Helper()
	img, err := pith.Compile(t.Context(), w.Binary(t), &options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = img.Close() })
	return img
}

func TestRecordedCorpus(t *testing.T) {
	inRecordedModes(t, func(t *testing.T, options pith.CompileOptions) {
		for _, w := range runnable(t) {
			t.Run(w.Name, func(t *testing.T) { runWorkload(t, reopen(t, mustCompile(t, w, options)), w) })
		}
	})
}

func TestCorpusOptimisedForSize(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, w := range runnable(t) {
		t.Run(w.Name, func(t *testing.T) {
			small := mustCompile(t, w, pith.CompileOptions{Optimize: "size", NoDebugInfo: true})
			if sizeOf(t, small) >= sizeOf(t, mustCompile(t, w, pith.CompileOptions{NoDebugInfo: true})) {
				t.Error("it is no smaller")
			}
			runWorkload(t, reopen(t, small), w)
		})
	}
}

func sizeOf(t *testing.T, img *pith.Image) int64 {
	t.Helper()
	n, err := img.WriteTo(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestRecordingLessIsSmaller(t *testing.T) {
	for _, w := range runnable(t) {
		t.Run(w.Name, func(t *testing.T) {
			size := func(frames, features string) int64 {
				return sizeOf(t, mustCompile(t, w, pith.CompileOptions{Frames: frames, CallStackFeatures: []string{features}, NoDebugInfo: true}))
			}
			plain, offsets, tiny := size("native", ""), size("per-function", "ip"), size("per-function", "func-idx,ip")
			standard, perCall := size("per-function", "func-idx,ip,values"), size("per-call", "func-idx,ip")
			t.Logf("native %d; per function: ip %d, func-idx,ip %d, with values %d; per call %d", plain, offsets, tiny, standard, perCall)
			if offsets >= tiny || tiny >= standard || tiny >= perCall {
				t.Error("a mode that records less is no smaller")
			}
			if w.Name == "sqlite" && 100*tiny > 111*plain {
				t.Error("func-idx,ip adds more than 11%")
			}
		})
	}
}
