package sys

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
)

// An Errno is the result of an operation on files. Zero is success.
type Errno uint16

// These mean what they do in POSIX.
const (
	EACCES Errno = iota + 1
	EAGAIN
	EBADF
	EEXIST
	EFAULT
	EINTR
	EINVAL
	EIO
	EISDIR
	ELOOP
	ENAMETOOLONG
	ENOENT
	ENOSYS
	ENOTDIR
	ERANGE
	ENOTEMPTY
	ENOTSOCK
	ENOTSUP
	EPERM
	EROFS
)

var systemErrnos = [...]syscall.Errno{
	EACCES: syscall.EACCES, EAGAIN: syscall.EAGAIN, EBADF: syscall.EBADF, EEXIST: syscall.EEXIST, EFAULT: syscall.EFAULT,
	EINTR: syscall.EINTR, EINVAL: syscall.EINVAL, EIO: syscall.EIO, EISDIR: syscall.EISDIR, ELOOP: syscall.ELOOP,
	ENAMETOOLONG: syscall.ENAMETOOLONG, ENOENT: syscall.ENOENT, ENOSYS: syscall.ENOSYS, ENOTDIR: syscall.ENOTDIR,
	ERANGE: syscall.ERANGE, ENOTEMPTY: syscall.ENOTEMPTY, ENOTSOCK: syscall.ENOTSOCK, ENOTSUP: syscall.ENOTSUP,
	EPERM: syscall.EPERM, EROFS: syscall.EROFS,
}

// Error uses the system's words.
func (e Errno) Error() string {
	switch {
	case e == 0:
		return "success"
	case int(e) >= len(systemErrnos):
		return fmt.Sprintf("Errno(%d)", e)
	}
	return systemErrnos[e].Error()
}

// Unwrap returns the system's [syscall.Errno], or nil for success.
func (e Errno) Unwrap() error {
	switch {
	case e == 0:
		return nil
	case int(e) >= len(systemErrnos):
		return syscall.EIO
	}
	return systemErrnos[e]
}

// UnwrapOSError returns the Errno for an error of package os or fs. That is zero for nil and for [io.EOF], and EIO if none fits.
func UnwrapOSError(err error) Errno {
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if e, ok := errors.AsType[Errno](err); ok {
		return e
	}
	for e := EACCES; int(e) < len(systemErrnos); e++ {
		if errors.Is(err, systemErrnos[e]) {
			return e
		}
	}
	for portable, e := range portableErrors {
		if errors.Is(err, portable) {
			return e
		}
	}
	return EIO
}

var portableErrors = map[error]Errno{
	fs.ErrInvalid: EINVAL, fs.ErrPermission: EPERM, fs.ErrExist: EEXIST, fs.ErrNotExist: ENOENT, fs.ErrClosed: EBADF,
}
