package vm

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// Memory is a linear memory. Its exported methods need no lock.
type Memory struct {
	state  abi.Memory
	store  *Store
	limits wasm.Limits
	space  reservation
	users  []memoryUser
	// held keeps the memory from being freed under a goroutine that has not locked the store.
	held sync.RWMutex
	// viewed says that the host has been given a slice of it.
	viewed atomic.Bool
}

func maxPages(l wasm.Limits) uint64 { return abi.Reach(l.Is64) / wasm.PageSize }

// NewMemory adds a memory to the store. It takes the lock itself.
func (s *Store) NewMemory(limits wasm.Limits) (*Memory, error) {
	if err := s.Lock(); err != nil {
		return nil, err
	}
	defer s.Unlock()
	if err := checkLimits(limits, maxPages(limits)); err != nil {
		return nil, fmt.Errorf("memory: %w", err)
	}
	if err := s.checkMemoryRoom(limits.Min); err != nil {
		return nil, err
	}
	return s.addMemory(limits, nil)
}

func (s *Store) checkMemoryRoom(pages uint64) error {
	return limit.Check(limit.Memories, s.memoryBytes, pageBytes(pages), s.limits.MemoryBytes)
}

// pageBytes saturates, since a guest can ask for any number of pages.
func pageBytes(pages uint64) uint64 {
	return min(pages, math.MaxUint64/wasm.PageSize) * wasm.PageSize
}

// addMemory creates a memory for which the store has room, from a template if t is not nil.
func (s *Store) addMemory(limits wasm.Limits, t *template) (*Memory, error) {
	if err := s.space.Check(memoryUsage(limits.Is64)); err != nil {
		return nil, err
	}
	size := limits.Min * wasm.PageSize
	space, err := newReservation(size, limits.Is64, t)
	if err != nil {
		return nil, err
	}
	m := &Memory{state: abi.Memory{Base: space.base, Bytes: size}, store: s, limits: limits, space: space}
	s.memories = append(s.memories, m)
	s.memoryBytes += size
	s.space.Take(memoryUsage(limits.Is64))
	return m, nil
}

// Store implements Extern.
func (m *Memory) Store() *Store { return m.store }

// ExternType implements Extern.
func (m *Memory) ExternType() ExternType {
	limits := m.limits
	limits.Min = m.Size() / wasm.PageSize
	return ExternType{Kind: wasm.ExternMemory, Limits: limits}
}

// Size returns the number of bytes. A nil or freed memory has none.
func (m *Memory) Size() uint64 { return uint64(len(m.bytes())) }

// bytes returns the contents, which are valid until the store is freed.
func (m *Memory) bytes() []byte {
	if m == nil {
		return nil
	}
	return sys.Bytes(m.state.Base, atomic.LoadUint64(&m.state.Bytes))
}

// View returns the contents for the host to keep. Once the store is freed, touching them faults.
func (m *Memory) View() []byte {
	// If free does not see the flag, this sees that there are no bytes.
	if m != nil && !m.viewed.Load() {
		m.viewed.Store(true)
	}
	return m.bytes()
}

// Hold calls use with the contents, which stay valid until it returns. It must not keep them.
func (m *Memory) Hold(use func([]byte)) {
	if m != nil {
		m.held.RLock()
		defer m.held.RUnlock()
	}
	use(m.bytes())
}

// Grow adds pages, and returns their number before.
func (m *Memory) Grow(pages uint64) (uint64, error) {
	s := m.store
	if err := s.Lock(); err != nil {
		return 0, err
	}
	defer s.Unlock()
	old, most := m.space.size/wasm.PageSize, maxPages(m.limits)
	if m.limits.HasMax {
		most = min(most, m.limits.Max)
	}
	if err := limit.Check(limit.OneMemory, m.space.size, pageBytes(pages), most*wasm.PageSize); err != nil {
		return 0, err
	}
	if err := s.checkMemoryRoom(pages); err != nil {
		return 0, err
	}
	if err := m.space.resize((old + pages) * wasm.PageSize); err != nil {
		return 0, err
	}
	if (old*wasm.PageSize)/sys.HugePageSize != m.space.size/sys.HugePageSize {
		m.space.followFilling()
	}
	s.memoryBytes += pages * wasm.PageSize
	atomic.StoreUint64(&m.state.Bytes, m.space.size)
	for _, u := range m.users {
		u.update(&m.state)
	}
	return old, nil
}

func (m *Memory) free() {
	m.held.Lock()
	defer m.held.Unlock()
	atomic.StoreUint64(&m.state.Bytes, 0)
	m.space.free(m.viewed.Load())
}

// A memoryUser is a context that has copies of a memory's state, in the slots that its image gives.
type memoryUser struct {
	context uint64
	slots   *image.Memory
}

// addUser fills in an instance's copies. Only explicit code has any that can change.
func (m *Memory) addUser(inst *Instance, slots *image.Memory) {
	u := memoryUser{inst.context, slots}
	u.update(&m.state)
	if inst.module.program.Has(image.FeatureExplicit) {
		m.users = append(m.users, u)
	}
}

func (u memoryUser) update(state *abi.Memory) {
	set := func(slot abi.ContextOffset, value uint64) {
		if slot != image.NoSlot {
			*sys.At[uint64](u.context + uint64(slot)) = value
		}
	}
	set(u.slots.BaseSlot, state.Base)
	for _, b := range u.slots.Bounds {
		set(b.Slot, max(state.Bytes+1, uint64(b.Reach))-uint64(b.Reach))
	}
}
