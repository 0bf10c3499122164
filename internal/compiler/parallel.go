package compiler

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel does jobs 0 to n-1, in that order, on goroutines that each get their own function from
// newWorker. If any fail, it returns the error of the first, however the work was shared out.
func inParallel(ctx context.Context, workers, n int, newWorker func() func(job int) error) error {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	var (
		next      atomic.Int64
		wg        sync.WaitGroup
		mu        sync.Mutex
		failedJob = n
		failure   error
	)
	for range min(workers, n) {
		wg.Go(func() {
			do := newWorker()
			for ctx.Err() == nil {
				job := int(next.Add(1) - 1)
				if job >= n {
					return
				}
				if err := do(job); err != nil {
					next.Store(int64(n))
					mu.Lock()
					defer mu.Unlock()
					if job < failedJob {
						failedJob, failure = job, err
					}
					return
				}
			}
		})
	}
	wg.Wait()
	if failure != nil {
		return failure
	}
	return ctx.Err()
}
