package wasi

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

// errno is what a WASI function returns. It is also an error, so that code which knows the exact
// answer can pass it up beside the host's own errors.
type errno uint32

const (
	success        errno = 0
	errAcces       errno = 2
	errAgain       errno = 6
	errBadf        errno = 8
	errExist       errno = 20
	errFault       errno = 21
	errFbig        errno = 22
	errIntr        errno = 27 // see call.interruption
	errInval       errno = 28
	errIO          errno = 29
	errIsdir       errno = 31
	errLoop        errno = 32
	errMfile       errno = 33
	errNametoolong errno = 37
	errNoent       errno = 44
	errNotconn     errno = 53
	errNotdir      errno = 54
	errNotsock     errno = 57
	errNotsup      errno = 58
	errPerm        errno = 63
	errPipe        errno = 64
	errRofs        errno = 69
	errSpipe       errno = 70
	errTimedout    errno = 73
	errNotcapable  errno = 76
)

func (e errno) Error() string { return "WASI errno " + strconv.Itoa(int(e)) }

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

// portableErrors are what file systems and streams that are written in Go return.
var portableErrors = []struct {
	err   error
	errno errno
}{
	{fs.ErrNotExist, errNoent},
	{fs.ErrExist, errExist},
	{fs.ErrPermission, errAcces},
	{fs.ErrInvalid, errInval},
	{fs.ErrClosed, errBadf},
	{net.ErrClosed, errBadf},
	{io.ErrClosedPipe, errPipe},
	{os.ErrDeadlineExceeded, errTimedout},
	{errors.ErrUnsupported, errNotsup},
}

func toErrno(err error) errno {
	if err == nil {
		return success
	}
	if e, ok := errors.AsType[errno](err); ok {
		return e
	}
	if e, ok := errors.AsType[syscall.Errno](err); ok {
		if i := slices.Index(hostErrnos[:], e); i > 0 {
			return errno(i)
		}
	}
	for _, known := range portableErrors {
		if errors.Is(err, known.err) {
			return known.errno
		}
	}
	return errIO
}
