package pith

import (
	"errors"
	"fmt"
	"io"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Memory is a linear memory.
//
// For Size, View, ReadAt and WriteAt, a nil Memory and one whose store is closed are empty. They
// may be called from any goroutine, but nothing orders them with a running guest's own accesses.
//
// A shared memory serves any number of stores, and all its methods may be called from any goroutine. It counts
// against the limits of the store that has made it, and lasts until that and all that have imported it are closed.
type Memory vm.Memory

// NewMemory creates a memory for the store's instances to import, or, if it is shared, for those of any store.
func (s *Store) NewMemory(t MemoryType) (*Memory, error) { return s.NewMemoryFrom(t, nil) }

// NewMemoryFrom is like [Store.NewMemory], with the bytes in a buffer from a, unless that is nil. Only
// explicit code can import such a memory.
func (s *Store) NewMemoryFrom(t MemoryType, a MemoryAllocator) (*Memory, error) {
	m, err := s.vm().NewMemory(wasm.Limits(t), a.vm())
	return (*Memory)(m), err
}

// Type returns the memory's type, with its present size as Min.
func (m *Memory) Type() MemoryType {
	return externType(present(m, errNoMemory).vm().ExternType()).(MemoryType)
}

// Size returns the memory's size in bytes.
func (m *Memory) Size() uint64 {
	return m.vm().Size()
}

// Grow adds pages of zeros and returns how many pages there were before.
func (m *Memory) Grow(pages uint64) (previous uint64, err error) {
	if m == nil {
		return 0, errNoMemory
	}
	return m.vm().Grow(pages)
}

// View returns length bytes of the memory from offset, or false if any is out of bounds.
//
// The slice is the memory itself, not a copy. In a host function it is safe until the function
// returns, whatever other goroutines do. Once the store is closed, touching it may fault, which ends the
// process unless [runtime/debug.SetPanicOnFault] is on. [SliceAllocator] avoids that.
//
// A memory that guarded code uses never moves. Any other may when it grows, which it does only if it is
// from a [MemoryAllocator], or if the process has very many. The slice is then no longer the memory. It keeps
// the bytes as they were, unless the host's own [MemoryBuffer] has freed them.
func (m *Memory) View(offset, length uint64) ([]byte, bool) {
	b := m.vm().View()
	if offset > uint64(len(b)) || length > uint64(len(b))-offset {
		return nil, false
	}
	return b[offset : offset+length : offset+length], true
}

// ReadAt copies from the memory. It implements [io.ReaderAt], so a read that reaches past the end
// gives the bytes before it and [io.EOF].
func (m *Memory) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("cannot read memory at a negative offset")
	}
	m.vm().Hold(func(b []byte) {
		n = copy(p, b[min(offset, int64(len(b))):])
	})
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// WriteAt copies to the memory. It implements [io.WriterAt], and writes nothing unless all of p fits.
func (m *Memory) WriteAt(p []byte, offset int64) (n int, err error) {
	if m == nil && len(p) > 0 {
		return 0, errNoMemory
	}
	m.vm().Hold(func(b []byte) {
		if offset < 0 || offset > int64(len(b)-len(p)) {
			err = fmt.Errorf("%d bytes at offset %d are out of bounds in a memory of %d bytes", len(p), offset, len(b))
			return
		}
		n = copy(b[offset:], p)
	})
	return n, err
}

func (m *Memory) vm() *vm.Memory { return (*vm.Memory)(m) }

func (m *Memory) extern() vm.Extern {
	if m == nil {
		return nil
	}
	return m.vm()
}
