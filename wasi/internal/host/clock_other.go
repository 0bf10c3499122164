//go:build !windows

package host

import "time"

var processStart = time.Now()

func uptime() time.Duration { return time.Since(processStart) }
