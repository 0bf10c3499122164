package exec

import (
	"math"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// A cpuClock gives a call the profiler's ticks without a timer or a signal. The call has its carrier to itself,
// and looks at each poll and after each host function. A nil cpuClock has no ticks.
//
// The first tick is due after a part of the interval, so that short calls get their share. From one call to the
// next that part moves on by the golden ratio, which spreads it far more evenly than chance would. Reading a
// carrier's CPU time takes a system call, so that waits until as much real time has passed. Meanwhile the
// guest's slices get ever shorter, so that the poll which finds a tick is near where the tick fell.
type cpuClock struct {
	interval time.Duration
	// due is the call's CPU time at the next tick, and read the last that was seen.
	due, read time.Duration
	// look is the soonest that it can be due.
	look time.Time
	// start and startCPU are the real time and the carrier's when the call began.
	start    time.Time
	startCPU time.Duration
	// outer is the clock of a call whose host function made this one.
	outer *cpuClock
}

const (
	// unitsPerNanosecond is fewer than most code subtracts from its meter.
	unitsPerNanosecond = 2
	shortestSlice      = 64
	// coarseWait is for a clock that has not moved since it was last read.
	coarseWait = time.Millisecond
)

func (p *Profiler) startClock() *cpuClock {
	c, g := &cpuClock{interval: p.interval}, goroutine()
	p.mu.Lock()
	c.outer, p.clocks[g] = p.clocks[g], c
	p.phase = (p.phase + time.Duration(math.Phi*float64(p.interval))) % p.interval
	c.due = p.phase
	p.mu.Unlock()
	c.startCPU, _ = sys.ThreadCPUTime()
	c.start = time.Now()
	c.look = c.start.Add(c.due)
	return c
}

// used returns the call's CPU time. Where the carrier's clock moves in steps, it would give a short call none, so
// real time counts for as long as that clock cannot tell it wrong.
func (c *cpuClock) used() time.Duration {
	passed := time.Since(c.start)
	now, _ := sys.ThreadCPUTime()
	return min(now-c.startCPU+sys.ThreadClockStep, passed)
}

// stopClock takes the call's time off that of the host function which made it.
func (p *Profiler) stopClock(c *cpuClock) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.outer == nil {
		delete(p.clocks, goroutine())
		return
	}
	c.outer.due += c.used()
	p.clocks[goroutine()] = c.outer
}

// ticks returns how many have fallen since it was last asked.
func (c *cpuClock) ticks() (n uint64) {
	if c == nil || time.Until(c.look) > 0 {
		return 0
	}
	now := c.used()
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
