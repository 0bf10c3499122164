package testenv

import (
	"fmt"
	"runtime/metrics"
	"testing"
	"time"
)

// What Guard lets a test allocate.
const (
	baseAllowance = 256 << 20
	perByte       = 4096
)

// hang is far longer than any small input takes, even on a machine that is busy.
const hang = 10 * time.Second

// Guard ends the process if the rest of t, which handles an input of size bytes, hangs or allocates
// out of all proportion. The fuzzer then keeps that input. No other test may run meanwhile.
func Guard(t testing.TB, size int) {
	start, before := time.Now(), allocated()
	check := func() {
		if n := allocated() - before; n > baseAllowance+perByte*uint64(size) {
			panic(fmt.Sprintf("%s has allocated %d bytes for an input of %d", t.Name(), n, size))
		}
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(50 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				check()
				if time.Since(start) > hang {
					panic(fmt.Sprintf("%s has taken more than %v", t.Name(), hang))
				}
			}
		}
	}()
	t.Cleanup(func() {
		close(done)
		<-stopped
		check()
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
