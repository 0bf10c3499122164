package sys

import (
	"slices"
	"sync"
)

// reclaimers each give up some regions that are not in use, and report whether they had any.
var reclaimers []func() bool

// OnShortage adds a function to those that Reserve calls, in order, before it fails. It is for a package's
// initialisation.
func OnShortage(reclaim func() (found bool)) { reclaimers = append(reclaimers, reclaim) }

// A Pool keeps regions for reuse, until there is a shortage. A sync.Pool would not do: what it drops
// is never unmapped.
type Pool[T any] struct {
	capacity int
	size     func(T) uint64
	release  func(T)

	mu    sync.Mutex
	idle  []T // oldest first
	bytes uint64
}

// poolShare is the fraction of the address space that a pool may fill.
const poolShare = 16

// NewPool returns a pool of up to capacity items, given how to find an item's address space and how to
// release it. It is for a package's initialisation.
func NewPool[T any](capacity int, size func(T) uint64, release func(T)) *Pool[T] {
	p := &Pool[T]{capacity: capacity, size: size, release: release}
	OnShortage(func() bool { return p.Drop(func(T) bool { return true }) })
	return p
}

// Take removes the newest item that fits.
func (p *Pool[T]) Take(fits func(T) bool) (item T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, item := range slices.Backward(p.idle) {
		if fits(item) {
			p.idle, p.bytes = slices.Delete(p.idle, i, i+1), p.bytes-p.size(item)
			return item, true
		}
	}
	return item, false
}

// Put adds an item, and releases the oldest while there are too many.
func (p *Pool[T]) Put(item T) {
	most := AddressSpace() / poolShare
	p.mu.Lock()
	p.idle, p.bytes = append(p.idle, item), p.bytes+p.size(item)
	for len(p.idle) > p.capacity || p.bytes > most {
		oldest := p.idle[0]
		p.idle, p.bytes = slices.Delete(p.idle, 0, 1), p.bytes-p.size(oldest)
		p.mu.Unlock() // Others need not wait for the system.
		p.release(oldest)
		p.mu.Lock()
	}
	p.mu.Unlock()
}

// Drop releases the items that match, and reports whether there were any.
func (p *Pool[T]) Drop(matches func(T) bool) (found bool) {
	for item, ok := p.Take(matches); ok; item, ok = p.Take(matches) {
		p.release(item)
		found = true
	}
	return found
}
