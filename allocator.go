package pith

import (
	"errors"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// A MemoryAllocator returns an empty buffer for a new memory of type t. See [WithMemoryAllocator] and
// [Store.NewMemoryFrom]. The store's [Limits] are checked first.
//
// It and the buffer's methods are called while the store is in use, and must not use the store or the memory.
type MemoryAllocator func(t MemoryType) (MemoryBuffer, error)

// A MemoryBuffer holds the bytes of one memory.
type MemoryBuffer interface {
	// Resize returns at least size bytes: those that the memory had, and then zeros. They may be in another
	// place than before. They must stay there until the next call that succeeds, or until Free. The address
	// must be a multiple of 8. That of a shared memory must never change, and its calls may come from any goroutine, one at a time.
	//
	// The first call has the memory's least size, which may be zero, and each later one a greater size. After an
	// error, the memory is as it was: instantiating or [Memory.Grow] returns the error, and memory.grow gives -1.
	//
	// No guest reaches past size. But a processor that mispredicts a check may read as far as the next power
	// of two and 16 KiB more, so if the guest is not trusted, those bytes should be inaccessible or hold no secret.
	Resize(size uint64) ([]byte, error)
	// Free is called once: when the store is freed, or when the first Resize has failed. That may be on any goroutine.
	Free()
}

// SliceAllocator is a [MemoryAllocator] whose memories are ordinary Go slices. A [Memory.View] of one stays valid
// for as long as it is reachable, even once the store is closed.
func SliceAllocator(t MemoryType) (MemoryBuffer, error) {
	return vm.NewSlice(wasm.Limits(t)), nil
}

func (a MemoryAllocator) vm() vm.Allocator {
	if a == nil {
		return nil
	}
	return func(limits wasm.Limits) (vm.Buffer, error) {
		buffer, err := a(MemoryType(limits))
		if buffer == nil && err == nil {
			err = errors.New("the allocator has returned no buffer")
		}
		return buffer, err
	}
}
