package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
)

const symbolizeAddresses = 100_000

// measureSymbolizing gives the pith command and llvm-symbolizer the same addresses in the same
// debug file, and times their whole processes.
func (s *session) measureSymbolizing(p *program) *table {
	contenders := s.withControl(&engineKind{name: "llvm-symbolizer"}, &engineKind{name: "pith symbolize"})
	t := s.newTable(fmt.Sprintf("Symbolizing %d addresses of %s", symbolizeAddresses, p.Name), contenders)
	t.baseline = 0
	llvm, pith, err := s.prepareSymbolizing(p)
	samples := s.least(actionCommand, p, contenders, func(kind *engineKind) (sample, error) {
		switch {
		case err != nil:
			return sample{}, err
		case kind == contenders[0].engineKind:
			return s.command(llvm)
		}
		return s.command(pith)
	})
	t.addProcess(samples)
	return t
}

// prepareSymbolizing returns each tool's command line in Args, with its input.
func (s *session) prepareSymbolizing(p *program) (llvm, pith workload, err error) {
	path, err := s.debugFile(p)
	if err != nil {
		return llvm, pith, err
	}
	file, err := debuginfo.Open(path)
	if err != nil {
		return llvm, pith, err
	}
	var instructions []uint32
	for start, f := range file.Frames.All() {
		for _, span := range f.Spans {
			instructions = append(instructions, image.CodeAddress+start+span.Start)
		}
	}
	var addresses, log bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	for range symbolizeAddresses {
		address := instructions[random.IntN(len(instructions))]
		fmt.Fprintf(&addresses, "%#x\n", address)
		fmt.Fprintf(&log, "  #0 [pith:%s@%#x]\n", file.BuildID, address)
	}

	command, err := s.pithCommand()
	if err != nil {
		return llvm, pith, err
	}
	llvm = workload{Args: []string{"llvm-symbolizer-19", "--obj=" + path}, Stdin: filepath.Join(s.scratch, "addresses")}
	pith = workload{Args: []string{command, "symbolize", "-d", path}, Stdin: filepath.Join(s.scratch, "log")}
	return llvm, pith, errors.Join(os.WriteFile(llvm.Stdin, addresses.Bytes(), 0o666), os.WriteFile(pith.Stdin, log.Bytes(), 0o666))
}

// command has a child run another program. A program's peak memory starts at its parent's, which
// must therefore be small.
func (s *session) command(w workload) (sample, error) {
	j := job{Action: actionCommand, Workload: w, SamplePath: filepath.Join(s.scratch, "sample.json")}
	if _, err := j.spawn(os.DevNull); err != nil {
		return sample{}, err
	}
	return j.readSample()
}

// runCommand is the child's part.
func (j *job) runCommand() error {
	cmd := exec.Command(j.Workload.Args[0], j.Workload.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	result, err := json.Marshal(sample{
		Wall:      time.Since(start).Seconds(),
		CPU:       (state.UserTime() + state.SystemTime()).Seconds(),
		PeakBytes: float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024,
	})
	if err != nil {
		return err
	}
	return os.WriteFile(j.SamplePath, result, 0o666)
}
