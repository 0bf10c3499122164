package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// A gcProgram is in the folder gc, as NAME.wat and as NAME.ml. Both take a size and print a checksum.
type gcProgram struct {
	name     string
	size     int
	checksum string
	// live is a lower bound of the bytes that are reachable at once in Pith's heap, for each of 2^size.
	live float64
}

var gcPrograms = []gcProgram{
	{"trees", 20, "306883246", 4 * 12},             // the first tree has four times as many nodes,
	{"graph", 20, "51499622271212", 4 + 16 + 4*12}, // an element, a node and its items,
}

var (
	gcOCaml    = &engineKind{name: "OCaml"}
	gcPith     = &engineKind{name: "pith"}
	gcProfiled = &engineKind{name: "pith --memprofile"}
)

// measureGC times whole processes: the pith command on an image, and OCaml's native program.
func (s *session) measureGC() []*table {
	kinds := []*engineKind{gcPith, gcProfiled, gcOCaml}
	if _, err := exec.LookPath("ocamlopt"); err != nil {
		fmt.Fprintln(s.log, "gc: leaving out OCaml:", err)
		kinds = kinds[:2]
	}
	contenders := s.withControl(kinds...)
	times := s.newTable("Programs that use the collector, CPU seconds", contenders)
	peaks := s.newTable("Programs that use the collector, peak memory, MB", contenders)
	times.baseline, peaks.baseline, peaks.columns = 0, noBaseline, append(peaks.columns, "Pith's live data")
	for _, p := range gcPrograms {
		samples := s.sampleGC(p, p.checksum, contenders, len(kinds) > 2)
		times.add(p.name, figures(samples, cpu, 1))
		peaks.add(p.name, append(figures(samples, peak, megabyte), math.Ldexp(p.live, p.size)/megabyte))
	}
	return []*table{times, peaks}
}

// sampleGC runs a program, which must print that line, for each contender.
func (s *session) sampleGC(p gcProgram, line string, contenders []contender, withOCaml bool) []*sample {
	commands, err := s.prepareGC(p, withOCaml)
	expected := &program{workload: workload{Name: p.name, StdoutSHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(line+"\n")))}}
	return s.least(actionCommand, expected, contenders, func(kind *engineKind) (sample, error) {
		if err != nil {
			return sample{}, err
		}
		return s.checkedCommand(expected, commands[kind]...)
	})
}

// prepareGC builds a program, and returns each contender's command line.
func (s *session) prepareGC(p gcProgram, withOCaml bool) (map[*engineKind][]string, error) {
	text, textErr := os.ReadFile(filepath.Join("gc", p.name+".wat"))
	source, sourceErr := os.ReadFile(filepath.Join("gc", p.name+".ml"))
	module, moduleErr := wasmtime.Wat2Wasm(string(text))
	pith, pithErr := s.pithCommand()
	stem, size := filepath.Join(s.scratch, p.name), strconv.Itoa(p.size)
	err := errors.Join(textErr, sourceErr, moduleErr, pithErr,
		os.WriteFile(stem+".wasm", module, 0o666), os.WriteFile(stem+".ml", source, 0o666))
	if err == nil {
		err = runTool(pith, "build", "-o", stem+".pith", stem+".wasm")
	}
	if err == nil && withOCaml {
		err = runTool("ocamlopt", "-o", stem, stem+".ml")
	}
	return map[*engineKind][]string{
		gcOCaml:    {stem, size},
		gcPith:     {pith, "run", "--invoke", "run", stem + ".pith", size},
		gcProfiled: {pith, "run", "--memprofile", stem + ".pprof", "--invoke", "run", stem + ".pith", size},
	}, err
}

// pithCommand builds the command, and returns its path.
func (s *session) pithCommand() (string, error) {
	path := filepath.Join(s.scratch, "pith")
	return path, runTool("go", "-C", "..", "build", "-o", path, "./cmd/pith")
}

func runTool(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, output)
	}
	return nil
}
