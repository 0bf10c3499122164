package host

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// From winsock2.h.
const (
	pollError    = 0x001
	pollHangup   = 0x002
	pollWritable = 0x010
	pollReadable = 0x100

	ioctlAvailable   = 0x4004667f // FIONREAD
	ioctlNonblocking = 0x8004667e // FIONBIO
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// directSocket returns the two directions of a socket, or nil if they must be buffered. Making it
// non-blocking does not affect the overlapped calls with which Go waits. Go cannot wait to write.
func directSocket(c syscall.Conn) (input, output) {
	err := withHandle(c, func(h handle) error {
		_, err := h.ioctl(ioctlNonblocking, 1)
		return err
	})
	if err != nil {
		return nil, nil
	}
	return watch(c, reading), retryByTimer(c, writing)
}

func (h handle) ioctl(code, value uint32) (uint32, error) {
	p := (*byte)(unsafe.Pointer(&value))
	err := windows.WSAIoctl(windows.Handle(h), code, p, 4, p, 4, new(uint32), nil, 0)
	return value, err
}

// poll returns the events that have happened in one direction, and any hangup or error.
func (h handle) poll(way direction) int16 {
	fd := struct {
		socket           handle
		events, happened int16
	}{socket: h, events: pollReadable}
	if way == writing {
		fd.events = pollWritable
	}
	if n, _, _ := syscall.SyscallN(wsaPoll.Addr(), uintptr(unsafe.Pointer(&fd)), 1, 0); int32(n) < 0 {
		return pollError
	}
	if way == writing { // The other end may still read when it has stopped writing.
		return fd.happened &^ pollHangup
	}
	return fd.happened
}

func (h handle) available() uint64 {
	n, _ := h.ioctl(ioctlAvailable, 0)
	return uint64(n)
}

// buffersOf takes at most a MiB, since Winsock copies all that it is asked to send.
func buffersOf(list Buffers) []windows.WSABuf {
	list = list.head(1 << 20)
	buffers := make([]windows.WSABuf, len(list))
	for i, b := range list {
		buffers[i] = windows.WSABuf{Len: uint32(len(b)), Buf: &b[0]}
	}
	return buffers
}

func (h handle) receive(list Buffers, flags uint32) (int, error) {
	var n uint32
	buffers := buffersOf(list)
	switch err := windows.WSARecv(windows.Handle(h), &buffers[0], uint32(len(buffers)), &n, &flags, nil, nil); {
	case ErrnoOf(err) == ErrPipe: // The guest has shut this direction down.
		return 0, nil
	case err != nil:
		return 0, err
	}
	return int(n), nil
}

func (h handle) read(_ Op, list Buffers) (int, error) { return h.receive(list, 0) }

func (h handle) peek(list Buffers) (int, error) { return h.receive(list, windows.MSG_PEEK) }

func (h handle) write(_ Op, list Buffers) (int, error) {
	var n uint32
	buffers := buffersOf(list)
	if err := windows.WSASend(windows.Handle(h), &buffers[0], uint32(len(buffers)), &n, 0, nil, nil); err != nil {
		return 0, err
	}
	return int(n), nil
}
