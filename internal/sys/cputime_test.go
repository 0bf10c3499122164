package sys

import (
	"runtime"
	"testing"
	"time"
)

func TestThreadCPUTimeCountsWorkAndNotSleep(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	now := func() time.Duration {
		used, ok := ThreadCPUTime()
		if !ok {
			t.Fatal("the system does not tell")
		}
		return used
	}
	const period = 100 * time.Millisecond
	start, before := time.Now(), now()
	time.Sleep(period)
	for now()-before < period {
		if time.Since(start) > time.Minute {
			t.Fatal("the clock stands still")
		}
	}
	if passed := time.Since(start); passed < period*3/2 {
		t.Errorf("sleeping for %v and working for as long took %v", period, passed)
	}
}
