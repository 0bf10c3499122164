package exec

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// A cpuClock gives a call the profiler's ticks without a timer or a signal. The call has its carrier to itself,
// and looks at each poll and after each host function. A nil cpuClock has no ticks.
//
// The first tick is due after a random part of the interval, so that short calls get their share. Reading a
// carrier's CPU time takes a system call, so that waits until as much real time has passed. Meanwhile the
// guest's slices get ever shorter, so that the poll which finds a tick is near where the tick fell.
type cpuClock struct {
	interval time.Duration
	// due is the CPU time of the next tick, and read the last that was seen.
	due, read time.Duration
	// look is the soonest that it can be due.
	look time.Time
	// outer is the clock of a call whose host function made this one, and began the CPU time then.
	outer *cpuClock
	began time.Duration
}

const (
	// unitsPerNanosecond is fewer than most code subtracts from its meter.
	unitsPerNanosecond = 2
	shortestSlice      = 64
	// coarseWait is for a clock that has not moved since it was last read. Windows's moves every 16 ms.
	coarseWait = time.Millisecond
)

func (p *Profiler) startClock() *cpuClock {
	c, g := &cpuClock{interval: p.interval}, goroutine()
	p.mu.Lock()
	c.outer, p.clocks[g] = p.clocks[g], c
	p.mu.Unlock()
	c.began, _ = sys.ThreadCPUTime()
	first := rand.N(p.interval)
	c.due, c.read, c.look = c.began+first, c.began, time.Now().Add(first)
	return c
}

// stopClock takes the call's time off that of the host function which made it.
func (p *Profiler) stopClock(c *cpuClock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.outer == nil {
		delete(p.clocks, goroutine())
		return
	}
	now, _ := sys.ThreadCPUTime()
	c.outer.due += now - c.began
	p.clocks[goroutine()] = c.outer
}

// ticks returns how many have fallen since it was last asked.
func (c *cpuClock) ticks() (n uint64) {
	if c == nil || time.Until(c.look) > 0 {
		return 0
	}
	now, _ := sys.ThreadCPUTime()
	if now >= c.due {
		n = uint64((now-c.due)/c.interval) + 1
		c.due += time.Duration(n) * c.interval
	}
	wait := c.due - now
	if now == c.read {
		wait = max(wait, coarseWait)
	}
	c.read, c.look = now, time.Now().Add(wait)
	return n
}

// slice returns what a meter can be given that is unlikely to last past the next tick.
func (c *cpuClock) slice() int64 {
	if c == nil {
		return math.MaxInt64
	}
	return max(unitsPerNanosecond*int64(time.Until(c.look)), shortestSlice)
}

func (t *Thread) shortenSlice() { t.m.meter.Countdown = min(t.m.meter.Countdown, t.slice()) }

// recordHostTicks follows each host function of a call that has a cpuClock.
//
//nolint:unused // The linter does not see that dispatch is called.
func (t *Thread) recordHostTicks() {
	t.recordTicks(t.HostStack)
	t.shortenSlice()
}
