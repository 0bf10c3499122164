package host

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// Errno is a reason for failure that is the same on every system, numbered as in WASI preview 1. It is
// also an error, so that code which knows the exact answer can pass it up beside the host's own errors.
type Errno uint32

// These are named as in POSIX.
const (
	Success        Errno = 0
	ErrAcces       Errno = 2
	ErrAgain       Errno = 6
	ErrBadf        Errno = 8
	ErrBusy        Errno = 10
	ErrExist       Errno = 20
	ErrFault       Errno = 21
	ErrFbig        Errno = 22
	ErrIlseq       Errno = 25
	ErrIntr        Errno = 27 // see Op
	ErrInval       Errno = 28
	ErrIO          Errno = 29
	ErrIsdir       Errno = 31
	ErrLoop        Errno = 32
	ErrMfile       Errno = 33
	ErrNametoolong Errno = 37
	ErrNoent       Errno = 44
	ErrNotconn     Errno = 53
	ErrNotdir      Errno = 54
	ErrNotempty    Errno = 55
	ErrNotsock     Errno = 57
	ErrNotsup      Errno = 58
	ErrNxio        Errno = 60
	ErrPerm        Errno = 63
	ErrPipe        Errno = 64
	ErrRofs        Errno = 69
	ErrSpipe       Errno = 70
	ErrTimedout    Errno = 73
	ErrXdev        Errno = 75
	ErrNotcapable  Errno = 76
)

func (e Errno) Error() string { return "WASI errno " + strconv.Itoa(int(e)) }

// hostErrnos holds the host's number for each errno.
var hostErrnos = [...]syscall.Errno{
	1: syscall.E2BIG, syscall.EACCES, syscall.EADDRINUSE, syscall.EADDRNOTAVAIL, syscall.EAFNOSUPPORT,
	6: syscall.EAGAIN, syscall.EALREADY, syscall.EBADF, syscall.EBADMSG, syscall.EBUSY,
	11: syscall.ECANCELED, syscall.ECHILD, syscall.ECONNABORTED, syscall.ECONNREFUSED, syscall.ECONNRESET,
	16: syscall.EDEADLK, syscall.EDESTADDRREQ, syscall.EDOM, syscall.EDQUOT, syscall.EEXIST,
	21: syscall.EFAULT, syscall.EFBIG, syscall.EHOSTUNREACH, syscall.EIDRM, syscall.EILSEQ,
	26: syscall.EINPROGRESS, syscall.EINTR, syscall.EINVAL, syscall.EIO, syscall.EISCONN,
	31: syscall.EISDIR, syscall.ELOOP, syscall.EMFILE, syscall.EMLINK, syscall.EMSGSIZE,
	37: syscall.ENAMETOOLONG, syscall.ENETDOWN, syscall.ENETRESET, syscall.ENETUNREACH,
	41: syscall.ENFILE, syscall.ENOBUFS, syscall.ENODEV, syscall.ENOENT, syscall.ENOEXEC,
	46: syscall.ENOLCK,
	48: syscall.ENOMEM, syscall.ENOMSG, syscall.ENOPROTOOPT,
	51: syscall.ENOSPC, syscall.ENOSYS, syscall.ENOTCONN, syscall.ENOTDIR, syscall.ENOTEMPTY,
	57: syscall.ENOTSOCK, syscall.ENOTSUP, syscall.ENOTTY, syscall.ENXIO,
	61: syscall.EOVERFLOW,
	63: syscall.EPERM, syscall.EPIPE, syscall.EPROTO,
	66: syscall.EPROTONOSUPPORT, syscall.EPROTOTYPE, syscall.ERANGE, syscall.EROFS, syscall.ESPIPE,
	71: syscall.ESRCH, syscall.ESTALE, syscall.ETIMEDOUT, syscall.ETXTBSY, syscall.EXDEV,
}

// numberOf returns Success for one that is not there.
func numberOf(e syscall.Errno) Errno { return Errno(max(0, slices.Index(hostErrnos[:], e))) }

// portableErrors are what file systems and streams that are written in Go return.
var portableErrors = []struct {
	err   error
	errno Errno
}{
	{fs.ErrNotExist, ErrNoent},
	{fs.ErrExist, ErrExist},
	{fs.ErrPermission, ErrAcces},
	{fs.ErrInvalid, ErrInval},
	{fs.ErrClosed, ErrBadf},
	{net.ErrClosed, ErrBadf},
	{io.ErrClosedPipe, ErrPipe},
	{os.ErrDeadlineExceeded, ErrTimedout},
	{errors.ErrUnsupported, ErrNotsup},
}

// ErrnoOf returns the Errno that stands for err.
func ErrnoOf(err error) Errno {
	if err == nil {
		return Success
	}
	if e, ok := errors.AsType[Errno](err); ok {
		return e
	}
	if e, ok := errors.AsType[syscall.Errno](err); ok {
		if errno, ok := systemErrnos[e]; ok {
			return errno
		}
		if errno := numberOf(e); errno != Success {
			return errno
		}
	}
	for _, known := range portableErrors {
		if errors.Is(err, known.err) {
			return known.errno
		}
	}
	return ErrIO
}
