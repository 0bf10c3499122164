package budget

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/pithwasm/pith/internal/limit"
)

const megabyte = 1 << 20

// jobs is a phase in which job i has sizes[i] megabytes of scratch, and keeps one. It notes the most that was held at once.
type jobs struct {
	sizes []int

	mu         sync.Mutex
	held, most int
	finished   map[int]int
}

func (j *jobs) hold(megabytes int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held += megabytes
	j.most = max(j.most, j.held)
}

func (j *jobs) run(b *Budget, workers int) error {
	j.finished = map[int]int{}
	return b.InParallel(workers, len(j.sizes), func(m *Meter) func(int) error {
		return func(job int) error {
			for range j.sizes[job] {
				m.Charge(megabyte)
				j.hold(1)
				defer j.hold(-1)
				runtime.Gosched()
			}
			m.Keep(megabyte)
			j.mu.Lock()
			defer j.mu.Unlock()
			j.finished[job]++
			return nil
		}
	})
}

func TestTheLimitIsTheSameOnAnyNumberOfWorkers(t *testing.T) {
	sizes := []int{30, 40, 39, 38, 20, 20, 5, 1, 1, 1}
	roomy := New(t.Context(), 0)
	if err := (&jobs{sizes: sizes}).run(roomy, 1); err != nil {
		t.Fatal(err)
	}
	needed := roomy.Needed()
	if want := uint64(40+len(sizes)) * megabyte * overhead / 100; needed < want || needed > want+megabyte {
		t.Fatalf("needed %d bytes, want about %d", needed, want)
	}
	for _, workers := range []int{1, 2, 3, 10} {
		j := &jobs{sizes: sizes}
		if err := j.run(New(t.Context(), needed), workers); err != nil {
			t.Errorf("%d workers, at the limit: %v", workers, err)
		}
		if j.most > 40+len(sizes) {
			t.Errorf("%d workers held %d MB at once", workers, j.most)
		}
		for job := range sizes {
			if j.finished[job] != 1 {
				t.Errorf("%d workers finished job %d %d times", workers, job, j.finished[job])
			}
		}
		err := j.run(New(t.Context(), needed-1), workers)
		if spent, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, limit.Err) || spent.Job != 1 {
			t.Errorf("%d workers, past the limit: got %#v", workers, err)
		}
	}
}

func TestAJobThatWaitedStillFailsFirst(t *testing.T) {
	b := New(t.Context(), 10*megabyte*overhead/100)
	taken, tried := make(chan struct{}), make(chan struct{})
	giveUp := sync.OnceFunc(func() { close(tried) })
	err := b.InParallel(2, 2, func(m *Meter) func(int) error {
		return func(job int) error {
			if job == 0 {
				<-taken
				defer giveUp()
			}
			if m.Charge(6 * megabyte); job == 1 {
				close(taken)
				<-tried
			}
			return fmt.Errorf("job %d", job)
		}
	})
	if err == nil || err.Error() != "job 0" {
		t.Errorf("got %v", err)
	}
}

func TestAJobStopsWithItsContext(t *testing.T) {
	for name, step := range map[string]func(*Meter){
		"Poll": func(m *Meter) {
			for range pollEvery {
				m.Poll()
			}
		},
		"Charge": func(m *Meter) { m.Charge(megabyte) },
		"Keep":   func(m *Meter) { m.Keep(megabyte) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		err := New(ctx, 0).Do(func(m *Meter) error {
			cancel()
			step(m)
			return errors.New("it went on")
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
