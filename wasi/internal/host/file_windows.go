package host

import (
	"errors"
	"io"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// withAccess calls use with the handle of f, and if that lacks a right, with a new one that has it.
// Windows asks for rights when a file is opened that POSIX looks at only when they are used.
func withAccess(f *os.File, access uint32, use func(handle) error) error {
	return withHandle(f, func(h handle) error {
		if err := use(h); ErrnoOf(err) != ErrAcces {
			return err
		}
		return h.with(".", request{access: access}, use)
	})
}

func setFileTimes(f *os.File, times Times) error {
	return withAccess(f, windows.FILE_WRITE_ATTRIBUTES, times.set)
}

// syncFile succeeds for what the process may not write, and so has not changed.
func syncFile(f *os.File) error {
	err := withAccess(f, windows.FILE_APPEND_DATA, func(h handle) error { return windows.FlushFileBuffers(windows.Handle(h)) })
	if errno := ErrnoOf(err); errno == ErrAcces || errno == ErrRofs || errno == ErrNotsup {
		return nil
	}
	return err
}

// setAppend returns what to write to from now on.
func setAppend(f *os.File, on bool) (io.Writer, error) {
	if on {
		return appender{f}, nil
	}
	return f, nil
}

// An appender writes at the offset that stands for the end, which the file system finds under its lock.
type appender struct{ file *os.File }

func (a appender) Write(b []byte) (total int, err error) {
	err = withHandle(a.file, func(h handle) error {
		for total < len(b) {
			var n uint32
			end := windows.Overlapped{Offset: math.MaxUint32, OffsetHigh: math.MaxUint32}
			err := windows.WriteFile(windows.Handle(h), b[total:min(len(b), total+1<<30)], &n, &end)
			total += int(n)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return total, err
}

func (h handle) truncate(size int64) error { return windows.Ftruncate(windows.Handle(h), size) }

// allocate takes no time: the file system sets the space aside, and fills it only when it must.
func allocate(_ Op, f *os.File, offset, length int64) error {
	err := withHandle(f, func(h handle) error { return h.reserve(offset, length) })
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return ErrFbig
	}
	return err
}

// canWait is false since Windows keeps its pipes and devices out of directories.
func (*File) canWait() bool { return false }

func (*File) stream(Op, bool) (*Stream, error) { return nil, ErrNotsup }

func isTerminal(f syscall.Conn) bool {
	return withHandle(f, func(h handle) error { return windows.GetConsoleMode(windows.Handle(h), new(uint32)) }) == nil
}

// processDescriptors returns how many handles a process may have.
func processDescriptors() int64 { return 1 << 24 }
