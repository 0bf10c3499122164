package host

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// system_linux.go says what these are for.
const (
	openToSearch    = unix.O_SEARCH // Before macOS 13 it opens for reading.
	errIsLink       = unix.ELOOP
	omitTime        = -2         // in sys/stat.h
	pollPeerClosed  = 0          // POLLHUP tells of that too.
	ioctlAvailable  = 0x4004667f // _IOR('f', 127, int), in sys/filio.h
	ioctlGetTermios = unix.TIOCGETA
)

func otherTimes(stat *syscall.Stat_t) (accessed, changed syscall.Timespec) {
	return stat.Atimespec, stat.Ctimespec
}

// futimens is not in package unix, whose Futimes drops nanoseconds. The call beneath it is fsetattrlist,
// which takes the values in the order of their bits.
func futimens(h handle, times *[2]unix.Timespec) syscall.Errno {
	const sysFsetattrlist = 229
	list := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT}
	values := make([]unix.Timespec, 0, 2)
	if times[1].Nsec != omitTime {
		list.Commonattr |= unix.ATTR_CMN_MODTIME
		values = append(values, times[1])
	}
	if times[0].Nsec != omitTime {
		list.Commonattr |= unix.ATTR_CMN_ACCTIME
		values = append(values, times[0])
	}
	_, _, errno := unix.Syscall6(sysFsetattrlist, uintptr(h), uintptr(unsafe.Pointer(&list)),
		uintptr(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(values))*unsafe.Sizeof(times[0]), 0, 0)
	return errno
}
