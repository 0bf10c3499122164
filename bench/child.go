package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Each measurement is a job for a process of its own, so that engines share no heap, signal
// handlers or warm state, and peak memory means something.

// jobVariable is the environment variable that holds a child's job, as JSON.
const jobVariable = "PITH_BENCH_JOB"

// action is what a job times.
type action string

const (
	actionCompile   action = "compile"   // compile a module that is in memory, and save it
	actionOpen      action = "open"      // open it without a checksum
	actionStartUp   action = "start-up"  // open and instantiate it
	actionRun       action = "run"       // instantiate and run it
	actionInstances action = "instances" // instantiate and close it, repeatedly
	actionGuestCall action = "guest call"
	actionHostCall  action = "host call"
	actionCommand   action = "command" // run the program that the workload's Args name

	// These instantiate it, call the export that Args name and close it, repeatedly.
	actionRequests       action = "requests"
	actionViewedRequests action = "requests with a view"
)

type job struct {
	Action   action
	Engine   string
	Workload workload
	// UsesWASI is false for the benchmark's own modules.
	UsesWASI bool
	// Dir is the folder of the compiled module.
	Dir string
	// SamplePath is the file to write the result to.
	SamplePath string

	// command, if set, starts the child in place of this program, and stderr gets what it says.
	command []string
	stderr  io.Writer
}

// sample is the cost of an action, or of one repetition of it.
type sample struct {
	// CPU counts all threads, in the kernel too. Both times are in seconds.
	CPU, Wall float64
	// Allocations counts those on Go's heap.
	Allocations float64
	// PeakBytes is the most memory that the process ever had resident.
	PeakBytes float64
	// OwnBytes is what it had resident at its end, less the pages of files, which processes share.
	OwnBytes float64
}

func runChild(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	if j.Action == actionCommand {
		return j.runCommand()
	}
	kinds, err := choose("engine", slices.Concat(engineKinds, coreKinds, codeKinds, traceKinds, frameKinds, fuelKinds, pluginKinds, componentKinds, armKinds, []*engineKind{smallImage, guidedImage}), j.Engine)
	if err != nil {
		return err
	}
	e, err := kinds[0].create(j.Dir)
	if err != nil {
		return err
	}
	s, err := j.perform(e)
	if err != nil {
		return err
	}
	if s.PeakBytes, err = peakBytes(); err != nil {
		return err
	}
	result, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(j.SamplePath, result, 0o666)
}

func (j *job) perform(e engine) (sample, error) {
	var w *workload
	if j.UsesWASI {
		w = &j.Workload
	}
	switch j.Action {
	case actionCompile:
		module, err := os.ReadFile(j.Workload.Wasm)
		if err != nil {
			return sample{}, err
		}
		if guided, ok := e.(guidedEngine); ok {
			if err := guided.train(module, j.Workload); err != nil {
				return sample{}, err
			}
		}
		return once(func() error { return e.compile(module) })
	case actionOpen, actionStartUp:
		return once(func() error {
			c, err := e.open(j.Workload.Wasm, j.Action == actionStartUp)
			if err == nil && j.Action == actionStartUp {
				_, err = c.instantiate(w)
			}
			return err
		})
	}
	c, err := e.open(j.Workload.Wasm, true)
	if err != nil {
		return sample{}, err
	}
	switch j.Action {
	case actionRun:
		return once(func() error {
			inst, err := c.instantiate(w)
			if err != nil {
				return err
			}
			return inst.start()
		})
	case actionInstances:
		return repeatedly(func(n int32) error { return instantiateAndClose(c, w, n) })
	case actionRequests, actionViewedRequests:
		return repeatedly(func(n int32) error { return serveRequests(c, w, j.Action == actionViewedRequests, n) })
	case actionTypedCall, actionCommands, actionHandling, actionServing:
		return timeComponent(c.(compiledComponent), j.Action, w)
	}
	return timeCalls(c, j.Action)
}

func instantiateAndClose(c compiled, w *workload, times int32) error {
	for range times {
		inst, err := c.instantiate(w)
		if err != nil {
			return err
		}
		if err := inst.close(); err != nil {
			return err
		}
	}
	return nil
}

// timeCalls counts up through smallModule, one call at a time in the given direction.
func timeCalls(c compiled, direction action) (sample, error) {
	inst, err := c.instantiate(nil)
	if err != nil {
		return sample{}, err
	}
	next, nextErr := inst.bind("next")
	hostCalls, hostErr := inst.bind("hostCalls")
	if err := errors.Join(nextErr, hostErr); err != nil {
		return sample{}, err
	}
	return repeatedly(func(n int32) (err error) {
		var count int32
		if direction == actionHostCall {
			count, err = hostCalls(n)
		} else {
			for i := int32(0); i < n && err == nil; i++ {
				count, err = next(count)
			}
		}
		if err == nil && count != n {
			err = fmt.Errorf("%d calls counted to %d", n, count)
		}
		return err
	})
}

func once(f func() error) (sample, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := cpuTime(), time.Now()
	err := f()
	s := sample{Wall: time.Since(start).Seconds(), CPU: (cpuTime() - cpu).Seconds()}
	runtime.ReadMemStats(&after)
	s.Allocations = float64(after.Mallocs - before.Mallocs)
	return s, err
}

// repeatedly returns the cost of one of f's n repetitions, with n large enough to time well.
func repeatedly(f func(n int32) error) (sample, error) {
	const enough = 0.05 // seconds
	for n := int32(1); ; n *= 2 {
		s, err := once(func() error { return f(n) })
		if err != nil || n > 1 && s.CPU >= enough {
			return sample{CPU: s.CPU / float64(n), Wall: s.Wall / float64(n), Allocations: s.Allocations / float64(n)}, err
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // only for bad arguments
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakBytes does not use getrusage, whose figure starts at the parent's.
func peakBytes() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes * 1024, err
}
