package vm

import "golang.org/x/sys/unix"

// reserve returns the address of size bytes of inaccessible address space.
func reserve(size uint64) (uint64, error) {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	return addressOf((*byte)(p)), err
}

// unreserve unmaps what reserve returned. That can fail only if it splits a mapping when the
// process may have no more of them, and then nothing better can be done than to leave it.
func unreserve(address, size uint64) {
	_, _, _ = unix.Syscall(unix.SYS_MUNMAP, uintptr(address), uintptr(size), 0)
}

func setAccess(address, size uint64, accessible bool) error {
	protection := unix.PROT_NONE
	if accessible {
		protection = unix.PROT_READ | unix.PROT_WRITE
	}
	return unix.Mprotect(bytesAt(address, size), protection)
}

// discard gives pages back to the kernel, after which they read as zeros.
func discard(address, size uint64) error {
	return unix.Madvise(bytesAt(address, size), unix.MADV_DONTNEED)
}

func adviseHugePages(address, size uint64) {
	_ = unix.Madvise(bytesAt(address, size), unix.MADV_HUGEPAGE) // A kernel may have none.
}
