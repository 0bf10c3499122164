package host

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// openToSearch opens a directory that may not be read.
	openToSearch = unix.O_PATH
	// errIsLink is what O_NOFOLLOW gives.
	errIsLink = unix.ELOOP
	// omitTime is UTIME_OMIT.
	omitTime = unix.UTIME_OMIT
	// pollPeerClosed is the event, beside POLLHUP, for a connection whose other end will send no more.
	pollPeerClosed = unix.POLLRDHUP
	// ioctlAvailable is FIONREAD.
	ioctlAvailable  = unix.TIOCINQ
	ioctlGetTermios = unix.TCGETS
)

// otherTimes returns those that fs.FileInfo lacks.
func otherTimes(stat *syscall.Stat_t) (accessed, changed syscall.Timespec) {
	return stat.Atim, stat.Ctim
}

// futimens passes a null path, which package unix cannot. Before Linux 5.8 there is no other way.
func futimens(h handle, times *[2]unix.Timespec) syscall.Errno {
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(h), 0, uintptr(unsafe.Pointer(times)), 0, 0, 0)
	return errno
}
