package heap

import "golang.org/x/sys/unix"

const typeAreaSize = 1 << 30

func mapTypeArea() (address, error) {
	return mapSpace(typeAreaSize, 0)
}

// mapSpace returns size bytes of zeros that take memory only once they are touched. The first guard
// bytes are inaccessible.
func mapSpace(size, guard uint64) (address, error) {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return 0, err
	}
	a := address(p)
	if guard != 0 {
		if err := a.forbid(0, guard); err != nil {
			a.unmap(size)
			return 0, err
		}
	}
	return a, nil
}

func (a address) forbid(offset, size uint64) error {
	return unix.Mprotect((a+address(offset)).bytes(0, uint32(size)), unix.PROT_NONE)
}

// unmap can fail only if it splits a mapping when the process may have no more of them, and then
// nothing better can be done than to leave it.
func (a address) unmap(size uint64) {
	_ = unix.MunmapPtr(a.at(0), uintptr(size))
}

// discard gives whole pages back to the kernel, after which they read as zeros.
func (a address) discard(offset, size uint32) {
	if unix.Madvise(a.bytes(offset, size), unix.MADV_DONTNEED) != nil {
		a.clear(offset, size) // The process has locked its memory.
	}
}

func (a address) adviseHugePages(offset, size uint32) {
	_ = unix.Madvise(a.bytes(offset, size), unix.MADV_HUGEPAGE) // A kernel may have none.
}
