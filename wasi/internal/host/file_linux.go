package host

import (
	"math"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// setFileTimes is futimens. Before Linux 5.8 that takes a null path, which x/sys cannot pass.
func setFileTimes(f *os.File, times Times) error {
	specs := times.timespecs()
	return withHandle(f, func(h handle) error {
		if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(h), 0, uintptr(unsafe.Pointer(&specs[0])), 0, 0, 0); errno != 0 {
			return errno
		}
		return nil
	})
}

// setAt sets the times of an entry in dir, and follows no link.
func (times Times) setAt(dir handle, entry string) error {
	return unix.UtimesNanoAt(int(dir), entry, times.timespecs(), unix.AT_SYMLINK_NOFOLLOW)
}

func (times Times) timespecs() []unix.Timespec {
	specs := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}
	for i, t := range []time.Time{times.Accessed, times.Modified} {
		if !t.IsZero() {
			specs[i] = unix.NsecToTimespec(t.UnixNano())
		}
	}
	return specs
}

func setAppend(f *os.File, on bool) error {
	return withHandle(f, func(h handle) error {
		flags, err := unix.FcntlInt(uintptr(h), unix.F_GETFL, 0)
		if err != nil {
			return err
		}
		flags &^= unix.O_APPEND
		if on {
			flags |= unix.O_APPEND
		}
		_, err = unix.FcntlInt(uintptr(h), unix.F_SETFL, flags)
		return err
	})
}

// allocationStep is a few milliseconds of work for tmpfs, which is the slowest to allocate.
const allocationStep = 16 << 20

// allocate goes in steps, so that it can be stopped. Those would fill the disk before they failed,
// so it first refuses a range that cannot fit.
func allocate(op Op, f *os.File, offset, length int64) error {
	return withHandle(f, func(h handle) error {
		if length > allocationStep && !h.hasRoomFor(length) {
			return unix.ENOSPC
		}
		for !op.Stopped() {
			step := min(length, allocationStep)
			if err := unix.Fallocate(int(h), 0, offset, step); err != nil || step == length {
				return err
			}
			offset, length = offset+step, length-step
		}
		return ErrIntr
	})
}

// hasRoomFor reports whether a file could have length bytes, or that there is no telling.
func (h handle) hasRoomFor(length int64) bool {
	var disk unix.Statfs_t
	var file unix.Stat_t
	if unix.Fstatfs(int(h), &disk) != nil || unix.Fstat(int(h), &file) != nil || disk.Blocks == 0 {
		return true
	}
	return uint64(length) <= disk.Bfree*uint64(disk.Bsize)+uint64(file.Blocks)*512
}

func isTerminal(f syscall.Conn) bool {
	return withHandle(f, func(h handle) error {
		_, err := unix.IoctlGetTermios(int(h), unix.TCGETS)
		return err
	}) == nil
}

// processDescriptors returns how many descriptors the process may have open.
func processDescriptors() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}
