package vm

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Buffer holds the bytes of a memory that has no reservation. Package pith has the contract.
type Buffer interface {
	Resize(size uint64) ([]byte, error)
	Free()
}

// An Allocator returns an empty Buffer for a memory.
type Allocator func(wasm.Limits) (Buffer, error)

// A slice is a Buffer in Go's heap. The collector frees it, so a view is valid for as long as anyone has it.
type slice struct {
	// contents has the capacity that is abi.Exposed, which at least doubles when it is too little.
	contents []byte
	// final is the most that a shared memory can hold. It has room for that from the start, since it cannot move.
	final uint64
	// thread is that of its memory's store, unless the host has wrapped it in a buffer of its own.
	thread *exec.Thread
}

// NewSlice returns a Buffer in Go's heap.
func NewSlice(l wasm.Limits) Buffer {
	if l.Shared {
		return &slice{final: maxBytes(l)}
	}
	return new(slice)
}

func (s *slice) Resize(size uint64) ([]byte, error) {
	if most := max(size, s.final); most != 0 && abi.Exposed(most) > uint64(cap(s.contents)) {
		larger, err := sys.Allocate(abi.Exposed(most))
		if err != nil {
			return nil, err
		}
		if err := copyWritten(s.thread, larger, s.contents); err != nil {
			return nil, err
		}
		s.contents = larger
	}
	s.contents = s.contents[:size]
	return s.contents, nil
}

func (s *slice) Free() { s.contents = nil }

// zeros is never written. An empty memory starts there.
var zeros [abi.MemorySlack]byte

// copyWritten copies to bytes that are zero, unless the thread is stopped first. It skips pages of zeros, which then
// take no memory. The thread may be nil.
func copyWritten(t *exec.Thread, to, from []byte) error {
	for at := 0; at < len(from); at += len(zeros) {
		if page := from[at:min(at+len(zeros), len(from))]; !bytes.Equal(page, zeros[:]) {
			copy(to[at:], page)
		}
		if t != nil && at%wasm.PageSize == 0 && t.Pause() {
			return t.Spent()
		}
	}
	return nil
}

// resizeBuffer does not trust the host's buffer to have made the room, since compiled code would.
func (m *Memory) resizeBuffer(b Buffer, size uint64) ([]byte, error) {
	contents, err := b.Resize(size)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot make a memory of %d bytes: %w", size, err)
	case uint64(len(contents)) < size:
		return nil, fmt.Errorf("cannot make a memory of %d bytes: its buffer has given %d", size, len(contents))
	case size == 0 && (m.sharing == nil || cap(contents) == 0):
		return zeros[:0], nil
	case sys.AddressOf(unsafe.SliceData(contents))%8 != 0:
		return nil, errors.New("cannot make a memory: its buffer must start at a multiple of 8, for atomic accesses")
	}
	return contents[:size], nil
}
