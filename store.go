package pith

import (
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// Errors for operations that a store cannot start. Test for them with [errors.Is].
var (
	// ErrClosed means that the store or image has been closed.
	ErrClosed = exec.ErrClosed
	// ErrBusy means that another goroutine is using the store.
	ErrBusy = exec.ErrBusy
	// ErrSpent means that an earlier call was interrupted. The guest may have been halfway through
	// anything, so its store runs no more code.
	ErrSpent = exec.ErrSpent
	// ErrLimit means that something would be larger than its type or the store's [Limits] allow, or
	// would take what the process must keep for itself.
	ErrLimit = limit.Err
)

// Limits bounds what the guests of a store can use. A zero field stands for its default.
//
// Instantiating fails if a module starts out larger than a limit. Past one, memory.grow and
// table.grow give -1, and a call traps with [TrapStackOverflow] or [TrapOutOfMemory].
type Limits struct {
	// MemoryBytes is the greatest size of all memories together. By default each can reach 4 GiB,
	// or 64 GiB if it is a 64-bit memory.
	MemoryBytes uint64
	// TableElements is the greatest size of all tables together. The default is 10,000,000.
	TableElements uint64
	// StackBytes is the size of the native stack on which guests run. The default is 1 MiB.
	StackBytes uint64
	// HeapBytes is the greatest size of the heap of structs, arrays and exceptions. By default it can
	// reach almost 4 GiB.
	HeapBytes uint64
	// Mappings is how many of the kernel's mappings the store may take, of which a process has about
	// 65,000. A memory counts 7, the heap 8, and the stack 2, as does that of each fiber that has
	// outgrown 32 KiB. The default is 10,000.
	Mappings uint64
	// AddressSpaceBytes is how much address space it may reserve. A memory that guarded code can use
	// counts 5 GiB, or 80 GiB if it is a 64-bit memory, and such a heap a little over 8 GiB. Any other memory
	// counts its size, and any other heap 71 MiB and about six times its objects. The default is 5 TiB, or half
	// of the addresses that the system gives a process if that is less.
	AddressSpaceBytes uint64
}

// A Store holds instances that can import from each other, with their memories, tables and
// globals, and frees them together. An instance that is linked to no other needs no explicit store.
//
// One goroutine uses a store at a time: while it does, calls from others fail with [ErrBusy].
// Host functions run on that goroutine and may use the store again.
type Store vm.Store

// NewStore returns an empty store, which must be closed.
func NewStore(limits Limits) *Store {
	return (*Store)(vm.NewStore(vm.Limits(limits)))
}

// Close frees the store and all that it holds. It may be called at any time, from any goroutine
// and more than once. A call in progress ends with an error that matches [ErrClosed], and the store
// is freed when it has.
func (s *Store) Close() error {
	s.vm().Close()
	return nil
}

// Collect frees the structs, arrays, exceptions and Go values that the store can no longer reach. A
// store does that by itself; Collect is for an exact memory profile, or to give memory back now.
func (s *Store) Collect() error {
	return s.vm().Collect()
}

func (s *Store) vm() *vm.Store { return (*vm.Store)(s) }
