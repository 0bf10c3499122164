package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

const helloModule = `(module
	(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
	(memory (export "memory") 2)
	(data (i32.const 0) "\08\00\00\00\0e\00\00\00Hello, world!\n")
	(func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 32)))))`

// spawnsPerRun is many, because the difference that is wanted is less than a time slice.
const spawnsPerRun = 200

// measureRunner compares pith-run, and a bundle made of it, with an empty Go program.
func (s *session) measureRunner() []*table {
	empty, runner, hello := filepath.Join(s.scratch, "empty"), filepath.Join(s.scratch, "pith-run"), filepath.Join(s.scratch, "hello")
	var samples []*sample
	var sizes []float64
	err := s.buildBundle(empty, runner, hello)
	if err == nil {
		sizes, err = fileSizes(empty, runner)
	}
	if err == nil {
		samples, err = s.timeProcesses([]string{empty}, []string{hello})
	}
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("the runner: %w", err))
		return nil
	}
	t := &table{title: "The runner, and a bundled hello world", baseline: noBaseline, columns: []string{"empty Go program", "Pith", "difference"}}
	add := func(label string, pair []float64) { t.add(label, append(pair, pair[1]-pair[0])) }
	add("Stripped executable, MB", sizes)
	add("From exec to exit, wall-clock ms", figures(samples, wall, millisecond))
	add("From exec to exit, CPU ms", figures(samples, cpu, millisecond))
	add("Peak resident memory, MB", figures(samples, peak, megabyte))
	add("Resident at exit, less the pages of files, MB", figures(samples, func(s *sample) float64 { return s.OwnBytes }, megabyte))
	return append([]*table{t}, s.compareWithHost(runner)...)
}

// compareWithHost times the whole processes that run a program which does nothing, if Wasmtime is among the engines.
func (s *session) compareWithHost(runner string) []*table {
	i := slices.IndexFunc(s.contenders, func(c contender) bool { return c.name == baselineName })
	if i < 0 {
		return nil
	}
	samples, err := s.timeEmptyProgram(s.contenders[i].engineKind, runner)
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("the empty program: %w", err))
		return nil
	}
	t := &table{title: "A program that does nothing", columns: []string{"Wasmtime host", "pith run", "pith-run"}}
	t.add("From exec to exit, wall-clock ms", figures(samples, wall, millisecond))
	t.add("From exec to exit, CPU ms", figures(samples, cpu, millisecond))
	return []*table{t}
}

func (s *session) timeEmptyProgram(peer *engineKind, runner string) ([]*sample, error) {
	p, err := programFromText("empty program", `(module (memory (export "memory") 1) (func (export "_start")))`, s.scratch)
	if err != nil {
		return nil, err
	}
	host, pith, image := filepath.Join(s.scratch, "host"), filepath.Join(s.scratch, "pith-stripped"), filepath.Join(s.scratch, "empty.pith")
	dir, err := s.compiled(peer, p)
	err = errors.Join(err, runTool("go", "build", "-ldflags=-s -w", "-o", host, "./host"), buildStripped(pith, "./cmd/pith"))
	if err == nil {
		err = runTool(pith, "build", "-o", image, p.Wasm)
	}
	if err != nil {
		return nil, err
	}
	return s.timeProcesses([]string{host, filepath.Join(dir, wasmtimeFileName)}, []string{pith, "run", image}, []string{runner, image})
}

// buildBundle writes the three executables, and checks what the last one prints.
func (s *session) buildBundle(empty, runner, hello string) error {
	module, moduleErr := wasmtime.Wat2Wasm(helloModule)
	pith, pithErr := s.pithCommand()
	err := errors.Join(moduleErr, pithErr, os.WriteFile(hello+".wasm", module, 0o666),
		os.WriteFile(empty+".go", []byte("package main\n\nfunc main() {}\n"), 0o666))
	if err != nil {
		return err
	}
	err = errors.Join(buildStripped(empty, empty+".go"), buildStripped(runner, "./cmd/pith-run"))
	if err != nil {
		return err
	}
	if err := runTool(pith, "bundle", "--runner", runner, "-o", hello, hello+".wasm"); err != nil {
		return err
	}
	output, err := exec.Command(hello).Output()
	if err == nil && string(output) != "Hello, world!\n" {
		return fmt.Errorf("wrong output: %.200q", output)
	}
	return err
}

// buildStripped builds a program as a release does.
func buildStripped(path, source string) error {
	return runTool("env", "CGO_ENABLED=0", "go", "-C", "..", "build", "-trimpath", "-ldflags=-s -w", "-o", path, source)
}

func fileSizes(paths ...string) (megabytes []float64, _ error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		megabytes = append(megabytes, float64(info.Size())/megabyte)
	}
	return megabytes, nil
}

// timeProcesses returns the least cost of each command's whole process.
func (s *session) timeProcesses(commands ...[]string) (samples []*sample, _ error) {
	spawn := filepath.Join(s.scratch, "spawn")
	if err := runTool("cc", "-O2", "-static", "-o", spawn, filepath.Join("spawn", "spawn.c")); err != nil {
		return nil, err
	}
	cmd := exec.Command(spawn, strconv.Itoa(s.runs*spawnsPerRun))
	for _, command := range commands {
		cmd.Args = append(append(cmd.Args, command...), ";")
	}
	cmd.Stderr = s.log
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(output) {
		var got sample
		if _, err := fmt.Sscan(string(line), &got.Wall, &got.CPU, &got.PeakBytes, &got.OwnBytes); err != nil {
			return nil, err
		}
		samples = append(samples, &got)
	}
	return samples, nil
}
