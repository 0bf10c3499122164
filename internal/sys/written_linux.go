//go:build amd64 || arm64

package sys

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are PAGEMAP_SCAN of Linux 6.7, and the kinds of page that it tells apart.
const (
	pagemapScan = 0xc0606610

	pageIsFile    = 1 << 2
	pageIsPresent = 1 << 3
	pageIsSwapped = 1 << 4
)

// scanArguments is struct pm_scan_arg.
type scanArguments struct {
	size, flags, start, end, walkEnd uint64
	regions                          *scannedRegion
	regionCount, maxPages            uint64
	inverted, allOf, anyOf, returned uint64
}

// scannedRegion is struct page_region.
type scannedRegion struct{ start, end, _ uint64 }

// cannotScan saves asking a kernel again that has refused.
var cannotScan atomic.Bool

// Written appends the ranges in which a part of the region may differ from what Discard would leave, as offsets from
// its start. It fails if they have more than most bytes, or if the system cannot tell.
func (r *Region) Written(ranges []Range, address, size, most uint64) (_ []Range, ok bool) {
	if cannotScan.Load() {
		return nil, false
	}
	// Keeping this open would save a microsecond or two, but it would still describe the parent after a fork.
	file, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		cannotScan.Store(errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES))
		return nil, false
	}
	defer File(file).Close()
	// A private mapping's page is the file's until it is written. The shared page of zeros counts as written,
	// since the kernel may put that in place of one that was filled with zeros.
	var found [64]scannedRegion
	args := scanArguments{
		size: uint64(unsafe.Sizeof(scanArguments{})), start: address, end: address + size,
		regions: &found[0], regionCount: uint64(len(found)), maxPages: most / PageSize,
		inverted: pageIsFile, allOf: pageIsFile, anyOf: pageIsPresent | pageIsSwapped,
	}
	count, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(file), pagemapScan, uintptr(unsafe.Pointer(&args)))
	if errno != 0 || args.walkEnd != args.end {
		cannotScan.Store(errno != 0 && errno != unix.EINTR && errno != unix.ENOMEM)
		return nil, false
	}
	for _, region := range found[:count] {
		ranges = append(ranges, Range{region.start - address, region.end - address})
	}
	return ranges, true
}
