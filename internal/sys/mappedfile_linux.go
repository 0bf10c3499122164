//go:build amd64 || arm64

package sys

import (
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/abi/native"
)

// MapWhole maps a regular file that is open for reading and not empty. It takes ownership of the file.
func MapWhole(file *os.File) (_ *MappedFile, err error) {
	m := &MappedFile{file: file}
	m.mu.Lock()
	defer m.mu.Unlock()
	constant := isConstant(file)
	if !constant {
		m.takeLease()
	}
	err = m.mapFile()
	if err == nil && !constant && !m.leased {
		// Having been executable once, the place is known to profilers by the file's name. The system may
		// refuse that, and then they would not know it anyway.
		_ = m.region.Protect(m.region.Base, m.region.Size, Executable)
		err = m.replace(m.region.Size, m.read)
		m.private = true
	}
	if err != nil || !m.leased {
		m.endLease()
	}
	if err != nil {
		m.region.Release()
		return nil, err
	}
	return m, nil
}

func (m *MappedFile) mapFile() error {
	info, err := m.file.Stat()
	if err != nil {
		return err
	}
	m.size = uint64(info.Size())
	if m.region, err = reserveAligned(AlignUp(m.size, PageSize), fileMappings); err != nil {
		return err
	}
	_, err = unix.MmapPtr(int(m.file.Fd()), 0, pointer(m.region.Base), uintptr(m.size), unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return refusal(err)
}

// reserveAligned is Reserve for a file. Where Linux has cached that in huge pages, one fault maps each if the
// region is aligned. From 6.7, it aligns one whose size is a multiple of theirs.
func reserveAligned(size, mappings uint64) (Region, error) {
	if size < HugePageSize {
		return Reserve(size, mappings)
	}
	r, err := Reserve(AlignUp(size, HugePageSize), mappings)
	if err == nil && r.Size > size {
		unmap(r.Base+size, r.Size-size)
		process.refund(Usage{AddressSpace: r.Size - size})
		r.Size = size
	}
	return r, err
}

func (m *MappedFile) read(pages []byte) error {
	_, err := m.file.ReadAt(pages, 0)
	return err
}

// isConstant reports whether the file is on a kind of file system that cannot be written at all.
func isConstant(file *os.File) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &fs) == nil &&
		slices.Contains([]int64{unix.SQUASHFS_MAGIC, unix.EROFS_SUPER_MAGIC_V1, unix.CRAMFS_MAGIC}, fs.Type)
}

// moveStart moves the region's first size bytes, which are one mapping, to an address in another region.
func (r *Region) moveStart(size, to uint64) error {
	_, _, errno := unix.Syscall6(unix.SYS_MREMAP, uintptr(r.Base), uintptr(size), uintptr(size),
		unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED, uintptr(to), 0)
	if errno != 0 {
		return refusal(errno)
	}
	process.refund(Usage{Mappings: 1, AddressSpace: size})
	r.Base, r.Size, r.mappings = r.Base+size, r.Size-size, r.mappings-1
	return nil
}

// leases has the files that are leased. While there are any, a goroutine watches for their writers.
var leases = struct {
	sync.Mutex
	files    map[*MappedFile]bool
	watching bool
	wake     chan os.Signal
}{wake: make(chan os.Signal, 1)}

// leasePoll is how often leases are looked at in case the host has turned SIGIO off. The kernel makes a
// writer wait for 45 seconds.
const leasePoll = 5 * time.Second

// leaseGrace is how long a lease goes unwatched. Asking Go for a signal starts two threads and waits for one, which
// takes longer than the rest of opening a small file, and milliseconds on a busy machine.
const leaseGrace = 10 * time.Millisecond

// takeLease fails, and leaves leased false, unless the user owns the file and nobody has it open for writing.
func (m *MappedFile) takeLease() {
	for _, c := range [...]struct{ command, argument int }{
		{unix.F_SETOWN, os.Getpid()},      // Without an owner, the signal would go to this thread, which may end.
		{unix.F_SETSIG, int(unix.SIGURG)}, // It is harmless, whereas SIGIO would end a C program.
		{unix.F_SETLEASE, unix.F_RDLCK},
	} {
		if _, err := unix.FcntlInt(m.file.Fd(), c.command, c.argument); err != nil {
			return
		}
	}
	m.leased, m.grace = true, time.AfterFunc(leaseGrace, m.watchLease)
}

func (m *MappedFile) watchLease() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.leased {
		return
	}
	// The signal stays handled for good, since one may come late.
	signal.Notify(leases.wake, unix.SIGIO)
	m.addLease()
	_, _ = unix.FcntlInt(m.file.Fd(), unix.F_SETSIG, int(unix.SIGIO)) // Otherwise polling will find a writer.
	m.yieldToWriter()
}

func (m *MappedFile) addLease() {
	leases.Lock()
	defer leases.Unlock()
	if leases.files == nil {
		leases.files = make(map[*MappedFile]bool)
	}
	leases.files[m] = true
	if !leases.watching {
		leases.watching = true
		go watchLeases()
	}
}

func watchLeases() {
	poll := time.NewTicker(leasePoll)
	defer poll.Stop()
	for {
		select {
		case <-leases.wake:
		case <-poll.C:
		}
		leases.Lock()
		files := slices.Collect(maps.Keys(leases.files))
		leases.watching = len(files) > 0
		leases.Unlock()
		if len(files) == 0 {
			return
		}
		for _, m := range files {
			m.Poll()
		}
	}
}

// yieldToWriter gives up the lease if a writer is waiting for it.
func (m *MappedFile) yieldToWriter() {
	if !m.leased {
		return
	}
	if lease, err := unix.FcntlInt(m.file.Fd(), unix.F_GETLEASE, 0); err == nil && lease == unix.F_RDLCK {
		return
	}
	err := m.replace(m.region.Size, func(pages []byte) error {
		if m.Lost() || m.read(pages) != nil || m.intact != nil && !m.intact(pages) {
			m.lost.Store(true)
			for i := range pages {
				pages[i] = native.Filler
			}
		}
		return nil
	})
	if err != nil {
		// The writer has to wait for the next try. In case that fails too, nothing may run meanwhile.
		m.lost.Store(true)
		_ = m.region.Protect(m.region.Base, m.region.Size, Readable)
		return
	}
	m.private = true
	m.endLease()
}

// endLease also closes the file.
func (m *MappedFile) endLease() {
	if m.leased {
		// A mapping, or a child between fork and exec, would keep the lease past the descriptor.
		_, _ = unix.FcntlInt(m.file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		m.leased = false
		m.grace.Stop()
		leases.Lock()
		delete(leases.files, m)
		if len(leases.files) == 0 {
			select {
			case leases.wake <- unix.SIGIO:
			default:
			}
		}
		leases.Unlock()
	}
	if m.file != nil {
		_ = m.file.Close() // It was only read.
		m.file = nil
	}
}
