package test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/corpus"
	"github.com/pithwasm/pith/wasi"
)

// TestCorpus compiles each real program with the compiler's checks on, and runs its workload from
// a saved image. The Dart program is run by the test of examples/dart, which has its host.
func TestCorpus(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, w := range corpus.Workloads(t) {
		t.Run(w.Name, func(t *testing.T) {
			img, err := pith.Compile(t.Context(), w.Binary(t), &pith.CompileOptions{Verify: true, NoDebugInfo: true})
			if err != nil {
				t.Fatal(err)
			}
			defer img.Close()
			if !strings.Contains(w.Needs, "Dart host") {
				runWorkload(t, reopen(t, img), w)
			}
		})
	}
}

func reopen(t *testing.T, img *pith.Image) *pith.Image {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.pith")
	if err := img.Save(path, &pith.SaveOptions{NoDebugInfo: true}); err != nil {
		t.Fatal(err)
	}
	opened, err := pith.Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func runWorkload(t *testing.T, img *pith.Image, w corpus.Workload, options ...pith.InstanceOption) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	config := wasi.Config{Args: append([]string{w.Wasm}, w.Args...), Stdout: &stdout, Stderr: &stderr, MaxThreads: 2}
	for name, value := range w.Env {
		config.Env = append(config.Env, name+"="+value)
	}
	slices.Sort(config.Env)
	if w.Stdin != "" {
		config.Stdin = bytes.NewReader(corpus.Read(t, w.Stdin))
	}
	if w.Dir != "" {
		config.Mounts = []wasi.Mount{{Path: "/", Dir: filepath.Join(testenv.Corpus(t), w.Dir), ReadOnly: true}}
	}

	// The deadline only stops code that was compiled into an endless loop.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	err := wasi.Run(ctx, img, config, options...)
	if sum := fmt.Sprintf("%x", sha256.Sum256(stdout.Bytes())); err != nil || sum != w.StdoutSHA256 {
		t.Errorf("got error %v and %d bytes with SHA-256 %s, want %s\nstdout: %.500q\nstderr: %.500q",
			err, stdout.Len(), sum, w.StdoutSHA256, stdout.String(), stderr.String())
	}
}
