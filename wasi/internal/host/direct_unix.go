//go:build linux || darwin || freebsd

package host

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const pollHangup = unix.POLLHUP | pollPeerClosed

// directSocket returns the two directions of a socket, or nil if they must be buffered.
func directSocket(c syscall.Conn) (input, output) { return watch(c, reading), watch(c, writing) }

// poll returns the events that have happened in one direction, and any hangup or error.
func (h handle) poll(way direction) int16 {
	fds := [...]unix.PollFd{{Fd: int32(h), Events: unix.POLLIN | pollPeerClosed}}
	if way == writing {
		fds[0].Events = unix.POLLOUT
	}
	err := uninterrupted(func() error {
		_, err := unix.Poll(fds[:], 0)
		return err
	})
	if err != nil {
		return unix.POLLERR
	}
	return fds[0].Revents
}

// available returns a number of bytes that can be read, which a device need not know.
func (h handle) available() uint64 {
	n, _ := unix.IoctlGetInt(int(h), ioctlAvailable)
	return uint64(n)
}

// peek copies, since unix.RecvmsgBuffers would link every kind of address that there is.
func (h handle) peek(list Buffers) (int, error) {
	b := make([]byte, min(uint64(list.Size()), max(h.available(), 1)))
	n, _, err := syscall.Recvfrom(int(h), b, syscall.MSG_PEEK)
	return list.scatter(b[:max(n, 0)]), err
}

// awaitWriter waits until a pipe has a writer, or has had one since it was opened. hasWriter gives
// ErrAgain if it finds none.
func awaitWriter(op Op, pipe syscall.Conn, hasWriter func(handle) error) error {
	var err error
	finished := op.retry(func() bool {
		err = withHandle(pipe, func(h handle) error {
			if h.poll(reading) != 0 {
				return nil
			}
			return hasWriter(h)
		})
		return ErrnoOf(err) != ErrAgain
	})
	if !finished {
		return ErrIntr
	}
	return err
}
