package vm

import (
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// sharing is what a memory needs to be used by many stores at once. Such a memory never moves.
type sharing struct {
	// mu takes the place of a store's lock, for all in the Memory that can change.
	mu sync.Mutex
	// stores counts those that have made or imported it, and are open. The last frees it.
	stores int
	queues waitQueues
}

// lock does nothing for a memory that is not shared, whose store is locked.
func (s *sharing) lock() {
	if s != nil {
		s.mu.Lock()
	}
}

func (s *sharing) tryLock() bool { return s == nil || s.mu.TryLock() }

func (s *sharing) unlock() {
	if s != nil {
		s.mu.Unlock()
	}
}

// share keeps a memory that an instance of the store imports, if it is a shared one, until the store is freed.
func (s *Store) share(m *Memory) error {
	if m.sharing == nil || slices.Contains(s.memories, m) {
		return nil
	}
	m.sharing.lock()
	defer m.sharing.unlock()
	if m.sharing.stores == 0 {
		return exec.ErrClosed
	}
	m.sharing.stores++
	s.memories, s.sharesMemory = append(s.memories, m), true
	return nil
}

// release ends a store's use of one of its memories.
func (m *Memory) release(s *Store) {
	if m.sharing == nil {
		m.free()
		return
	}
	m.sharing.lock()
	defer m.sharing.unlock()
	m.users = slices.DeleteFunc(m.users, func(u memoryUser) bool { return u.inst.store == s })
	if m.sharing.stores--; m.sharing.stores == 0 {
		m.sharing.queues.close()
		m.free()
	}
}

func (m *Memory) growShared(pages uint64) (uint64, error) {
	m.sharing.lock()
	defer m.sharing.unlock()
	if m.sharing.stores == 0 {
		return 0, exec.ErrClosed
	}
	return m.grow(pages, new(sys.Quota)) // Its address space has been counted from the start.
}
