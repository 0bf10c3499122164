package host

import "time"

// A Clock tells a guest the time.
type Clock struct {
	// Now returns the time of day.
	Now     func() time.Time
	started time.Duration
}

// NewClock starts a clock.
func NewClock(now func() time.Time) Clock { return Clock{now, uptime()} }

// Monotonic returns the time since the clock started. It is never zero, which Go's runtime takes
// for a broken clock.
func (c Clock) Monotonic() time.Duration { return uptime() - c.started + 1 }
