package vm

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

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

// discard gives pages back to the kernel, after which they read as zeros, or as the file
// that is mapped there.
func discard(address, size uint64) error {
	return unix.Madvise(bytesAt(address, size), unix.MADV_DONTNEED)
}

func adviseHugePages(address, size uint64) {
	_ = unix.Madvise(bytesAt(address, size), unix.MADV_HUGEPAGE) // A kernel may have none.
}

// newSealedFile returns the descriptor of a file in RAM that holds contents and cannot be changed.
func newSealedFile(contents []byte) (int, error) {
	file, err := unix.MemfdCreate("pith-data", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return 0, err
	}
	for n := 0; err == nil && len(contents) > 0; contents = contents[max(n, 0):] {
		n, err = unix.Write(file, contents)
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(file), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	if err != nil {
		closeFile(file)
	}
	return file, err
}

func closeFile(file int) {
	_ = unix.Close(file) // It has nothing to flush.
}

// mapPrivately puts a copy-on-write mapping of a file in the place of part of a reservation.
func mapPrivately(address, size uint64, file int) error {
	_, err := unix.MmapPtr(file, 0, unsafe.Pointer(at[byte](address)), uintptr(size),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}
