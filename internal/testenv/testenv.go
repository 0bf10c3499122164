// Package testenv finds the tools and data that some tests need. Where one is absent, it skips
// the test and says how to get it; with CI=true in the environment, it fails the test instead.
// It also leaves slow tests to CI, and holds what has been released to its listing.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// Skip skips the test for want of something, or fails it in CI.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI may skip nothing: "+format, args...)
	} else {
		t.Skipf(format, args...)
	}
}

// Slow leaves a test to CI: `make test` skips it, since that passes -short. It is for a test that
// takes more than about a second, counting what it builds with a cold cache.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		Skip(t, "this test is slow: run it with -short=false")
	}
}

// NeedRuntime lets the test go on only where Pith can run code.
func NeedRuntime(t testing.TB) {
	t.Helper()
	// Package sys knows, but it imports packages whose tests import this one.
	unix := slices.Contains([]string{"linux", "android", "darwin", "freebsd"}, runtime.GOOS)
	runs := runtime.GOARCH == "amd64" && (unix || runtime.GOOS == "windows") || runtime.GOARCH == "arm64" && unix
	if !runs {
		Skip(t, "Pith runs no code on %s/%s", runtime.GOOS, runtime.GOARCH)
	}
}

// NeedLinux is NeedRuntime for a test of what is made for Linux, or made with its tools.
func NeedLinux(t testing.TB) {
	t.Helper()
	NeedRuntime(t)
	if runtime.GOOS != "linux" {
		Skip(t, "this test needs Linux")
	}
}

// Corpus returns the folder of the corpus of real programs: the one that PITH_CORPUS_DIR names,
// or else the one that `make corpus` fills. A test that needs it is [Slow].
func Corpus(t testing.TB) string {
	t.Helper()
	Slow(t)
	dir := os.Getenv("PITH_CORPUS_DIR")
	if dir == "" {
		dir = os.ExpandEnv("$HOME/.cache/pith/corpus")
		if cache := os.Getenv("XDG_CACHE_HOME"); cache != "" {
			dir = filepath.Join(cache, "pith", "corpus")
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "workloads.json")); err != nil {
		Skip(t, "the corpus is missing (%v): run `make corpus`, or set PITH_CORPUS_DIR", err)
	}
	return dir
}

// Spec returns the folder that PITH_SPEC_DIR names, which has a folder of WebAssembly test
// scripts for each suite.
func Spec(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("PITH_SPEC_DIR")
	if dir == "" {
		Skip(t, "the WebAssembly test scripts are missing: set PITH_SPEC_DIR as docs/internals/testing.md says")
	}
	return dir
}
