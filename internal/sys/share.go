package sys

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxHelpers is about as many as gain anything on work that waits for memory.
const maxHelpers = 3

// Share calls do with each number below n, on this goroutine and on any processors that are idle. It waits only
// for calls that have begun, so on a busy machine it takes about as long as a loop.
func Share(n int, do func(i int)) {
	var next atomic.Int64
	var left sync.WaitGroup
	left.Add(n)
	work := func() {
		for i := next.Add(1); i <= int64(n); i = next.Add(1) {
			do(int(i - 1))
			left.Done()
		}
	}
	for range min(n-1, runtime.GOMAXPROCS(0)-1, maxHelpers) {
		go work()
	}
	work()
	left.Wait()
}
