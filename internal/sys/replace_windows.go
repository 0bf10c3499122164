package sys

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const (
	// Windows denies access to a name whose file is on its way out, or is being read by another program, such as
	// one that looks for viruses. That is taken to be final only after patience.
	patience   = 2 * time.Second
	retryPause = 5 * time.Millisecond
)

// LockName waits for a lock on a path that lasts until unlock is called or the process dies. It is a file
// beside it that nobody else can open. If that cannot be made, neither can the path's.
func LockName(path string) (unlock func()) {
	name, _ := windows.UTF16PtrFromString(path + ".lock") // It is nil for a path that cannot be.
	for start := time.Now(); name != nil; time.Sleep(retryPause) {
		lock, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS,
			windows.FILE_FLAG_DELETE_ON_CLOSE|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
		if err == nil {
			return func() { _ = windows.CloseHandle(lock) }
		}
		if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			start = time.Now()
		} else if !mayPass(err, start) {
			break
		}
	}
	return func() {}
}

func mayPass(err error, start time.Time) bool {
	return (errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)) && time.Since(start) < patience
}

// Rename replaces a file, once those who read it have closed it.
func Rename(from, to string) error {
	for start := time.Now(); ; time.Sleep(retryPause) {
		if err := os.Rename(from, to); !mayPass(err, start) {
			return err
		}
	}
}

// OpenReplaceable opens a file to read, and lets others rename and remove it meanwhile.
func OpenReplaceable(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	var h windows.Handle
	if err == nil {
		const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
		h, err = windows.CreateFile(name, windows.GENERIC_READ, share, nil, windows.OPEN_EXISTING, 0, 0)
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}
