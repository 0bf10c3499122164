//go:build amd64

package sys

import (
	"errors"
	"fmt"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Windows reserves addresses in allocations, each from a multiple of 64 KiB, and releases only whole ones.
// Accessible pages are committed: they count against the machine's memory and paging file, though they
// take neither until they are touched.

// Supported says whether code can run on this system.
const Supported = true

var protections = [...]uint32{
	Readable:   windows.PAGE_READONLY,
	Writable:   windows.PAGE_READWRITE,
	Executable: windows.PAGE_EXECUTE_READ,
}

func allocate(address, size uint64, kind, protection uint32) (uint64, error) {
	got, err := windows.VirtualAlloc(uintptr(address), uintptr(size), kind, protection)
	if errors.Is(err, windows.ERROR_NOT_ENOUGH_MEMORY) || errors.Is(err, windows.ERROR_COMMITMENT_LIMIT) {
		err = fmt.Errorf("%w: %w", syscall.ENOMEM, err)
	}
	return uint64(got), err
}

func reserve(size uint64) (uint64, error) {
	return allocate(0, size, windows.MEM_RESERVE, windows.PAGE_NOACCESS)
}

func reserveAt(address, size uint64) error {
	_, err := allocate(address, size, windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if errors.Is(err, windows.ERROR_INVALID_ADDRESS) {
		return ErrOccupied
	}
	return err
}

// A run is pages of one allocation that are alike.
type run struct {
	address, size uint64
	// first says that the allocation starts with it.
	first, committed bool
}

// eachRun cuts a range into runs, since no call can span two allocations, and a region that was extended has several.
func eachRun(address, size uint64, do func(run) error) error {
	for end := address + size; address < end; {
		var info windows.MemoryBasicInformation
		if err := windows.VirtualQuery(uintptr(address), &info, unsafe.Sizeof(info)); err != nil {
			return err
		}
		r := run{
			address: address, size: min(uint64(info.RegionSize), end-address), first: uint64(info.AllocationBase) == address,
			committed: info.State == windows.MEM_COMMIT,
		}
		if err := do(r); err != nil {
			return err
		}
		address += r.size
	}
	return nil
}

func (r run) decommit() error {
	return windows.VirtualFree(uintptr(r.address), uintptr(r.size), windows.MEM_DECOMMIT)
}

func (r run) commit(access Access) error {
	_, err := allocate(r.address, r.size, windows.MEM_COMMIT, protections[access])
	return err
}

func wipe(address, size uint64) error { return eachRun(address, size, run.decommit) }

// unmap releases the allocations that start in the range. Of one that starts before, it can only take the memory.
func unmap(address, size uint64) {
	// Releasing comes last, since the addresses may then be another thread's at once.
	var allocations []uint64
	_ = eachRun(address, size, func(r run) error { // Neither call fails on addresses that are the caller's.
		if r.first {
			allocations = append(allocations, r.address)
		}
		if allocations == nil {
			return r.decommit()
		}
		return nil
	})
	for _, start := range allocations {
		_ = windows.VirtualFree(uintptr(start), 0, windows.MEM_RELEASE)
	}
}

func protect(address, size uint64, access Access) error {
	return eachRun(address, size, func(r run) error {
		switch {
		case access == NoAccess:
			return r.decommit()
		case !r.committed:
			return r.commit(access)
		}
		var old uint32
		return windows.VirtualProtect(uintptr(r.address), uintptr(r.size), protections[access], &old)
	})
}

// discard commits the pages anew, since MEM_RESET may leave their contents. If another process has taken the
// last of the machine's memory in between, it can only wait: its caller counts on the pages.
func discard(address, size uint64) error {
	return eachRun(address, size, func(r run) error {
		if err := r.decommit(); err != nil {
			return err
		}
		for r.commit(Writable) != nil {
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	})
}

func tryAllocation(size uint64) error {
	address, err := allocate(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err == nil {
		unmap(address, size)
	}
	return err
}

func addressLimit() uint64 { return Extent() }
