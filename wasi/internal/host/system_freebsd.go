package host

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// system_linux.go says what these are for.
const (
	openToSearch    = unix.O_SEARCH
	errIsLink       = unix.EMLINK
	omitTime        = unix.UTIME_OMIT
	pollPeerClosed  = unix.POLLRDHUP
	ioctlAvailable  = 0x4004667f // _IOR('f', 127, int), in sys/filio.h
	ioctlGetTermios = unix.TIOCGETA
)

func otherTimes(stat *syscall.Stat_t) (accessed, changed syscall.Timespec) {
	return stat.Atimespec, stat.Ctimespec
}

// futimens is not in package unix.
func futimens(h handle, times *[2]unix.Timespec) syscall.Errno {
	_, _, errno := unix.Syscall(unix.SYS_FUTIMENS, uintptr(h), uintptr(unsafe.Pointer(times)), 0)
	return errno
}
