package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/shapes"
)

// contender is a column of the tables: an engine, or the baseline again as a control.
type contender struct {
	*engineKind
	control bool
}

func (c contender) label() string {
	if c.control {
		return "control"
	}
	return c.name
}

// session is one run of the benchmark.
type session struct {
	contenders       []contender
	baseline         string
	programs, extras []*program
	small, empty     *program
	shapes           []shapes.Shape
	runs             int
	together         bool
	log              io.Writer
	// cache keeps the peers' compiled modules. scratch is inside it, so that they can be moved there.
	cache, scratch string
	failures       []error
	// emulator starts a child for arm64, and counter one whose instructions are counted.
	emulator, counter []string
}

func newSession(kinds []*engineKind, workloads []workload, runs int, control bool, log io.Writer) (*session, error) {
	s := &session{runs: runs, log: log}
	for _, kind := range kinds {
		s.contenders = append(s.contenders, contender{engineKind: kind})
	}
	baseline := kinds[max(0, slices.IndexFunc(kinds, func(k *engineKind) bool { return k.name == baselineName }))]
	s.baseline = baseline.name
	if control {
		s.contenders = append(s.contenders, contender{baseline, true})
	}

	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	s.cache = filepath.Join(cache, "pith", "bench")
	if err := os.MkdirAll(s.cache, 0o777); err != nil {
		return nil, err
	}
	if s.scratch, err = os.MkdirTemp(s.cache, "scratch-"); err != nil {
		return nil, err
	}
	if err := s.loadPrograms(workloads); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) loadPrograms(workloads []workload) (err error) {
	for _, w := range workloads {
		binary, err := os.ReadFile(w.Wasm)
		if err != nil {
			return err
		}
		p, err := newProgram(w, binary, s.scratch)
		if err != nil {
			return err
		}
		if w.Extra {
			s.extras = append(s.extras, p)
		} else {
			s.programs = append(s.programs, p)
		}
	}
	if s.small, err = programFromText("small module", smallModule, s.scratch); err != nil {
		return err
	}
	s.empty, err = programFromText("empty module", "(module)", s.scratch)
	return err
}

func (s *session) close() {
	if err := os.RemoveAll(s.scratch); err != nil {
		fmt.Fprintln(s.log, err)
	}
}

// describe says what was measured, and where.
func (s *session) describe() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // without it, the processor has no name
	_, processor, _ := strings.Cut(string(info), "model name\t: ")
	processor, _, _ = strings.Cut(processor, "\n")
	versions := []string{runtime.Version()}
	for _, c := range s.contenders {
		if v := c.version(); v != "" && !c.control {
			versions = append(versions, c.name+" "+v)
		}
	}
	method := "the least of %d runs"
	if s.together {
		method = "the mean of %d rounds, with all on one core"
	}
	text := fmt.Sprintf("%s, %d cores; %s. Each figure is "+method+".", processor, runtime.NumCPU(), strings.Join(versions, ", "), s.runs)
	if s.contenders[len(s.contenders)-1].control {
		text += " The control is " + s.baseline + " again."
	}
	return text
}

// failure reports every measurement that failed.
func (s *session) failure() error { return errors.Join(s.failures...) }

func (s *session) fail(a action, c contender, p *program, err error) {
	err = fmt.Errorf("%s of %s on %s: %w", a, p.Name, c.label(), err)
	fmt.Fprintln(s.log, err)
	s.failures = append(s.failures, err)
}

// measure returns the least cost of an action for each contender, or nil where it failed.
// Contenders take turns, so that a change in the machine's speed touches all alike.
func (s *session) measure(a action, p *program, contenders []contender) []*sample {
	for _, c := range contenders {
		if s.together && a != actionCompile {
			_, _ = s.compiled(c.engineKind, p) // So that all start at once. A failure is reported when it recurs.
		}
	}
	return s.least(a, p, contenders, func(kind *engineKind) (sample, error) { return s.sample(a, kind, p) })
}

// least is measure for an action that take performs.
func (s *session) least(a action, p *program, contenders []contender, take func(*engineKind) (sample, error)) []*sample {
	fmt.Fprintf(s.log, "%s: %s\n", a, p.Name)
	if s.together {
		return s.meanTogether(a, p, contenders, take)
	}
	least := make([]*sample, len(contenders))
	for run := range s.runs {
		for turn := range contenders {
			i := (turn + run) % len(contenders)
			if run > 0 && least[i] == nil {
				continue
			}
			got, err := take(contenders[i].engineKind)
			switch old := least[i]; {
			case err != nil:
				s.fail(a, contenders[i], p, err)
				least[i] = nil
			case old == nil:
				least[i] = &got
			default:
				*old = sample{
					min(old.CPU, got.CPU), min(old.Wall, got.Wall),
					min(old.Allocations, got.Allocations), min(old.PeakBytes, got.PeakBytes), min(old.OwnBytes, got.OwnBytes),
				}
			}
		}
	}
	return least
}

func (s *session) sample(a action, kind *engineKind, p *program) (sample, error) {
	if a == actionCompile {
		return s.compile(kind, p)
	}
	dir, err := s.compiled(kind, p)
	if err != nil {
		return sample{}, err
	}
	return s.spawn(a, kind, p, dir)
}

// home returns the folder for a compiled module. A peer's outlives the session.
func (s *session) home(kind *engineKind, p *program) (string, error) {
	version := kind.version()
	if version == "" {
		return filepath.Join(s.scratch, kind.name+"-"+p.Name), nil
	}
	binary, err := os.ReadFile(p.Wasm)
	sum := sha256.Sum256(binary)
	return filepath.Join(s.cache, fmt.Sprintf("%s-%s-%x", kind.name, version, sum[:8])), err
}

// compiled returns the folder of a compiled module, and compiles it if need be.
func (s *session) compiled(kind *engineKind, p *program) (string, error) {
	home, err := s.home(kind, p)
	if err != nil {
		return "", err
	}
	if _, err = os.Stat(home); os.IsNotExist(err) {
		_, err = s.compile(kind, p)
	}
	return home, err
}

// compile compiles into an empty folder, and keeps the result if it is the first.
func (s *session) compile(kind *engineKind, p *program) (sample, error) {
	home, err := s.home(kind, p)
	if err != nil {
		return sample{}, err
	}
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return sample{}, err
	}
	got, err := s.spawn(actionCompile, kind, p, dir)
	if err == nil {
		if err = os.Rename(dir, home); os.IsExist(err) {
			err = os.RemoveAll(dir)
		}
	}
	return got, err
}

// spawn has a child process do a job, and checks what the program printed.
func (s *session) spawn(a action, kind *engineKind, p *program, dir string) (sample, error) {
	j := job{Action: a, Engine: kind.name, Workload: p.workload, UsesWASI: p != s.small && p != s.empty, Dir: dir}
	if kind.emulated {
		j.command = s.emulator
	}
	return s.runChecked(j)
}

func (s *session) runChecked(j job) (sample, error) {
	got, output, err := s.runJob(j)
	if err != nil {
		return sample{}, err
	}
	if sum, want := fmt.Sprintf("%x", sha256.Sum256(output)), j.Workload.StdoutSHA256; j.Action == actionRun && sum != want {
		return sample{}, fmt.Errorf("wrong output: %d bytes with SHA-256 %s, not %s", len(output), sum, want)
	}
	if j.Action == actionCommands && len(output) == 0 {
		return sample{}, errors.New("the command has printed nothing")
	}
	return got, nil
}

// runJob returns what a job cost, and its standard output.
func (s *session) runJob(j job) (sample, []byte, error) {
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return sample{}, nil, err
	}
	defer os.RemoveAll(dir)
	j.SamplePath = filepath.Join(dir, "sample.json")
	output, err := j.spawn(filepath.Join(dir, "stdout"))
	if err != nil {
		return sample{}, nil, err
	}
	got, err := j.readSample()
	return got, output, err
}

func (j *job) readSample() (sample, error) {
	result, err := os.ReadFile(j.SamplePath)
	if err != nil {
		return sample{}, err
	}
	var got sample
	err = json.Unmarshal(result, &got)
	return got, err
}

// jobTimeout ends a job that would never finish.
const jobTimeout = 30 * time.Minute

// spawn returns the child's standard output. That and its input are files, so that no other
// process has to run beside it.
func (j *job) spawn(stdoutPath string) ([]byte, error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	stdout, err := os.Create(stdoutPath)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	ctx, cancel := context.WithTimeout(context.Background(), jobTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, self)
	if j.command != nil {
		child = exec.CommandContext(ctx, j.command[0], j.command[1:]...)
	}
	child.Env = append(os.Environ(), jobVariable+"="+string(encoded))
	child.Stdout, child.Stderr = stdout, &stderr
	if j.stderr != nil {
		child.Stderr = io.MultiWriter(&stderr, j.stderr)
	}
	if j.Workload.Stdin != "" {
		stdin, err := os.Open(j.Workload.Stdin)
		if err != nil {
			return nil, err
		}
		defer stdin.Close()
		child.Stdin = stdin
	}
	if err := child.Run(); err != nil {
		return nil, fmt.Errorf("%w: %.2000s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return os.ReadFile(stdoutPath)
}
