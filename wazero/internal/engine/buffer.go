package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/internal/definition"
)

// A buffer holds a memory's bytes: in the host's allocator, or else in a Go slice, which outlives the module.
type buffer struct {
	allocator experimental.MemoryAllocator
	// capacity is the room that it is to have from the start, and most its greatest size.
	capacity, most uint64
	// One of these is set by open.
	own      experimental.LinearMemory
	slice    pith.MemoryBuffer
	contents atomic.Pointer[[]byte]
}

func newBuffer(def *definition.Memory, allocator experimental.MemoryAllocator, capacityFromMax bool) *buffer {
	b := &buffer{allocator: allocator, capacity: uint64(def.Least) * pith.PageSize, most: uint64(def.Most) * pith.PageSize}
	if capacityFromMax {
		b.capacity = b.most
	}
	b.contents.Store(new([]byte))
	return b
}

// open is a [pith.MemoryAllocator].
func (b *buffer) open(t pith.MemoryType) (_ pith.MemoryBuffer, err error) {
	if b.allocator != nil {
		b.own, b.allocator = b.allocator.Allocate(b.capacity, b.most), nil
		return b, nil
	}
	t.Max = b.most / pith.PageSize
	b.slice, err = pith.SliceAllocator(t)
	return b, err
}

var errNoRoom = errors.New("the memory's allocator has no room")

func (b *buffer) Resize(size uint64) (contents []byte, err error) {
	switch old := *b.contents.Load(); {
	case size > b.most:
		return nil, fmt.Errorf("%w: a memory may have %d pages", pith.ErrLimit, b.most/pith.PageSize)
	case b.own != nil:
		contents = b.own.Reallocate(size)
	case size <= b.capacity && cap(old) > 0:
		contents = old[:size]
	default:
		contents, err = b.slice.Resize(max(size, b.capacity))
	}
	switch {
	case err != nil:
		return nil, err
	case uint64(len(contents)) < size:
		return nil, errNoRoom
	}
	contents = contents[:size]
	b.contents.Store(new(contents))
	return contents, nil
}

func (b *buffer) Free() {
	if b.own != nil {
		b.contents.Store(new([]byte))
		b.own.Free()
	}
}
