package vm

import (
	"cmp"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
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

// Store holds linked instances, and the one thread on which their code runs.
type Store struct {
	// thread comes first, so that it has the store's address.
	thread exec.Thread

	limits Limits
	// memoryBytes counts the memories that it has made. For a spawned thread, the payer's does.
	memoryBytes   atomic.Uint64
	payer         *Store
	tableElements uint64
	space         sys.Quota // for the most that its memories, heap and stacks can come to

	// fuelled is set once the host has given it fuel, and ignoresFuel once it has code that would run for free
	// without the host's leave. Either prevents the other.
	fuelled, ignoresFuel bool

	// hasGuardedCode says that one of its modules has.
	hasGuardedCode bool
	// sharesMemory says that it has imported a memory that another store has made.
	sharesMemory bool

	modules   []*Module
	instances []*Instance
	memories  []*Memory
	tables    []*Table
	globals   []*Global           // those that the host created
	hostFuncs map[*Func]*Func     // the store's copies of those that came as values
	types     map[*heap.Type]bool // those that the host has brought in
	tags      []*Tag              // by abi.TagID, from 1

	// heap is nil until something needs it.
	heap      *heap.Heap
	heapSlots []*uint64 // the places in contexts that have its address
	stress    bool
	roots     roots
	addresses []uint64 // scratch for saveCalls

	// team is nil until a guest has spawned a thread. The fuel is that of a team that this store leads.
	team atomic.Pointer[team]
	fuel exec.FuelPool
	// onFree is told when the store is freed.
	onFree []func()

	filling     fillWatch
	allocations allocations
}

// NewStore returns an empty store.
func NewStore(limits Limits) *Store { return newStore(limits, 0) }

func newStore(limits Limits, id exec.ID) *Store {
	limits.MemoryBytes = cmp.Or(limits.MemoryBytes, ^uint64(0))
	limits.TableElements = cmp.Or(limits.TableElements, defaultTableElements)
	s := &Store{limits: limits}
	s.payer = s
	s.space.Limit = sys.Usage{
		Mappings:     cmp.Or(limits.Mappings, defaultMappings),
		AddressSpace: cmp.Or(limits.AddressSpaceBytes, min(defaultAddressSpace, sys.Extent()/2)), // One store must leave room for others.
	}
	s.thread.Init(exec.Options{Owner: (*owner)(s), ID: id, StackBytes: cmp.Or(limits.StackBytes, defaultStackBytes), Quota: &s.space})
	return s
}

// Thread returns the store's thread, whose lock is the store's. It needs no lock.
func (s *Store) Thread() *exec.Thread { return &s.thread }

// Lock is that of the thread.
func (s *Store) Lock() error { return s.thread.Lock() }

// Unlock undoes one Lock.
func (s *Store) Unlock() { s.thread.Unlock() }

// Close frees the store, now or when it is unlocked. It needs no lock.
func (s *Store) Close() { s.thread.Close() }

func (s *Store) free() {
	if t := s.team.Load(); t != nil && t.leader == s {
		t.end(nil)
	}
	for _, release := range s.onFree {
		defer release()
	}
	s.onFree = nil
	for _, m := range s.memories {
		m.release(s)
	}
	for _, t := range s.tables {
		t.resize(nil)
	}
	s.allocations.free()
	if s.heap != nil {
		s.heap.Free()
	}
	for _, m := range s.modules {
		m.Release()
	}
	for t := range s.types {
		heap.Release(t)
	}
	s.heap, s.heapSlots, s.roots, s.tags, s.types = nil, nil, roots{}, nil, nil
	s.modules, s.instances, s.memories, s.tables, s.globals, s.hostFuncs = nil, nil, nil, nil, nil, nil
}
