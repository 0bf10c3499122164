//go:build linux || darwin || dragonfly || freebsd || netbsd || openbsd

package sys

import (
	"errors"
	"os"
	"syscall"
)

// LockFile waits for a lock that lasts until f is closed or the process dies. A file system without
// locks can still be written to, by one writer at a time.
func LockFile(f *os.File) {
	for errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX), syscall.EINTR) {
	}
}

// BeforeMoving leaves f open, since the lock must outlast its name.
func BeforeMoving(*os.File) {}
