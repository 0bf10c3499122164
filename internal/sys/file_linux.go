//go:build amd64 || arm64

package sys

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Open is os.Open, less its offer of the file to Go's poller, which takes five system calls and wakes a thread.
func Open(path string) (*os.File, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(path) // It tries again after a signal, and says what has failed.
	}
	return os.NewFile(uintptr(fd), path), nil
}

// PathOf returns a path that leads to an open file, even if it has been deleted or replaced since.
func PathOf(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
