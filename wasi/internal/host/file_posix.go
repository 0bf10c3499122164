//go:build darwin || freebsd || (linux && pith_posix)

package host

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// file takes the handle over. Package os would give it to kqueue if it were non-blocking, and that
// reports every change to a file.
func (h handle) file(kind fs.FileMode) *os.File {
	if kind == regularFile || kind == fs.ModeDir {
		_ = h.setFlag(unix.O_NONBLOCK, false) // which only saves time
	}
	return os.NewFile(uintptr(h), "")
}

func (h handle) truncate(size int64) error { return unix.Ftruncate(int(h), size) }

// readEntries returns the next few entries, or none at the end. Only package os can keep a place
// in a directory on macOS, and it does not tell inode numbers.
func (d *hostDirectory) readEntries(restart bool) ([]Entry, error) {
	if restart {
		if _, err := d.file.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
	}
	found, err := d.file.ReadDir(8)
	entries := make([]Entry, len(found))
	for i, e := range found {
		stat, _ := d.statEntry(e.Name()) // Zero stands for a number that is not known.
		entries[i] = Entry{e.Name(), stat.Inode, e.Type()}
	}
	return entries, ignoreEOF(err)
}
