package targets

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/corpus"
)

var wholeCorpus = flag.Bool("whole-corpus", false, "run every program under the emulators, and not only sqlite")

func TestCorpusOnArm64(t *testing.T) {
	options := pith.CompileOptions{Target: pith.LinuxARM64}
	if !testenv.Guarded() { // With a target, what this machine is denied would not count.
		options.Checks = "explicit"
	}
	checkCorpus(t, armMachine, options)
}

func TestCorpusOnNehalem(t *testing.T) {
	checkCorpus(t, nehalem, pith.CompileOptions{Target: pith.LinuxAMD64, Checks: "explicit", CPU: "x86-64-v2"})
}

// checkCorpus runs programs on an emulated machine. Compiling with the checks on would take most of the time there, so it is done here.
func checkCorpus(t *testing.T, emulated func(*testing.T) machine, options pith.CompileOptions) {
	for _, w := range corpus.Workloads(t) {
		if w.Name != "sqlite" && !*wholeCorpus {
			continue
		}
		for _, goal := range []string{"speed", "size"} {
			t.Run(w.Name+"/"+goal, func(t *testing.T) {
				t.Parallel()
				device, options := emulated(t), options
				options.Optimize, options.Verify, options.NoDebugInfo = goal, true, true
				img := must(pith.Compile(t.Context(), w.Binary(t), &options))
				defer img.Close()
				// The Dart program needs a host of its own.
				if !strings.Contains(w.Needs, "Dart host") {
					device.runWorkload(img, w)
				}
			})
		}
	}
}

func (m machine) runWorkload(img *pith.Image, w corpus.Workload) {
	// A guest is told the name of its file.
	if err := img.Save(m.path(w.Wasm), nil); err != nil {
		m.Fatal(err)
	}
	m.runFile(w.Wasm, w)
}

// runFile gives a workload to a module or an image.
func (m machine) runFile(path string, w corpus.Workload) {
	args, input := []string{"run", "--allow-precompiled"}, ""
	for name, value := range w.Env {
		args = append(args, "--env", name+"="+value)
	}
	if w.Dir != "" {
		args = append(args, "--read-only-dir", filepath.Join(testenv.Corpus(m), w.Dir)+"::/")
	}
	if w.Stdin != "" {
		input = string(corpus.Read(m, w.Stdin))
	}
	var problems strings.Builder
	cmd := m.prepare(input, append(append(args, path), w.Args...))
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if sum := fmt.Sprintf("%x", sha256.Sum256(output)); err != nil || sum != w.StdoutSHA256 {
		m.Errorf("got error %v and %d bytes with SHA-256 %s, want %s\nstdout: %.500q\nstderr: %.500q", err, len(output), sum, w.StdoutSHA256, output, &problems)
	}
}
