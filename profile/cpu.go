// Package profile records where guests spend their time and where they allocate, in the format of pprof.
//
//	cpu, err := profile.StartCPU()
//	...
//	err = wasi.Run(ctx, img, config)
//	...
//	err = cpu.Stop(file)
//
// It is a package of its own so that a host that does not profile links none of pprof.
package profile

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/vm/exec"

	pprof "github.com/google/pprof/profile"
)

// cpuInterval is the CPU time between samples, as in Go's own profiles.
const cpuInterval = 10 * time.Millisecond

// A CPU is a CPU profile that is being recorded.
type CPU struct {
	profiler *exec.Profiler
	started  time.Time
	stacks   stackTree
	stopped  atomic.Bool
}

// StartCPU starts to sample all guests in the process, those that are running included, 100 times
// for each second of CPU time. The time of a host function counts as that of a frame above its
// caller, and time spent waiting does not count.
//
// One CPU profile can be recorded at a time. It is independent of Go's, and can run beside it.
func StartCPU() (*CPU, error) {
	p := &CPU{started: time.Now()}
	var err error
	if p.profiler, err = exec.StartProfiler(cpuInterval, p.stacks.add); err != nil {
		return nil, err
	}
	return p, nil
}

// Stop ends the recording and writes the profile to w. The guests may still be running, or may
// have been closed.
//
// If a guest has spawned threads, each sample has a label "thread" with its ID.
//
// Frames are looked up only now. Those of an opened image have names and lines if its debug file
// has been loaded by then, with [github.com/pithwasm/pith.Image.LoadDebugFile].
func (p *CPU) Stop(w io.Writer) error {
	if p.stopped.Swap(true) {
		return errors.New("the CPU profile has been stopped already")
	}
	samplingErr := p.profiler.Stop()
	cpu := &pprof.ValueType{Type: "cpu", Unit: "nanoseconds"}
	b := newBuilder(&pprof.Profile{
		SampleType:    []*pprof.ValueType{{Type: "samples", Unit: "count"}, cpu},
		PeriodType:    cpu,
		Period:        int64(cpuInterval),
		TimeNanos:     p.started.UnixNano(),
		DurationNanos: int64(time.Since(p.started)),
	})
	for i, n := range p.stacks.nodes {
		if ticks := int64(n.weight); ticks != 0 {
			p.stacks.addSample(b, nodeID(i), ticks, ticks*int64(cpuInterval))
		}
	}
	return errors.Join(samplingErr, b.Write(w))
}
