//go:build !(linux || darwin || freebsd || windows)

package sys

import "time"

// ThreadClockStep is how far ThreadCPUTime can be behind.
const ThreadClockStep = time.Duration(0)

// ThreadCPUTime returns for how long the calling thread has run, or false if the system does not tell.
func ThreadCPUTime() (time.Duration, bool) { return 0, false }
