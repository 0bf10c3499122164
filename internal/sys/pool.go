package sys

import (
	"slices"
	"sync"
)

// A Pool keeps a bounded number of mappings for reuse. A sync.Pool would not do: what it drops
// is never unmapped.
type Pool[T any] struct {
	// Capacity is the most that it keeps.
	Capacity int

	mu   sync.Mutex
	idle []T // oldest first
}

// Take removes the newest item that fits.
func (p *Pool[T]) Take(fits func(T) bool) (item T, ok bool) {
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

// Put adds an item, and returns the oldest if there is no more room for it.
func (p *Pool[T]) Put(item T) (evicted T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ok = len(p.idle) == p.Capacity
	if ok {
		evicted = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, item)
	return evicted, ok
}
