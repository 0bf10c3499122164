package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pithwasm/pith"
)

var (
	bitsCalls     = &engineKind{name: "[]uint64", create: newBits}
	snapshotImage = &engineKind{name: "snapshot", create: newSnapshots}
	pluginKinds   = []*engineKind{bitsCalls, snapshotImage}
)

// measurePlugins takes what hosts of plugins rely on: calls with signatures that are known only at run time, and snapshots.
func (s *session) measurePlugins() []*table {
	calls := &table{title: "Calls over []uint64", columns: []string{"CPU ns", "goal, at most", "allocations"}, baseline: noBaseline}
	addCalls := func(label string, a action) {
		got := s.measure(a, s.small, []contender{{engineKind: bitsCalls}})
		calls.add(label, []float64{figures(got, cpu, nanosecond)[0], 30, figures(got, allocations, 1)[0]})
	}
	addCalls("From Go to wasm", actionGuestCall)
	addCalls("From wasm to Go", actionHostCall)

	plugin, err := s.buildPlugin()
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("the plugin: %w", err))
		return []*table{calls}
	}
	contenders := s.withControl(plainImage, snapshotImage)
	requests := s.newTable("An instance of a Go plugin, one call and closing it, CPU µs (goal: at most 0.10×)", contenders)
	requests.baseline = 0
	addRequests := func(label, export string, a action) {
		plugin.Args = []string{export}
		requests.add(label, figures(s.measure(a, plugin, contenders), cpu, microsecond))
	}
	addRequests("A call that adds", "next", actionRequests)
	addRequests("A call that prints a line", "printNext", actionRequests)
	addRequests("The same, and a View of the memory", "printNext", actionViewedRequests)
	return []*table{calls, requests}
}

func (s *session) buildPlugin() (*program, error) {
	path := filepath.Join(s.scratch, "built-plugin.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", path, "./plugin")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return newProgram(workload{Name: "plugin"}, binary, s.scratch)
}

// serveRequests gives each call of the export in w's Args an instance of its own.
func serveRequests(c compiled, w *workload, view bool, times int32) error {
	for n := range times {
		inst, err := c.instantiate(w)
		if err != nil {
			return err
		}
		next, err := inst.bind(w.Args[0])
		if err != nil {
			return err
		}
		if got, err := next(n); err != nil || got != n+1 {
			return errors.Join(fmt.Errorf("the plugin counts from %d to %d", n, got), err)
		}
		if view {
			inst.(pithInstance).inst.Memory().View(0, 1)
		}
		if err := inst.close(); err != nil {
			return err
		}
	}
	return nil
}

// A snapshotEngine opens an image by taking a snapshot of its first instance.
type snapshotEngine struct{ *pithEngine }

func newSnapshots(dir string) (engine, error) { return snapshotEngine{makePith(dir, true)}, nil }

func (e snapshotEngine) open(path string, checksum bool) (compiled, error) {
	c, err := e.pithEngine.open(path, checksum)
	if err != nil {
		return nil, err
	}
	inst, err := c.instantiate(&workload{Name: "plugin"})
	if err != nil {
		return nil, err
	}
	img, err := inst.(pithInstance).inst.Snapshot()
	return pithImage{e.pithEngine, img}, errors.Join(err, inst.close())
}

func newBits(dir string) (engine, error) {
	e, one := makePith(dir, true), []pith.ValueType{pith.TypeI32}
	e.overWords = true
	e.imports.Define("env", "next", pith.HostFuncBits(pith.FuncType{Params: one, Results: one}, func(_ *pith.Caller, words []uint64) error {
		words[0]++
		return nil
	}))
	return e, nil
}

func bindWords(f *pith.Func) (func(int32) (int32, error), error) {
	call, err := pith.BindBits(f)
	ctx, words := context.Background(), make([]uint64, 1)
	return func(n int32) (int32, error) {
		words[0] = uint64(n)
		err := call(ctx, words)
		return int32(words[0]), err
	}, err
}
