package build

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/shapes"
)

func TestACancelledBuildIsNotWaitedFor(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	returned, finished := make(chan struct{}), make(chan struct{})
	config := Config{Progress: func(int, int) { t.Error("Progress was called after the return") }}
	_, err := untilDone(ctx, config, func(config Config) (*Output, error) {
		defer close(finished)
		cancel()
		<-returned
		config.Progress(1, 1)
		return nil, errors.New("too late")
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(returned)
	<-finished
}

func TestAPanicInABuildIsAnError(t *testing.T) {
	_, err := untilDone(t.Context(), Config{}, func(Config) (*Output, error) { panic("a bug") })
	if err == nil || !strings.Contains(err.Error(), "internal error in Pith: a bug") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkCancelling cancels builds at ten points. It gives the longest wait for Compile to return, and
// for its work to stop.
func BenchmarkCancelling(b *testing.B) {
	const points = 10
	for _, s := range shapes.All() {
		b.Run(s.Name, func(b *testing.B) {
			binary, config := shapes.Module(s.At(s.Size/2)), Config{MemoryLimit: math.MaxUint64, Borrowed: true}
			start := time.Now()
			if _, err := Compile(b.Context(), binary, config); err != nil {
				b.Fatal(err)
			}
			whole, idle := time.Since(start), runtime.NumGoroutine()
			var returned, stopped time.Duration
			for b.Loop() {
				for i := range time.Duration(points) {
					deadline := time.Now().Add(whole * i / points)
					ctx, cancel := context.WithDeadline(b.Context(), deadline)
					_, _ = Compile(ctx, binary, config) // It may yet succeed.
					returned = max(returned, time.Since(deadline))
					for cancel(); runtime.NumGoroutine() > idle; {
						time.Sleep(time.Millisecond)
					}
					stopped = max(stopped, time.Since(deadline))
				}
			}
			b.ReportMetric(float64(returned.Milliseconds()), "ms-to-return")
			b.ReportMetric(float64(stopped.Milliseconds()), "ms-to-stop")
		})
	}
}
