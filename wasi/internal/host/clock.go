package host

import (
	"context"
	"time"
)

// A Clock tells a guest the time, and lets it pass.
type Clock struct {
	// Now returns the time of day.
	Now func() time.Time
	// Elapsed and Sleep, if set, replace the system's monotonic clock and its timers.
	Elapsed func() time.Duration
	Sleep   func(context.Context, time.Duration) error
	started time.Duration
}

// NewClock starts a clock.
func NewClock(now func() time.Time) Clock { return Clock{Now: now, started: uptime()} }

// Monotonic returns the time since the clock started. It is never zero, which Go's runtime takes
// for a broken clock.
func (c *Clock) Monotonic() time.Duration {
	if c.Elapsed != nil {
		return max(c.Elapsed(), 1)
	}
	return uptime() - c.started + 1
}

// Wait is [Op.Wait] by this clock, and returns how much time has passed.
func (c *Clock) Wait(op Op, timeout time.Duration) (time.Duration, error) {
	if c.Sleep != nil && timeout != Forever {
		return c.sleep(op, timeout)
	}
	start := uptime()
	if !op.Wait(timeout) {
		return 0, ErrIntr
	}
	return uptime() - start, nil
}

// sleep ends the context of the host's Sleep when a resource may have become ready.
func (c *Clock) sleep(op Op, timeout time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithCancel(op.ctx)
	watched := make(chan struct{})
	go func() {
		op.waiter.wait(ctx.Done(), Forever)
		cancel()
		close(watched)
	}()
	defer func() {
		cancel()
		<-watched
	}()
	start := c.Monotonic()
	var err error
	op.Aside(func() { err = c.Sleep(ctx, timeout) })
	switch {
	case op.Stopped():
		return 0, ErrIntr
	case err == nil:
		return timeout, nil
	case ctx.Err() == nil:
		return 0, err
	}
	return max(0, c.Monotonic()-start), nil
}
