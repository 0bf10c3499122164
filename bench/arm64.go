package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pithwasm/pith"
)

// Code for arm64 runs in QEMU, where time means little, so its instructions are counted instead.

var (
	armImage      = compiledWith("pith-arm64", pith.CompileOptions{Target: pith.LinuxARM64})
	smallARMImage = compiledWith("pith-arm64 -O size", pith.CompileOptions{Target: pith.LinuxARM64, Optimize: "size"})
	// Wasmtime's library compiles only for its own processor.
	armWasmtime = &engineKind{name: "wasmtime-arm64", create: newWasmtime, module: wasmtimePath, emulated: true}

	armKinds = []*engineKind{armImage, smallARMImage, guidedARMImage, armWasmtime}
)

const billion = 1e9

func (s *session) measureARM64() []*table {
	contenders := []contender{{engineKind: armImage}, {engineKind: smallARMImage}, {engineKind: guidedARMImage}}
	if s.baseline == baselineName {
		contenders = append(contenders, contender{engineKind: armWasmtime})
	}
	if err := s.buildEmulator(); err != nil {
		s.fail(actionCompile, contenders[0], s.empty, err)
		return nil
	}
	both := s.withControl(plainImage, armImage)
	sizes := s.newTable("arm64: (compiled file − data segments) / wasm code", contenders)
	counts := s.newTable("arm64: instructions run, billions", contenders)
	times := s.newTable("arm64: compile time beside x86-64's, CPU seconds", both)
	sizes.baseline, counts.baseline, times.baseline = len(contenders)-1, len(contenders)-1, 0
	for _, p := range s.programs {
		sizes.add(p.Name, s.sizes(p, contenders).lessData)
		counts.add(p.Name, s.countInstructions(p, contenders))
		times.add(p.Name, figures(s.measure(actionCompile, p, both), cpu, 1))
	}
	return withMeans(sizes, counts, times)
}

// buildEmulator builds this program for arm64, and the plugin that counts.
func (s *session) buildEmulator() error {
	child, plugin := filepath.Join(s.scratch, "bench-arm64"), filepath.Join(s.scratch, "count.so")
	build := exec.Command("go", "build", "-o", child, ".")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=1", "CC=aarch64-linux-gnu-gcc")
	for _, command := range []*exec.Cmd{build, exec.Command("cc", "-shared", "-fPIC", "-O2", "-o", plugin, "qemu/count.c")} {
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w: %s", command, err, output)
		}
	}
	s.emulator = []string{"qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu", child}
	s.counter = append([]string{s.emulator[0], "-plugin", plugin}, s.emulator[1:]...)
	return nil
}

// countInstructions runs a program once on each contender. A count is of the whole process.
func (s *session) countInstructions(p *program, contenders []contender) (counts []float64) {
	fmt.Fprintf(s.log, "count: %s\n", p.Name)
	for _, c := range contenders {
		got, err := s.count(c.engineKind, p)
		if err != nil {
			s.fail(actionRun, c, p, err)
			got = math.NaN()
		}
		counts = append(counts, got/billion)
	}
	return counts
}

func (s *session) count(kind *engineKind, p *program) (count float64, err error) {
	dir, err := s.compiled(kind, p)
	if err != nil {
		return 0, err
	}
	var stderr strings.Builder
	j := job{Action: actionRun, Engine: kind.name, Workload: p.workload, UsesWASI: true, Dir: dir, command: s.counter, stderr: &stderr}
	if _, err := s.runChecked(j); err != nil {
		return 0, err
	}
	_, figure, found := strings.Cut(stderr.String(), "instructions: ")
	if !found {
		return 0, errors.New("QEMU's plugin gave no count")
	}
	_, err = fmt.Sscan(figure, &count)
	return count, err
}
