//go:build !(linux || darwin || freebsd || windows)

package sys

import "time"

// ThreadCPUTime returns for how long the calling thread has run, or false if the system does not tell.
func ThreadCPUTime() (time.Duration, bool) { return 0, false }
