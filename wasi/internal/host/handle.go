//go:build linux || darwin || freebsd || windows

package host

import (
	"cmp"
	"errors"
	"syscall"
)

// Each family of systems defines handle, an open file of the host's. The methods that take a name
// work on one entry of a directory. The name has no slash and is never "..", nor "." for a change of the
// directory. None of them follows a link. All that confines a guest is built on those, once for every system.

// uninterrupted repeats a system call that a signal cuts short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// withHandle calls use with the handle of a file or socket, which stays open meanwhile.
func withHandle(c syscall.Conn, use func(handle) error) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) {
		useErr = uninterrupted(func() error { return use(handle(fd)) })
	})
	return cmp.Or(err, useErr)
}

func statFile(f syscall.Conn) (stat Stat, err error) {
	err = withHandle(f, func(h handle) (err error) {
		stat, err = h.stat()
		return err
	})
	return stat, err
}
