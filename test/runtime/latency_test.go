package runtime

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func reportDelays(b *testing.B, delays []time.Duration) {
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(delays[len(delays)-1].Seconds()*1000, "worst-ms")
}

// BenchmarkDeadline measures how long a spinning guest outlives its deadline, in a host that was idle before.
func BenchmarkDeadline(b *testing.B) {
	img, imports := compile(b, endless), endlessEnv(nothing).Imports()
	var delays []time.Duration
	for i := 0; b.Loop(); i++ {
		inst := must(img.Instantiate(b.Context(), imports))
		time.Sleep(time.Duration(i%5) * 7 * time.Millisecond)
		deadline := time.Now().Add(200 * time.Microsecond << (i % 9))
		ctx, cancel := context.WithDeadline(b.Context(), deadline)
		if err := invoke(ctx, inst, "spin"); !errors.Is(err, context.DeadlineExceeded) {
			b.Fatal(err)
		}
		delays = append(delays, time.Since(deadline))
		cancel()
		inst.Close()
	}
	reportDelays(b, delays)
}

// BenchmarkCollectBeside measures a collection of Go's heap while a goroutine or a guest spins.
func BenchmarkCollectBeside(b *testing.B) {
	collect := func(b *testing.B, spin func(context.Context)) {
		ctx, cancel := context.WithCancel(b.Context())
		var wg sync.WaitGroup
		wg.Go(func() { spin(ctx) })
		var delays []time.Duration
		for b.Loop() {
			time.Sleep(time.Millisecond)
			start := time.Now()
			runtime.GC()
			delays = append(delays, time.Since(start))
		}
		cancel()
		wg.Wait()
		reportDelays(b, delays)
	}
	b.Run("goroutine", func(b *testing.B) {
		collect(b, func(ctx context.Context) {
			var stop atomic.Bool
			context.AfterFunc(ctx, func() { stop.Store(true) })
			for !stop.Load() { //nolint:revive // It must hold no call at which Go could preempt it.
			}
		})
	})
	b.Run("array.copy", func(b *testing.B) {
		inst := instantiate(b, string(must(os.ReadFile("testdata/long-copy.wat"))), nil)
		collect(b, func(ctx context.Context) {
			if err := invoke(ctx, inst, "f"); !errors.Is(err, context.Canceled) {
				b.Error(err)
			}
		})
	})
	b.Run("guest", func(b *testing.B) {
		inst := instantiate(b, endless, endlessEnv(nothing))
		collect(b, func(ctx context.Context) {
			if err := invoke(ctx, inst, "spin"); !errors.Is(err, context.Canceled) {
				b.Error(err)
			}
		})
	})
}
