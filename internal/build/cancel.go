package build

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/budget"
)

// The compiler looks at the context between small steps, but cannot interrupt a sort, the copying of a large
// slice or a wait for Go's collector. So the caller does not wait for it to notice.

// untilDone returns what build does, unless ctx ends first. Progress is not called once it has returned.
func untilDone(ctx context.Context, config Config, build func(Config) (*Output, error)) (*Output, error) {
	if ctx.Done() == nil {
		return build(config)
	}
	var reporting sync.Mutex
	if progress := config.Progress; progress != nil {
		config.Progress = func(done, total int) {
			reporting.Lock()
			defer reporting.Unlock()
			if ctx.Err() == nil {
				progress(done, total)
			}
		}
	}
	type result struct {
		out *Output
		err error
	}
	finished := make(chan result)
	go func() {
		var r result
		defer func() {
			// No caller could recover from a panic on this goroutine.
			if p := recover(); p != nil {
				r.err = fmt.Errorf("internal error in Pith: %v\n%s", p, debug.Stack())
			}
			select {
			case finished <- r:
			case <-ctx.Done():
				if r.out != nil {
					_ = r.out.Image.Close() // Nobody is left to tell.
				}
			}
		}()
		r.out, r.err = build(config)
	}()
	select {
	case r := <-finished:
		return r.out, r.err
	case <-ctx.Done():
		reporting.Lock()
		defer reporting.Unlock()
		return nil, ctx.Err()
	}
}

// copyOf is bytes.Clone, a piece at a time.
func copyOf(binary []byte, meter *budget.Meter) []byte {
	const piece = 1 << 20
	clone := make([]byte, 0, len(binary))
	for part := range slices.Chunk(binary, piece) {
		meter.Poll()
		clone = append(clone, part...)
	}
	return clone
}
