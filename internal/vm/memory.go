package vm

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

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

// usage returns the most that a memory takes while it has that size.
func (p placement) usage(is64 bool, size uint64) sys.Usage {
	switch {
	case p.guarded:
		return sys.Usage{Mappings: memoryMappings, AddressSpace: laneSize(is64)}
	case p.allocator != nil:
		return sys.Usage{AddressSpace: size}
	}
	return sys.Usage{Mappings: memoryMappings, AddressSpace: size}
}

func maxPages(l wasm.Limits) uint64 { return abi.Reach(l.Is64) / wasm.PageSize }

// maxBytes returns the size at which a memory stops growing.
func maxBytes(l wasm.Limits) uint64 {
	if l.HasMax {
		return min(l.Max, maxPages(l)) * wasm.PageSize
	}
	return abi.Reach(l.Is64)
}

// NewMemory adds a memory to the store, from an allocator if that is not nil. It takes the lock itself.
func (s *Store) NewMemory(limits wasm.Limits, allocator Allocator) (*Memory, error) {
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
	// It is not known what will import it. A wrong guess costs address space, or a call of guard.
	guarded := s.hasGuardedCode || len(s.modules) == 0 && sys.SuitsGuards(abi.Reach(limits.Is64)+abi.MemoryGuard)
	return s.addMemory(limits, placement{guarded: guarded && allocator == nil, allocator: allocator})
}

func (s *Store) checkMemoryRoom(pages uint64) error {
	return limit.Check(limit.Memories, s.memoryBytes, pageBytes(pages), s.limits.MemoryBytes)
}

// pageBytes saturates, since a guest can ask for any number of pages.
func pageBytes(pages uint64) uint64 {
	return min(pages, math.MaxUint64/wasm.PageSize) * wasm.PageSize
}

// addMemory creates a memory for which the store has room.
func (s *Store) addMemory(limits wasm.Limits, p placement) (*Memory, error) {
	size := limits.Min * wasm.PageSize
	m := &Memory{store: s, limits: limits, usage: p.usage(limits.Is64, size)}
	if err := s.space.Check(m.usage); err != nil {
		return nil, err
	}
	if err := m.place(size, p); err != nil {
		return nil, err
	}
	s.memories = append(s.memories, m)
	s.memoryBytes += size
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
	space, err := newReservation(size, m.limits.Is64, p)
	switch {
	case errors.Is(err, sys.ErrOccupied):
		return m.moveTo(NewSlice(), size)
	case err == nil:
		m.space = space
		m.publish(space.bytes())
	}
	return err
}

// moveTo puts the memory in an empty buffer, and gives it a size. If that fails, it frees the buffer.
func (m *Memory) moveTo(buffer Buffer, size uint64) error {
	if s, ok := buffer.(*slice); ok {
		s.thread = &m.store.thread
	}
	contents, err := resizeBuffer(buffer, size)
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
	m.state = abi.Memory{Base: sys.AddressOf(unsafe.SliceData(contents)), Bytes: uint64(len(contents))}
	for _, u := range m.users {
		u.update(&m.state)
	}
}

var errUnguarded = fmt.Errorf("%w: guarded code cannot use a memory that is a Go slice or comes from an allocator: "+
	"build the image with explicit checks", errors.ErrUnsupported)

// guard makes a memory fit for guarded code, without moving it.
func (m *Memory) guard() error {
	if m.buffer != nil {
		return errUnguarded
	}
	if m.space.guarded {
		return nil
	}
	more := placement{guarded: true}.usage(m.limits.Is64, 0).Minus(m.usage)
	if err := m.store.space.Check(more); err != nil {
		return err
	}
	if err := m.space.guard(); err != nil {
		return fmt.Errorf("cannot reserve address space for guarded code to use a memory: %w", err)
	}
	m.take(more)
	return nil
}

func (m *Memory) take(more sys.Usage) {
	m.store.space.Take(more)
	m.usage = m.usage.Plus(more)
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
	old, more := m.state.Bytes, pageBytes(pages)
	if err := limit.Check(limit.OneMemory, old, more, maxBytes(m.limits)); err != nil {
		return 0, err
	}
	if err := s.checkMemoryRoom(pages); err != nil {
		return 0, err
	}
	usage := sys.Usage{AddressSpace: old + more}.Minus(m.usage)
	if err := s.space.Check(usage); err != nil {
		return 0, err
	}
	if pages != 0 {
		if err := m.resize(old + more); err != nil {
			return 0, err
		}
	}
	s.memoryBytes += more
	m.take(usage)
	return old / wasm.PageSize, nil
}

func (m *Memory) resize(size uint64) error {
	if m.buffer == nil {
		err := m.space.grow(size)
		if err == nil {
			m.publish(m.space.bytes())
		}
		if !errors.Is(err, sys.ErrOccupied) {
			return err
		}
	}
	m.held.Lock()
	defer m.held.Unlock()
	if m.buffer == nil {
		return m.moveTo(NewSlice(), size)
	}
	contents, err := resizeBuffer(m.buffer, size)
	if err == nil {
		m.publish(contents)
	}
	return err
}

func (m *Memory) free() {
	m.held.Lock()
	defer m.held.Unlock()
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

// A memoryUser is an instance whose context has copies of a memory's state, in the slots that its image gives.
type memoryUser struct {
	inst  *Instance
	slots *image.Memory
}

// addUser fills in an instance's copies. Only explicit code has any that can change.
func (m *Memory) addUser(inst *Instance, slots *image.Memory) {
	u := memoryUser{inst, slots}
	u.update(&m.state)
	if inst.module.explicit {
		m.users = append(m.users, u)
	}
}

func (u memoryUser) update(state *abi.Memory) {
	set := func(slot abi.ContextOffset, value uint64) {
		if slot != image.NoSlot {
			*sys.At[uint64](u.inst.context + uint64(slot)) = value
		}
	}
	set(u.slots.BaseSlot, state.Base)
	if slot := u.slots.MaskSlot; slot != image.NoSlot {
		*sys.At[uint32](u.inst.context + uint64(slot)) = uint32(abi.AddressMask(state.Bytes))
	}
	for _, b := range u.slots.Bounds {
		set(b.Slot, max(state.Bytes+1, uint64(b.Reach))-uint64(b.Reach))
	}
}
