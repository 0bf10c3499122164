package budget

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// NewWorker returns a function that does jobs, and may reuse its scratch memory from one to the next.
type NewWorker func(*Meter) func(job int) error

// maxReused is how much scratch a worker's jobs may have had in all, before it is replaced. Its lists each
// stay as long as any job has made them, so what it holds can be as much as that sum.
const maxReused = 256 << 20

// InParallel runs a phase of jobs 0 to n-1, in that order, on so many goroutines, or on one for each
// processor. A job that finds the memory taken by others is dropped, and done alone when the rest are. If
// any fail, it returns the error of the first, however the work was shared out.
func (b *Budget) InParallel(workers, n int, newWorker NewWorker) error {
	defer b.endPhase()
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	workers = max(min(workers, n), 1)
	p := phase{budget: b, newWorker: newWorker, failedJob: n, reused: min(maxReused, b.unkept()/int64(4*workers))}
	var next atomic.Int64
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			p.work(func(yield func(int) bool) {
				for job := next.Add(1) - 1; job < int64(n); job = next.Add(1) - 1 {
					if !yield(int(job)) {
						next.Store(int64(n))
						return
					}
				}
			})
		})
	}
	wg.Wait()
	slices.Sort(p.postponed)
	before, _ := slices.BinarySearch(p.postponed, p.failedJob)
	p.work(slices.Values(p.postponed[:before]))
	return p.failure
}

type phase struct {
	budget    *Budget
	newWorker NewWorker
	reused    int64

	mu        sync.Mutex
	postponed []int
	failedJob int
	failure   error
}

// work does jobs until one fails.
func (p *phase) work(jobs func(yield func(int) bool)) {
	m := p.budget.newMeter()
	var do func(int) error
	release := func() {
		do = nil
		m.Release()
	}
	defer release()
	try := func(job int) error {
		err := m.run(job, func() error {
			if do == nil {
				do = p.newWorker(m)
			}
			return do(job)
		})
		if err != nil || m.held() > p.reused {
			release()
		}
		return err
	}
	for job := range jobs {
		wasFresh := do == nil
		err := try(job)
		if errors.Is(err, errBusy) && !wasFresh {
			err = try(job)
		}
		if err != nil && !p.postpone(job, err) {
			return
		}
	}
}

// postpone notes that a job has failed, and reports whether it is only to wait.
func (p *phase) postpone(job int, err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, errBusy) {
		p.postponed = append(p.postponed, job)
		return true
	}
	if job < p.failedJob {
		p.failedJob, p.failure = job, err
	}
	return false
}
