package vm

import (
	"slices"
	"sync"
)

// A pool keeps a bounded number of mappings for reuse. A sync.Pool would not do: what it drops
// is never unmapped.
type pool[T any] struct {
	mu   sync.Mutex
	idle []T // oldest first
}

const poolSize = 64

// take removes the newest item that fits.
func (p *pool[T]) take(fits func(T) bool) (item T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, item := range slices.Backward(p.idle) {
		if fits(item) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return item, true
		}
	}
	return item, false
}

// put adds an item, and returns the oldest if there is no more room for it.
func (p *pool[T]) put(item T) (evicted T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok = len(p.idle) == poolSize; ok {
		evicted = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, item)
	return evicted, ok
}
