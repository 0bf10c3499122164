package vm

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// Memory is a linear memory. Its exported methods need no lock.
type Memory struct {
	state abi.Memory
	// store has made it, and it counts against that one's limits. A shared memory may outlive it.
	store  *Store
	limits wasm.Limits
	// sharing is nil unless the memory is shared.
	sharing *sharing
	// The bytes are in buffer if that is not nil, and otherwise in space. A memory that has moved from the one to the
	// other keeps its space until it is freed, for the sake of views.
	space  reservation
	buffer Buffer
	// contents is state for other goroutines, and for Go's collector. It is nil once the memory is freed.
	contents atomic.Pointer[[]byte]
	// usage is what it counts for in the store's quota.
	usage sys.Usage
	users []memoryUser
	// held keeps the bytes from being freed or moved under a goroutine that has not locked the store.
	held sync.RWMutex
	// viewed says that the host has been given a slice of it.
	viewed atomic.Bool
}

// A placement says where a new memory's bytes are to be.
type placement struct {
	// guarded is for guarded code. It excludes an allocator.
	guarded   bool
	allocator Allocator
	template  *template
}

// usage returns the most that a memory takes while it has its least size. That of a shared one allows for all growth.
func (p placement) usage(l wasm.Limits) sys.Usage {
	size := l.Bytes(l.Min)
	if l.Shared {
		size = maxBytes(l)
	}
	switch {
	case p.guarded:
		return sys.Usage{Mappings: memoryMappings, AddressSpace: laneSize(l.Is64)}
	case p.allocator != nil:
		return sys.Usage{AddressSpace: size}
	}
	return sys.Usage{Mappings: memoryMappings, AddressSpace: size}
}

func maxPages(l wasm.Limits) uint64 { return min(abi.Reach(l.Is64)/l.PageSize(), l.MaxPages()) }

// maxBytes returns the size at which a memory stops growing.
func maxBytes(l wasm.Limits) uint64 {
	if l.HasMax {
		return l.Bytes(min(l.Max, maxPages(l)))
	}
	return l.Bytes(maxPages(l))
}

// NewMemory adds a memory to the store, from an allocator if that is not nil. It takes the lock itself.
func (s *Store) NewMemory(limits wasm.Limits, allocator Allocator) (*Memory, error) {
	if err := s.Lock(); err != nil {
		return nil, err
	}
	defer s.Unlock()
	// It is not known what will import it. A wrong guess costs address space, or a call of guard.
	guarded := s.hasGuardedCode || len(s.modules) == 0 && sys.SuitsGuards(abi.Reach(limits.Is64)+abi.MemoryGuard)
	return s.addCheckedMemory(limits, placement{guarded: guarded && allocator == nil && !limits.BytePages, allocator: allocator})
}

// addCheckedMemory is addMemory for a type that the runtime may not be able to have.
func (s *Store) addCheckedMemory(limits wasm.Limits, p placement) (*Memory, error) {
	if err := checkLimits(limits, maxPages(limits)); err != nil {
		return nil, fmt.Errorf("memory: %w", err)
	}
	if limits.Shared && !limits.HasMax {
		return nil, errors.New("a shared memory must have a maximum")
	}
	return s.addMemory(limits, p)
}

// takeMemory counts more bytes against the store's limit. It needs no lock, since any goroutine may grow a shared memory.
func (s *Store) takeMemory(more uint64) error {
	for {
		used := s.payer.memoryBytes.Load()
		if err := limit.Check(limit.Memories, used, more, s.limits.MemoryBytes); err != nil {
			return err
		}
		if s.payer.memoryBytes.CompareAndSwap(used, used+more) {
			return nil
		}
	}
}

func (s *Store) returnMemory(bytes uint64) { s.payer.memoryBytes.Add(-bytes) }

func (s *Store) addMemory(limits wasm.Limits, p placement) (*Memory, error) {
	size := limits.Bytes(limits.Min)
	m := &Memory{store: s, limits: limits, usage: p.usage(limits)}
	if limits.Shared {
		m.sharing = &sharing{stores: 1}
	}
	if err := s.takeMemory(size); err != nil {
		return nil, err
	}
	err := s.space.Check(m.usage)
	if err == nil {
		err = m.place(size, p)
	}
	if err != nil {
		s.returnMemory(size)
		return nil, err
	}
	s.memories = append(s.memories, m)
	s.space.Take(m.usage)
	return m, nil
}

// place gives a new memory its bytes.
func (m *Memory) place(size uint64, p placement) (err error) {
	if p.allocator != nil {
		buffer, err := p.allocator(m.limits)
		if err != nil {
			return fmt.Errorf("cannot allocate a memory: %w", err)
		}
		return m.moveTo(buffer, size)
	}
	space, err := newReservation(wholePages(size), m.limits.Is64, p)
	switch {
	case errors.Is(err, sys.ErrOccupied):
		return m.moveTo(NewSlice(m.limits), size)
	case err == nil:
		m.space = space
		m.publish(space.bytes()[:size])
	}
	return err
}

// wholePages rounds up to the system's pages the size of a memory whose own are single bytes.
func wholePages(size uint64) uint64 { return sys.AlignUp(size, sys.PageSize) }

// moveTo puts the memory in an empty buffer, and gives it a size. If that fails, it frees the buffer.
func (m *Memory) moveTo(buffer Buffer, size uint64) error {
	if s, ok := buffer.(*slice); ok && m.sharing == nil {
		s.thread = &m.store.thread
	}
	contents, err := m.resizeBuffer(buffer, size)
	if err == nil {
		err = copyWritten(&m.store.thread, contents, m.bytes())
	}
	if err != nil {
		buffer.Free()
		return err
	}
	m.buffer = buffer
	m.publish(contents)
	return nil
}

// publish tells all who use the memory where it is now, and how large.
func (m *Memory) publish(contents []byte) {
	m.contents.Store(&contents)
	now := abi.Memory{Base: sys.AddressOf(unsafe.SliceData(contents)), Bytes: uint64(len(contents))}
	for _, u := range m.users {
		u.update(now, m.sharing != nil)
	}
	if m.state.Base != now.Base {
		m.state.Base = now.Base
	}
	setWord(&m.state.Bytes, now.Bytes, m.sharing != nil)
}

var errUnguarded = fmt.Errorf("%w: guarded code cannot use a memory that is a Go slice or comes from an allocator: "+
	"build the image with explicit checks", errors.ErrUnsupported)

// guard makes a memory fit for the guarded code of a store, without moving it. That store pays for the guards.
func (m *Memory) guard(s *Store) error {
	m.sharing.lock()
	defer m.sharing.unlock()
	if m.buffer != nil {
		return errUnguarded
	}
	if m.space.guarded {
		return nil
	}
	more := placement{guarded: true}.usage(m.limits).Minus(m.usage)
	if err := s.space.Check(more); err != nil {
		return err
	}
	if err := m.space.guard(); err != nil {
		return fmt.Errorf("cannot reserve address space for guarded code to use a memory: %w", err)
	}
	s.space.Take(more)
	m.usage = m.usage.Plus(more)
	return nil
}

// faultAt returns the place in the memory of an address of the host, if a guard would catch an access to that.
func (m *Memory) faultAt(address uint64) (offset uint64, ok bool) {
	m.sharing.lock()
	defer m.sharing.unlock()
	offset = address - m.state.Base
	return offset, m.space.guarded && offset < m.space.span
}

// Store implements Extern.
func (m *Memory) Store() *Store {
	if m.sharing != nil {
		return nil
	}
	return m.store
}

// ExternType implements Extern.
func (m *Memory) ExternType() ExternType {
	limits := m.limits
	limits.Min = m.Size() / limits.PageSize()
	return ExternType{Kind: wasm.ExternMemory, Limits: limits}
}

// Size returns the number of bytes. A nil or freed memory has none.
func (m *Memory) Size() uint64 { return uint64(len(m.bytes())) }

// bytes returns the contents, which are valid until the memory grows or is freed.
func (m *Memory) bytes() []byte {
	if m == nil {
		return nil
	}
	if contents := m.contents.Load(); contents != nil {
		return *contents
	}
	return nil
}

// View returns the contents for the host to keep. Once the store is freed, touching those of a reservation faults.
func (m *Memory) View() []byte {
	// If free does not see the flag, this sees that there are no bytes.
	if m != nil && !m.viewed.Load() {
		m.viewed.Store(true)
	}
	return m.bytes()
}

// Lend returns the contents for one host call, after which nothing may keep them. Unlike View, it lets the
// memory's pages be used again.
func (m *Memory) Lend() []byte { return m.bytes() }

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
	if m.sharing != nil {
		return m.growShared(pages)
	}
	s := m.store
	if err := s.Lock(); err != nil {
		return 0, err
	}
	defer s.Unlock()
	return m.grow(pages, &s.space)
}

// grow takes any more address space that the memory needs from a quota.
func (m *Memory) grow(pages uint64, space *sys.Quota) (uint64, error) {
	old, more := m.Size(), m.limits.Bytes(pages)
	if err := limit.Check(limit.OneMemory, old, more, maxBytes(m.limits)); err != nil {
		return 0, err
	}
	if pages == 0 {
		return old / m.limits.PageSize(), nil
	}
	if err := m.store.takeMemory(more); err != nil {
		return 0, err
	}
	usage := sys.Usage{AddressSpace: old + more}.Minus(m.usage)
	err := space.Check(usage)
	if err == nil {
		err = m.resize(old + more)
	}
	if err != nil {
		m.store.returnMemory(more)
		return 0, err
	}
	space.Take(usage)
	m.usage = m.usage.Plus(usage)
	return old / m.limits.PageSize(), nil
}

var errMoved = errors.New("cannot grow a shared memory, because its buffer has moved it")

func (m *Memory) resize(size uint64) error {
	if m.buffer == nil {
		err := m.space.grow(wholePages(size))
		if err == nil {
			m.publish(m.space.bytes()[:size])
		}
		if !errors.Is(err, sys.ErrOccupied) || m.sharing != nil {
			return err
		}
	}
	m.held.Lock()
	defer m.held.Unlock()
	if m.buffer == nil {
		return m.moveTo(NewSlice(m.limits), size)
	}
	contents, err := m.resizeBuffer(m.buffer, size)
	switch {
	case err != nil:
		return err
	case m.sharing != nil && sys.AddressOf(&contents[0]) != m.state.Base:
		return errMoved
	}
	m.publish(contents)
	return nil
}

func (m *Memory) free() {
	m.held.Lock()
	defer m.held.Unlock()
	if m.store.payer != m.store {
		m.store.returnMemory(m.Size())
	}
	m.contents.Store(nil)
	m.users = nil
	if m.space.span != 0 {
		m.space.free(m.viewed.Load())
	}
	if buffer := m.buffer; buffer != nil {
		m.buffer = nil
		buffer.Free()
	}
}
