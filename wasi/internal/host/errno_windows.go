package host

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

// systemErrnos has the errors that Windows gives. The names of POSIX in package syscall are Go's own there.
var systemErrnos = func() map[syscall.Errno]Errno {
	errnos := make(map[syscall.Errno]Errno)
	for posix, codes := range map[syscall.Errno][]syscall.Errno{
		syscall.EACCES:        {windows.ERROR_ACCESS_DENIED, windows.ERROR_NETWORK_ACCESS_DENIED, windows.WSAEACCES},
		syscall.EADDRINUSE:    {windows.WSAEADDRINUSE},
		syscall.EADDRNOTAVAIL: {windows.WSAEADDRNOTAVAIL},
		syscall.EAFNOSUPPORT:  {windows.WSAEAFNOSUPPORT},
		syscall.EAGAIN:        {windows.WSAEWOULDBLOCK},
		syscall.EBADF:         {windows.ERROR_INVALID_HANDLE},
		syscall.EBUSY:         {windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_USER_MAPPED_FILE, windows.ERROR_BUSY},
		syscall.ECONNABORTED:  {windows.WSAECONNABORTED, windows.ERROR_CONNECTION_ABORTED},
		syscall.ECONNREFUSED:  {windows.WSAECONNREFUSED, windows.ERROR_CONNECTION_REFUSED},
		syscall.ECONNRESET:    {windows.WSAECONNRESET, windows.ERROR_NETNAME_DELETED},
		syscall.EDQUOT:        {windows.ERROR_DISK_QUOTA_EXCEEDED},
		syscall.EEXIST:        {windows.ERROR_ALREADY_EXISTS, windows.ERROR_FILE_EXISTS},
		syscall.EFBIG:         {windows.ERROR_FILE_TOO_LARGE},
		syscall.EHOSTUNREACH:  {windows.WSAEHOSTUNREACH},
		syscall.EINVAL:        {windows.ERROR_INVALID_PARAMETER, windows.ERROR_INVALID_NAME, windows.ERROR_NEGATIVE_SEEK, windows.WSAEINVAL},
		syscall.EMFILE:        {windows.ERROR_TOO_MANY_OPEN_FILES, windows.WSAEMFILE},
		syscall.EMLINK:        {windows.ERROR_TOO_MANY_LINKS},
		syscall.EMSGSIZE:      {windows.WSAEMSGSIZE},
		syscall.ENAMETOOLONG:  {windows.ERROR_FILENAME_EXCED_RANGE},
		syscall.ENETDOWN:      {windows.WSAENETDOWN},
		syscall.ENETRESET:     {windows.WSAENETRESET},
		syscall.ENETUNREACH:   {windows.WSAENETUNREACH},
		syscall.ENOBUFS:       {windows.WSAENOBUFS},
		syscall.ENOENT:        {windows.ERROR_FILE_NOT_FOUND, windows.ERROR_PATH_NOT_FOUND, windows.ERROR_DELETE_PENDING},
		syscall.ENOMEM:        {windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_OUTOFMEMORY, windows.ERROR_NO_SYSTEM_RESOURCES},
		syscall.ENOSPC:        {windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL},
		syscall.ENOTCONN:      {windows.WSAENOTCONN},
		syscall.ENOTEMPTY:     {windows.ERROR_DIR_NOT_EMPTY},
		syscall.ENOTSUP:       {windows.ERROR_NOT_SUPPORTED, windows.ERROR_INVALID_FUNCTION},
		syscall.ENXIO:         {windows.ERROR_CANT_ACCESS_FILE}, // such as a socket
		syscall.EPERM:         {windows.ERROR_PRIVILEGE_NOT_HELD},
		syscall.EPIPE:         {windows.ERROR_BROKEN_PIPE, windows.ERROR_NO_DATA, windows.ERROR_PIPE_NOT_CONNECTED, windows.WSAESHUTDOWN},
		syscall.EROFS:         {windows.ERROR_WRITE_PROTECT},
		syscall.ETIMEDOUT:     {windows.WSAETIMEDOUT},
		syscall.EXDEV:         {windows.ERROR_NOT_SAME_DEVICE},
	} {
		for _, code := range codes {
			errnos[code] = numberOf(posix)
		}
	}
	errnos[windows.ERROR_DIRECTORY] = ErrNotdir // syscall.ENOTDIR is ERROR_PATH_NOT_FOUND
	return errnos
}()

// fromStatus converts the result of a call of the kernel. Its own conversion loses the first few.
func fromStatus(err error) error {
	status, ok := errors.AsType[windows.NTStatus](err)
	if !ok {
		return err
	}
	switch status {
	case windows.STATUS_REPARSE_POINT_ENCOUNTERED:
		return ErrLoop
	case windows.STATUS_FILE_IS_A_DIRECTORY:
		return ErrIsdir
	case windows.STATUS_DELETE_PENDING, windows.STATUS_FILE_DELETED:
		return ErrNoent
	}
	return status.Errno()
}
