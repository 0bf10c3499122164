package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith"
)

// A group is a store, with the modules in it. It is freed when they are closed, and so are the groups that import from it.
type group struct {
	store   *pith.Store
	cleanup runtime.Cleanup

	// listened says that a member's own functions have listeners.
	listened atomic.Bool
	// linked says that it has had several members, or that functions are imported into it or from it.
	linked atomic.Bool

	mu      sync.Mutex
	holders int
	members []*Module
	// needs are the groups whose functions it calls.
	needs []*group
	// handles has the references that have been given out as words.
	handles []pith.Value
	heard   []heardCall
}

// stackBytes is for 500,000 frames. Windows commits all of a stack, used or not.
func stackBytes() uint64 {
	if runtime.GOOS == "windows" {
		return 16 << 20
	}
	return 64 << 20
}

// tableElements is the most that wazero lets a table start with.
const tableElements = 1 << 27

// newGroup returns one that has a holder.
func newGroup(settings *Settings) *group {
	limits := pith.Limits{StackBytes: stackBytes(), TableElements: tableElements}
	if settings.GuardPages && settings.LimitPages < MaxPages {
		limits.MemoryBytes = max(uint64(settings.LimitPages)*pith.PageSize, 1) // Any other memory has its buffer to limit it.
	}
	g := &group{store: pith.NewStore(limits), holders: 1}
	if !settings.GuardPages { // or closing could take a memory from under a slice
		g.cleanup = runtime.AddCleanup(g, func(s *pith.Store) { _ = s.Close() }, g.store)
	}
	return g
}

// hold keeps the group until release, and reports whether it was still there to keep.
func (g *group) hold() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holders == 0 {
		return false
	}
	g.holders++
	g.linked.Store(true)
	return true
}

func (g *group) release() {
	g.mu.Lock()
	g.holders--
	last, needs := g.holders == 0, g.needs
	g.mu.Unlock()
	if last {
		g.cleanup.Stop()
		_ = g.store.Close() // It never fails.
		for _, other := range needs {
			other.release()
		}
	}
}

// add takes over a hold on each of needs.
func (g *group) add(m *Module, needs []*group) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members, g.needs = append(g.members, m), append(g.needs, needs...)
	if len(needs) > 0 {
		g.linked.Store(true)
	}
	if m.allocator != nil { // Slices of the host's own memory may still be in use.
		g.cleanup.Stop()
	}
}
