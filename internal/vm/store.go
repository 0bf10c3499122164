// Package vm runs compiled code: it holds stores and what is in them, enters and leaves guests,
// and turns signals into traps and pauses. docs/runtime.md explains the mechanisms.
//
// It trusts an image's code and Program to follow package abi. Unless a method says otherwise, its
// caller must have locked the store, with Lock or Begin.
//
// Compiled code holds plain addresses of Go objects, such as contexts, tables and functions. That
// is sound because Go's heap does not move, and because a store keeps each of them reachable until
// it is freed.
package vm

import (
	"cmp"
	"errors"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// The reasons for which an operation on a store cannot start.
var (
	ErrClosed = errors.New("the store or image is closed")
	ErrBusy   = errors.New("the store is in use by another goroutine")
	ErrSpent  = errors.New("the store runs no more code, because an earlier call was interrupted")
)

// Limits bounds what the guests of a store can use. Zero stands for the default.
type Limits struct {
	MemoryBytes   uint64
	TableElements uint64
	StackBytes    uint64
	HeapBytes     uint64

	Mappings          uint64
	AddressSpaceBytes uint64
}

const (
	defaultTableElements = 10_000_000
	defaultStackBytes    = 1 << 20
	// These are enough for the most memories that a module can have, if they have 32 bits, or for
	// as many full fibers as the other defaults allow.
	defaultMappings     = 10_000
	defaultAddressSpace = 5 << 40
)

// Store holds linked instances, and the one stack on which their code runs.
type Store struct {
	// owner is the identity of the goroutine that has locked the store, or zero, and the closed bit.
	owner atomic.Uintptr
	// locks counts how often the owner has locked the store beyond the first time.
	locks int

	m     *machine
	stack stack
	// call is the innermost call in progress, and outer those that wait for it, outermost first.
	call  call
	outer []call
	// stoppable says that the work in progress is a guest's, and may be left undone.
	stoppable bool
	// spent is why a call was interrupted, if one was.
	spent    error
	refusals refusals

	// attention makes the next return from a host function look for a reason to stop.
	attention atomic.Bool
	alarm     alarm
	thread    threadNote
	sampler   atomic.Pointer[func(*Segment)]
	// loan and request are the two ways in which another goroutine gets the stack.
	loan      loan
	request   atomic.Pointer[snapshotRequest]
	profiling profiling

	allocations allocations

	limits        Limits
	memoryBytes   uint64
	tableElements uint64
	space         sys.Usage // the most that its memories, heap and stacks can come to
	filling       fillWatch

	modules   []*Module
	instances []*Instance
	counters  []*counters // of the instances that count their calls
	memories  []*Memory
	tables    []*Table
	globals   []*Global           // those that the host created
	hostFuncs map[*Func]*Func     // the store's copies of those that came as values
	types     map[*heap.Type]bool // those that the host has brought in
	tags      []*Tag              // by abi.TagID, from 1

	// heap is nil until something needs it.
	heap       *heap.Heap
	fibers     *fibers // nil until a module switches stacks
	stress     bool
	roots      roots
	safepoints *safepointCache
	exceptions uint64   // how many have been made
	addresses  []uint64 // scratch for saveCalls
}

// closed is a bit that no goroutine's identity has.
const closed = 1

// NewStore returns an empty store.
func NewStore(limits Limits) *Store {
	limits.MemoryBytes = cmp.Or(limits.MemoryBytes, ^uint64(0))
	limits.TableElements = cmp.Or(limits.TableElements, defaultTableElements)
	limits.StackBytes = cmp.Or(limits.StackBytes, defaultStackBytes)
	limits.Mappings = cmp.Or(limits.Mappings, defaultMappings)
	limits.AddressSpaceBytes = cmp.Or(limits.AddressSpaceBytes, defaultAddressSpace)
	return &Store{limits: limits, m: machines.Get().(*machine)}
}

// checkSpace refuses more mappings or address space than the store's limits leave.
func (s *Store) checkSpace(more sys.Usage) error {
	return cmp.Or(
		limit.Check(limit.AddressSpace, s.space.AddressSpace, more.AddressSpace, s.limits.AddressSpaceBytes),
		limit.Check(limit.Mappings, s.space.Mappings, more.Mappings, s.limits.Mappings))
}

// Lock gives the calling goroutine the use of the store, which it may have already.
func (s *Store) Lock() error {
	if !sys.Supported {
		return sys.ErrCannotRun
	}
	if s.lockFirst() {
		return nil
	}
	switch owner := s.owner.Load(); {
	case owner == goroutine():
		s.locks++
		return nil
	case owner&closed != 0:
		return ErrClosed
	}
	return ErrBusy
}

// lockFirst and unlockLast are the usual cases of Lock and Unlock, small enough to be inlined.
func (s *Store) lockFirst() bool {
	return sys.Supported && s.owner.CompareAndSwap(0, goroutine())
}

func (s *Store) unlockLast() bool {
	return s.locks == 0 && s.owner.CompareAndSwap(s.owner.Load()&^closed, 0)
}

// Unlock undoes one Lock. The last one frees the store if it was closed meanwhile.
func (s *Store) Unlock() {
	if s.locks > 0 {
		s.locks--
		return
	}
	if !s.unlockLast() {
		s.owner.Store(closed)
		s.free()
	}
}

// Close frees the store, now or when its owner unlocks it. It needs no lock.
func (s *Store) Close() {
	switch owner := s.owner.Or(closed); {
	case owner == 0:
		s.free()
	case owner&closed == 0:
		s.Poke()
	}
}

func (s *Store) free() {
	for _, m := range s.memories {
		m.free()
	}
	for _, t := range s.tables {
		t.resize(nil)
	}
	s.allocations.free()
	s.freeStack(s.stack)
	s.freeFibers()
	machines.Put(s.m)
	s.counters = nil
	if s.heap != nil {
		s.heap.Free()
	}
	for _, m := range s.modules {
		m.Release()
	}
	for t := range s.types {
		heap.Release(t)
	}
	s.m, s.stack, s.heap, s.roots, s.tags, s.types = nil, stack{}, nil, roots{}, nil, nil
	s.modules, s.instances, s.memories, s.tables, s.globals, s.hostFuncs = nil, nil, nil, nil, nil, nil
}
