package sys

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A MappedFile is the contents of a file as they were when it was opened, whatever is done to the file
// afterwards.
//
// It maps the file itself where it can, so that processes share the pages and profilers know where
// they came from. A write to the file would show through such a mapping, and truncating it would make
// a read fault. So it holds a lease, for which the kernel makes a writer wait, and moves private pages
// into place before it lets the writer go on. Without a lease it has private pages from the start.
type MappedFile struct {
	size uint64

	mu     sync.Mutex
	region Region
	// file is open for as long as it may be needed, and leased says that its pages are the mapped ones
	// only thanks to a lease.
	file            *os.File
	leased, private bool
	// grace starts the watching of the lease.
	grace *time.Timer
	// executable is how much of the start is.
	executable uint64
	// unfinished says that the end of that waits for FinishExecutable.
	unfinished atomic.Bool
	intact     func([]byte) bool
	lost       atomic.Bool
}

// A mapped file is its executable part and the rest.
const fileMappings = 2

// Bytes returns the contents, which are valid until Close.
func (m *MappedFile) Bytes() []byte { return Bytes(m.region.Base, m.size) }

// SetIntact gives the test of whether a later reading of the file has the same contents.
func (m *MappedFile) SetIntact(intact func([]byte) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intact = intact
}

// Lost reports whether the file was changed before its contents could be saved. The kernel waits for a
// lease only so long, so that happens to a process that is suspended. All of the contents are then native.Filler.
func (m *MappedFile) Lost() bool { return m.lost.Load() }

// Poll deals with a writer now, without waiting to be told of one.
func (m *MappedFile) Poll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.yieldToWriter()
}

// MakeExecutable lets the first size bytes run, once, when FinishExecutable has followed.
//
// Linux unmaps a huge page of a file when a part of it is protected, and reading the rest then takes a fault for
// every 64 KiB. So one that has the end of the code is left until the data in it has been copied.
func (m *MappedFile) MakeExecutable(size uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.executable = AlignUp(size, PageSize)
	now := m.executable
	if now > HugePageSize && AlignUp(now, HugePageSize) <= m.size {
		now &^= HugePageSize - 1
	}
	if !m.private && m.region.Protect(m.region.Base, now, Executable) == nil {
		m.unfinished.Store(now < m.executable)
		return nil
	}
	// The pages are private already, or the file system is mounted noexec.
	return m.replace(m.executable, copyOf(m.Bytes()))
}

// FinishExecutable does what MakeExecutable has left, if anything. That only moves the border between two mappings.
func (m *MappedFile) FinishExecutable() error {
	if !m.unfinished.Load() {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Lost() {
		return nil
	}
	err := m.region.Protect(m.region.Base, m.executable, Executable)
	m.unfinished.Store(err != nil)
	return err
}

// replace moves private pages, which fill has written, to the place of the first size bytes.
func (m *MappedFile) replace(size uint64, fill func(pages []byte) error) error {
	process.borrow(Usage{fileMappings, size})
	draft, err := reserveClaimed(size, fileMappings)
	if err != nil {
		return err
	}
	err = draft.write(min(size, m.size), m.executable, fill)
	// Profilers are not told of a move, so they go on taking the pages for the file's.
	for _, part := range [...]uint64{m.executable, size - m.executable} {
		if err == nil && part != 0 {
			err = draft.moveStart(part, m.region.Base+size-draft.Size)
		}
	}
	draft.Release()
	return err
}

// Close releases the contents and the file.
func (m *MappedFile) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endLease()
	m.region.Release()
}
