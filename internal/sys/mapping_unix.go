//go:build (linux || (darwin && !ios) || freebsd) && (amd64 || arm64)

package sys

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Supported says whether code can run on this system.
const Supported = true

var protections = [...]int{
	NoAccess:   unix.PROT_NONE,
	Readable:   unix.PROT_READ,
	Writable:   unix.PROT_READ | unix.PROT_WRITE,
	Executable: unix.PROT_READ | unix.PROT_EXEC,
}

func pointer(address uint64) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(Bytes(address, 0)))
}

func mapZeros(address, size uint64, access Access, flags int) (uint64, error) {
	p, err := unix.MmapPtr(-1, 0, pointer(address), uintptr(size), protections[access], unix.MAP_PRIVATE|unix.MAP_ANON|flags)
	return uint64(uintptr(p)), err
}

// reserve maps inaccessible pages anywhere.
func reserve(size uint64) (uint64, error) { return mapZeros(0, size, NoAccess, mapLazily) }

// reserveAt maps them at an address, unless something is in the way.
func reserveAt(address, size uint64) error {
	got, err := mapZeros(address, size, NoAccess, mapLazily|mapIfFree)
	switch {
	case isNotFree(err):
		return ErrOccupied
	case err == nil && got != address:
		unmap(got, size)
		return ErrOccupied
	}
	return err
}

// wipe puts inaccessible pages in the place of others.
func wipe(address, size uint64) error {
	_, err := mapZeros(address, size, NoAccess, mapLazily|unix.MAP_FIXED)
	return err
}

// discard maps new pages where it must: on macOS and FreeBSD, MADV_DONTNEED and MADV_FREE may leave the contents.
func discard(address, size uint64) error {
	if OnLinux() {
		return unix.Madvise(Bytes(address, size), unix.MADV_DONTNEED)
	}
	_, err := mapZeros(address, size, Writable, mapLazily|unix.MAP_FIXED)
	return err
}

// tryAllocation asks for memory as Go's runtime does, and gives it back.
func tryAllocation(size uint64) error {
	address, err := mapZeros(0, size, Writable, 0)
	if err == nil {
		unmap(address, size)
	}
	return err
}

// addressLimit returns the limit that ulimit -v sets.
func addressLimit() uint64 {
	var rlimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &rlimit) != nil {
		return Extent()
	}
	return uint64(rlimit.Cur) //nolint:unconvert // It is signed on FreeBSD.
}

// unmap can fail only if it splits a mapping when the host has used up the reserve, and then nothing
// better can be done than to leave it.
func unmap(address, size uint64) {
	_ = unix.MunmapPtr(pointer(address), uintptr(size))
}

func protect(address, size uint64, access Access) error {
	if size == 0 {
		return nil
	}
	return unix.Mprotect(Bytes(address, size), protections[access])
}
