package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// DefaultMemoryRate is the mean number of bytes between samples that a rate of zero stands for.
const DefaultMemoryRate = 2 << 20

// A Memory is an allocation profile that is being recorded.
type Memory struct {
	profiler *vm.AllocationProfiler
	rate     int64
	started  time.Time
	stacks   stackTree
	sites    []*site
	index    map[siteKey]*site
	stopped  atomic.Bool
}

// A site sums the samples of one type with one stack.
type site struct {
	siteKey
	module           *vm.Module
	allocated, freed amount
}

type siteKey struct {
	stack nodeID
	typ   *heap.Type
}

type amount struct{ objects, bytes float64 }

func (a *amount) add(b amount) { a.objects, a.bytes = a.objects+b.objects, a.bytes+b.bytes }

// StartMemory starts to sample the structs, arrays and exceptions that all guests in the process
// allocate, at one byte in every rate on average. A rate of 1 counts every object, and 0 stands for
// [DefaultMemoryRate]. Each memory.grow is counted too, whatever the rate.
//
// One memory profile can be recorded at a time. It can run beside a CPU profile.
func StartMemory(rate int64) (*Memory, error) {
	if rate < 0 {
		return nil, fmt.Errorf("the rate of a memory profile is %d, and must not be negative", rate)
	}
	p := &Memory{rate: cmp.Or(rate, DefaultMemoryRate), started: time.Now(), index: map[siteKey]*site{}}
	var err error
	if p.profiler, err = vm.StartAllocationProfiler(uint64(p.rate), p.record); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Memory) record(a vm.Allocation) (freed func()) {
	key := siteKey{p.stacks.intern(a.Thread, a.Stack), a.Type}
	s := p.index[key]
	if s == nil {
		s = &site{siteKey: key, module: a.Module}
		p.index[key], p.sites = s, append(p.sites, s)
	}
	share := amount{a.Weight, a.Weight * float64(a.Size)}
	s.allocated.add(share)
	return func() { s.freed.add(share) }
}

// Stop ends the recording and writes the profile to w, with estimates of the objects and bytes that
// were allocated and of those that are live. Each sample has a label "type". Frames and types are
// named, and threads labelled, as [CPU.Stop] says.
//
// An object is live until a collection frees it or its store is closed. To count only what is
// reachable, call [github.com/pithwasm/pith.Store.Collect] first.
func (p *Memory) Stop(w io.Writer) error {
	if p.stopped.Swap(true) {
		return errors.New("the memory profile has been stopped already")
	}
	p.profiler.Stop()
	b := newBuilder(&pprof.Profile{
		SampleType: []*pprof.ValueType{
			{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"},
			{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"},
		},
		DefaultSampleType: "alloc_space",
		PeriodType:        &pprof.ValueType{Type: "space", Unit: "bytes"},
		Period:            p.rate,
		TimeNanos:         p.started.UnixNano(),
		DurationNanos:     int64(time.Since(p.started)),
	})
	names := typeNames{}
	round := func(x float64) int64 { return int64(math.Round(x)) }
	for _, s := range p.sites {
		sample := p.stacks.addSample(b, s.stack, round(s.allocated.objects), round(s.allocated.bytes),
			round(s.allocated.objects-s.freed.objects), round(s.allocated.bytes-s.freed.bytes))
		sample.Label["type"] = []string{names.of(s.typ, s.module)}
	}
	return b.Write(w)
}
