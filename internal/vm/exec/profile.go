package exec

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// Profiler samples the stacks of all guests in the process, at intervals of their CPU time.
//
// Each carrier that runs a guest gets a timer on its own CPU clock, which keeps running between
// calls, so that calls much shorter than the interval get their share. A call
// changes its carrier only at a park.
//
// The signal handler counts a tick and sets the thread's attention flag. In guest code the signal
// also parks the guest, and in a host function the flag is seen on the way back.
//
// A process that has had only explicit code has no handler, and reads a cpuClock instead.
type Profiler struct {
	interval time.Duration
	record   func(thread ID, stack *callstack.Segment, ticks uint64)

	mu sync.Mutex
	// tickers is by carrier, and nil once the profiler has stopped.
	tickers map[sys.ThreadID]*ticker
	// clocks has, by goroutine, that of the innermost call which uses one.
	clocks map[uintptr]*cpuClock
	// phase is when the first tick of the latest of those is due.
	phase time.Duration
	err   error
}

// A ticker is a carrier's timer and its count. Attention is the flag of the thread that it is running.
type ticker struct {
	sys.Ticker
	timer sys.Timer
	// users counts the profiler and the calls on the carrier.
	users atomic.Int32
}

var (
	profiler atomic.Pointer[Profiler]

	// spareTickers keeps every ticker that is out of use, because a signal can outlive its timer.
	spareTickers   []*ticker
	spareTickersMu sync.Mutex
)

// StartProfiler starts the process's one profiler. It calls record on the guests' goroutines, with
// a stack and the number of intervals that it stands for, though never twice at once.
func StartProfiler(interval time.Duration, record func(thread ID, stack *callstack.Segment, ticks uint64)) (*Profiler, error) {
	if !sys.Supported {
		return nil, sys.ErrCannotRun
	}
	p := &Profiler{interval: interval, phase: rand.N(interval), record: record, tickers: make(map[sys.ThreadID]*ticker), clocks: make(map[uintptr]*cpuClock)}
	if !profiler.CompareAndSwap(nil, p) {
		return nil, errors.New("guests are being profiled already")
	}
	return p, nil
}

// Stop ends the calls to record. The error says that a carrier could not be sampled.
func (p *Profiler) Stop() error {
	profiler.CompareAndSwap(p, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, k := range p.tickers {
		k.timer.Stop()
		k.release()
	}
	p.tickers = nil
	return p.err
}

// acquire returns the calling carrier's ticker, or nil if it can have none.
func (p *Profiler) acquire() *ticker {
	id := sys.CurrentThread()
	p.mu.Lock()
	defer p.mu.Unlock()
	k := p.tickers[id]
	if k == nil {
		if p.tickers == nil || p.err != nil {
			return nil
		}
		k = newTicker()
		if k.timer, p.err = sys.NewTimer(p.interval, &k.Ticker); p.err != nil {
			k.release()
			return nil
		}
		p.tickers[id] = k
	}
	k.users.Add(1)
	return k
}

func newTicker() *ticker {
	spareTickersMu.Lock()
	defer spareTickersMu.Unlock()
	k := new(ticker)
	if last := len(spareTickers) - 1; last >= 0 {
		k, spareTickers = spareTickers[last], spareTickers[:last]
	}
	k.users.Store(1)
	return k
}

func (k *ticker) release() {
	if k.users.Add(-1) == 0 {
		spareTickersMu.Lock()
		defer spareTickersMu.Unlock()
		spareTickers = append(spareTickers, k)
	}
}

// profiling ties a thread's outermost call to a carrier's ticker.
type profiling struct {
	profiler *Profiler
	ticker   *ticker
	clock    *cpuClock
	// outerAttention and outerTicks belong to another thread, whose host function made the call.
	outerAttention *atomic.Bool
	outerTicks     uint64
	// due holds the ticks of a parked guest, which has no ticker.
	due uint64
}

// profilerChanged reports whether a profiler has started or stopped since the call last looked.
func (t *Thread) profilerChanged() bool {
	return t.profiling.profiler != profiler.Load()
}

func (t *Thread) followProfiler() {
	if !t.profilerChanged() {
		return
	}
	t.leaveProfiler()
	p := profiler.Load()
	t.profiling.profiler, t.plain = p, false
	if p == nil {
		return
	}
	runtime.LockOSThread()
	if !handlesSignals.Load() {
		t.profiling.clock = p.startClock()
		t.shortenSlice()
	} else if k := p.acquire(); k != nil {
		t.profiling = profiling{p, k, nil, k.Attention.Swap(&t.attention), k.Ticks.Swap(0), 0}
	}
}

// leaveProfiler unlocks the carrier, and returns the ticks that have not been charged. It has no
// stack check, since being preempted while locked costs two switches of carrier.
//
//go:nosplit
func (t *Thread) leaveProfiler() (ticks uint64) {
	k := t.profiling.ticker
	if k != nil {
		k.Attention.Store(t.profiling.outerAttention)
		ticks = k.Ticks.Swap(t.profiling.outerTicks)
	}
	if c := t.profiling.clock; c != nil {
		t.profiling.profiler.stopClock(c)
	}
	if t.profiling.profiler != nil {
		runtime.UnlockOSThread()
	}
	t.profiling = profiling{}
	if k != nil {
		k.release()
	}
	return ticks
}

// recordTicks charges the ticks since the last look to the stack.
func (t *Thread) recordTicks(stack func() *callstack.Segment) {
	ticks := t.profiling.due
	t.profiling.due = 0
	t.followProfiler()
	p := t.profiling.profiler
	if k := t.profiling.ticker; k != nil {
		ticks += k.Ticks.Swap(0)
	} else {
		ticks = t.profiling.clock.ticks()
	}
	if ticks == 0 {
		return
	}
	frames := stack()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tickers != nil {
		p.record(t.ID(), frames, ticks)
	}
}
