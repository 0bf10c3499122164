//go:build amd64 || arm64

package sys

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/sys/denied"
)

const (
	// mapLazily keeps pages from counting as memory before they are written.
	mapLazily = unix.MAP_NORESERVE
	// mapIfFree fails where something is in the way. Before Linux 4.17 it gives another address.
	mapIfFree = unix.MAP_FIXED_NOREPLACE
)

func isNotFree(err error) bool { return errors.Is(err, unix.EEXIST) }

// OnLinux reports whether to use what only Linux has: mapped files, huge pages and its way of discarding pages.
func OnLinux() bool { return !denied.Has(denied.Linux) }

func mapFile(address, size uint64, file File, access Access) error {
	_, err := unix.MmapPtr(int(file), 0, pointer(address), uintptr(size), protections[access],
		unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}

// populate saves the faults of pages that are about to be written.
func populate(address, size uint64) {
	_ = unix.Madvise(Bytes(address, size), unix.MADV_POPULATE_WRITE) // It needs Linux 5.14.
}

func adviseHuge(address, size uint64, huge bool) {
	advice := unix.MADV_NOHUGEPAGE
	if huge {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(Bytes(address, size), advice) // A kernel may have none.
}

// hugePagesAllowed is asked because MADV_COLLAPSE ignores that setting.
var hugePagesAllowed = sync.OnceValue(func() bool {
	setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return err == nil && !bytes.Contains(setting, []byte("[never]"))
})

func makeHuge(address uint64) {
	if hugePagesAllowed() {
		_ = unix.Madvise(Bytes(address, HugePageSize), unix.MADV_COLLAPSE) // It needs Linux 6.1.
	}
}

func resident(address uint64, pages []byte) error {
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(address), uintptr(len(pages))*uintptr(PageSize), uintptr(unsafe.Pointer(unsafe.SliceData(pages))))
	if errno != 0 {
		return errno
	}
	return nil
}

// A File is an open file that can be mapped.
type File int

// NewSealedFile returns a file in RAM that holds contents and cannot be changed. They are zeros outside the
// ranges, and those take no room until they are mapped and touched.
func NewSealedFile(contents []byte, written []Range) (File, error) {
	if !OnLinux() {
		return 0, unix.ENOSYS
	}
	file, err := unix.MemfdCreate("pith-data", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return 0, err
	}
	err = unix.Ftruncate(file, int64(len(contents)))
	for _, r := range written {
		for n := 0; err == nil && r.Start < r.End; r.Start += uint64(max(n, 0)) {
			n, err = unix.Pwrite(file, contents[r.Start:r.End], int64(r.Start))
		}
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(file), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	if err != nil {
		File(file).Close()
	}
	return File(file), err
}

// Close closes a sealed file. Its mappings stay.
func (f File) Close() {
	_ = unix.Close(int(f)) // It has nothing to flush.
}
