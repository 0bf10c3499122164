package main

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// meanTogether is session.least for differences of a few percent. The contenders of a round run at
// once on one core, so the kernel alternates them every few milliseconds and they share the machine's
// noise. Only their CPU time means anything.
func (s *session) meanTogether(a action, p *program, contenders []contender, take func(*engineKind) (sample, error)) []*sample {
	means := make([]*sample, len(contenders))
	for i := range means {
		means[i] = new(sample)
	}
	for range s.runs {
		got, errs := make([]sample, len(contenders)), make([]error, len(contenders))
		var group sync.WaitGroup
		for i, c := range contenders {
			group.Go(func() {
				if errs[i] = keepToOneCore(); errs[i] == nil && means[i] != nil {
					got[i], errs[i] = take(c.engineKind)
				}
			})
		}
		group.Wait()
		for i, mean := range means {
			if errs[i] != nil {
				s.fail(a, contenders[i], p, errs[i])
				means[i] = nil
			} else if mean != nil {
				mean.CPU += got[i].CPU / float64(s.runs)
				mean.Wall += got[i].Wall / float64(s.runs)
				mean.PeakBytes = max(mean.PeakBytes, got[i].PeakBytes)
			}
		}
	}
	return means
}

// keepToOneCore confines the goroutine, and the processes that it starts. Its thread ends with it.
func keepToOneCore() error {
	runtime.LockOSThread()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	return unix.SchedSetaffinity(0, &one)
}
