package host

import (
	"runtime"
	"sync/atomic"
)

// This file bounds what guests can take from the process: descriptors, and memory for buffers. A
// guest has at most two goroutines for each descriptor, so those are bounded too.

const (
	// bufferBudget is what a guest's listings and streams share. Past it each still gets leastBuffer.
	bufferBudget = 16 << 20
	leastBuffer  = 4 << 10
)

// room returns how many bytes one listing or stream may add to the guest's buffers.
func (g *Guest) room() int { return max(leastBuffer, int(bufferBudget-g.buffered.Load())/2) }

// grow returns an empty buffer to replace b, for size bytes if there is room.
func (g *Guest) grow(b []byte, size int) []byte {
	if size <= cap(b) {
		return b[:0]
	}
	size = min(max(size, 2*cap(b)), chunkSize, g.room())
	if size <= cap(b) {
		return b[:0]
	}
	g.buffered.Add(int64(size - cap(b)))
	return make([]byte, 0, size)
}

// DescriptorLimit says how many descriptors a guest may open.
type DescriptorLimit struct {
	Max int
	// Greedy lets it go past its share of the process's descriptors.
	Greedy bool
}

// heldByAll counts the descriptors that guests have opened, and that are not closed yet.
var heldByAll atomic.Int64

// An account counts one guest's part of heldByAll.
type account struct{ held *atomic.Int64 }

// A permit stands for one descriptor, and must be released when that is closed. The zero permit is
// for one that the host gave.
type permit struct{ account *account }

// permit lets the guest open a descriptor, or gives ErrMfile. Guests together get half of what the
// process may open, and none takes more than it leaves for the others.
func (g *Guest) permit() (permit, error) {
	if g.account == nil {
		g.account = &account{new(atomic.Int64)}
		// If the host forgets to close a guest's resources, the collector does.
		runtime.AddCleanup(g.account, func(held *atomic.Int64) { heldByAll.Add(-held.Load()) }, g.account.held)
	}
	p := permit{g.account}
	held := g.account.held.Add(1)
	left := processDescriptors()/2 - heldByAll.Add(1)
	if held > int64(g.limit.Max) || held > left+1 && !g.limit.Greedy {
		p.release()
		return permit{}, ErrMfile
	}
	return p, nil
}

func (p *permit) release() {
	if p.account != nil {
		p.account.held.Add(-1)
		heldByAll.Add(-1)
		runtime.KeepAlive(p.account)
	}
	p.account = nil
}
