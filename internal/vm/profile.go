package vm

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// Profiler samples the stacks of all guests in the process, at intervals of their CPU time.
//
// Each thread that runs a guest gets a timer on its own CPU clock, which keeps running between
// calls, so that calls much shorter than the interval get their share. A call
// changes its thread only at a park.
//
// The signal handler counts a tick and sets the store's attention flag. In guest code the signal
// also parks the guest, and in a host function the flag is seen on the way back.
type Profiler struct {
	interval time.Duration
	record   func(stack *Segment, ticks uint64)

	mu sync.Mutex
	// tickers is by thread, and nil once the profiler has stopped.
	tickers map[sys.ThreadID]*ticker
	err     error
}

// A ticker is a thread's timer and its count. Attention is the flag of the store that the thread is in.
type ticker struct {
	sys.Ticker
	timer sys.Timer
	// users counts the profiler and the calls on the thread.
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
func StartProfiler(interval time.Duration, record func(stack *Segment, ticks uint64)) (*Profiler, error) {
	if !sys.Supported {
		return nil, sys.ErrCannotRun
	}
	p := &Profiler{interval: interval, record: record, tickers: make(map[sys.ThreadID]*ticker)}
	if !profiler.CompareAndSwap(nil, p) {
		return nil, errors.New("guests are being profiled already")
	}
	return p, nil
}

// Stop ends the calls to record. The error says that a thread could not be sampled.
func (p *Profiler) Stop() error {
	profiler.CompareAndSwap(p, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.tickers {
		t.timer.Stop()
		t.release()
	}
	p.tickers = nil
	return p.err
}

// acquire returns the calling thread's ticker, or nil if it can have none.
func (p *Profiler) acquire() *ticker {
	thread := sys.CurrentThread()
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.tickers[thread]
	if t == nil {
		if p.tickers == nil || p.err != nil {
			return nil
		}
		t = newTicker()
		if t.timer, p.err = sys.NewTimer(p.interval, &t.Ticker); p.err != nil {
			t.release()
			return nil
		}
		p.tickers[thread] = t
	}
	t.users.Add(1)
	return t
}

func newTicker() *ticker {
	spareTickersMu.Lock()
	defer spareTickersMu.Unlock()
	t := new(ticker)
	if last := len(spareTickers) - 1; last >= 0 {
		t, spareTickers = spareTickers[last], spareTickers[:last]
	}
	t.users.Store(1)
	return t
}

func (t *ticker) release() {
	if t.users.Add(-1) == 0 {
		spareTickersMu.Lock()
		defer spareTickersMu.Unlock()
		spareTickers = append(spareTickers, t)
	}
}

// profiling ties a store's outermost call to a thread's ticker.
type profiling struct {
	profiler *Profiler
	ticker   *ticker
	// outerAttention and outerTicks belong to another store, whose host function made the call.
	outerAttention *atomic.Bool
	outerTicks     uint64
	// due holds the ticks of a parked guest, which has no ticker.
	due uint64
}

// profilerChanged reports whether a profiler has started or stopped since the call last looked.
func (s *Store) profilerChanged() bool {
	return s.profiling.profiler != profiler.Load()
}

func (s *Store) followProfiler() {
	if !s.profilerChanged() {
		return
	}
	s.leaveProfiler()
	p := profiler.Load()
	if s.profiling.profiler = p; p == nil {
		return
	}
	runtime.LockOSThread()
	if t := p.acquire(); t != nil {
		s.profiling = profiling{p, t, t.Attention.Swap(&s.attention), t.Ticks.Swap(0), 0}
	}
}

// leaveProfiler unlocks the thread, and returns the ticks that have not been charged. It has no
// stack check, since being preempted while locked costs two switches of thread.
//
//go:nosplit
func (s *Store) leaveProfiler() (ticks uint64) {
	t := s.profiling.ticker
	if t != nil {
		t.Attention.Store(s.profiling.outerAttention)
		ticks = t.Ticks.Swap(s.profiling.outerTicks)
	}
	if s.profiling.profiler != nil {
		runtime.UnlockOSThread()
	}
	s.profiling = profiling{}
	if t != nil {
		t.release()
	}
	return ticks
}

// recordTicks charges the ticks since the last look to the stack.
func (s *Store) recordTicks(stack func() *Segment) {
	ticks := s.profiling.due
	s.profiling.due = 0
	s.followProfiler()
	t, p := s.profiling.ticker, s.profiling.profiler
	if t == nil {
		return
	}
	if ticks += t.Ticks.Swap(0); ticks == 0 {
		return
	}
	frames := stack()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tickers != nil {
		p.record(frames, ticks)
	}
}
