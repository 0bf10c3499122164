//go:build linux || darwin || freebsd

package host

import (
	"io"
	"math"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func setFileTimes(f *os.File, times Times) error {
	specs := times.timespecs()
	return withHandle(f, func(h handle) error {
		if errno := futimens(h, &specs); errno != 0 {
			return errno
		}
		return nil
	})
}

func (times Times) timespecs() [2]unix.Timespec {
	specs := [2]unix.Timespec{{Nsec: omitTime}, {Nsec: omitTime}}
	for i, t := range []time.Time{times.Accessed, times.Modified} {
		if !t.IsZero() {
			specs[i] = unix.NsecToTimespec(t.UnixNano())
		}
	}
	return specs
}

func syncFile(f *os.File) error { return f.Sync() }

// setAppend returns what to write to from now on.
func setAppend(f *os.File, on bool) (io.Writer, error) {
	return f, withHandle(f, func(h handle) error { return h.setFlag(unix.O_APPEND, on) })
}

func (h handle) setFlag(flag int, on bool) error {
	flags, err := unix.FcntlInt(uintptr(h), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	flags &^= flag
	if on {
		flags |= flag
	}
	_, err = unix.FcntlInt(uintptr(h), unix.F_SETFL, flags)
	return err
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
			if err := h.reserve(offset, step); err != nil || step == length {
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
	return uint64(length) <= disk.Bfree*widen(disk.Bsize)+uint64(file.Blocks)*512
}

func isTerminal(f syscall.Conn) bool {
	return withHandle(f, func(h handle) error {
		_, err := unix.IoctlGetTermios(int(h), ioctlGetTermios)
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
