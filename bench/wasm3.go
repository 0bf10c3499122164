package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// measureWasm3 takes dukjump and the programs in Dart, whatever -programs says.
func (s *session) measureWasm3() (tables []*table) {
	all, err := readCorpus(s.log)
	if err != nil {
		s.failures = append(s.failures, err)
	}
	for _, w := range all {
		switch {
		case w.Name == "dukjump":
			tables = append(tables, s.measureExceptions(w))
		case strings.HasPrefix(w.Producer, "Dart"):
			tables = append(tables, s.measureDart(&program{workload: w}))
		}
	}
	return tables
}

// measureExceptions is measureRunning for the engines that have exceptions.
func (s *session) measureExceptions(w workload) *table {
	contenders := slices.DeleteFunc(s.runners(), func(c contender) bool { return c.name != "pith" && c.name != baselineName })
	t := s.newTable("Run time with exceptions, CPU seconds", contenders)
	var p *program
	binary, err := os.ReadFile(w.Wasm)
	if err == nil {
		p, err = newProgram(w, binary, s.scratch)
	}
	if err != nil {
		s.failures = append(s.failures, err)
		return t
	}
	t.add(p.Name, figures(s.measure(actionRun, p, contenders), cpu, 1))
	return t
}

// measureDart times the whole process of examples/dart, which compiles the module first, and that of
// Dart's own native build.
func (s *session) measureDart(p *program) *table {
	contenders := s.withControl(&engineKind{name: "dart compile exe"}, &engineKind{name: "pith"})
	t := s.newTable(p.Name+" against Dart's native build", contenders)
	t.baseline = 0
	native, host, err := s.prepareDart(p)
	samples := s.least(actionCommand, p, contenders, func(kind *engineKind) (sample, error) {
		switch {
		case err != nil:
			return sample{}, err
		case kind == contenders[0].engineKind:
			return s.checkedCommand(p, native)
		}
		return s.checkedCommand(p, host, p.Wasm)
	})
	t.addProcess(samples)
	return t
}

// prepareDart builds both programs, and returns their paths. The source is beside the module.
func (s *session) prepareDart(p *program) (native, host string, err error) {
	native, host = filepath.Join(s.scratch, "dart-native"), filepath.Join(s.scratch, "dart-host")
	return native, host, errors.Join(
		runTool("dart", "compile", "exe", "-o", native, strings.TrimSuffix(p.Wasm, ".wasm")+".dart"),
		runTool("go", "-C", "..", "build", "-o", host, "./examples/dart"))
}

// checkedCommand times a command that must print what p does.
func (s *session) checkedCommand(p *program, args ...string) (sample, error) {
	got, output, err := s.runJob(job{Action: actionCommand, Workload: workload{Args: args}})
	if err != nil {
		return sample{}, err
	}
	if fmt.Sprintf("%x", sha256.Sum256(output)) != p.StdoutSHA256 {
		return sample{}, fmt.Errorf("wrong output: %.200q", output)
	}
	return got, nil
}
