//go:build linux || darwin || freebsd

package sys

import (
	"time"

	"golang.org/x/sys/unix"
)

// ThreadClockStep is how far ThreadCPUTime can be behind.
const ThreadClockStep = time.Duration(0)

// ThreadCPUTime returns for how long the calling thread has run, or false if the system does not tell.
func ThreadCPUTime() (time.Duration, bool) {
	var now unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano()), err == nil
}
