//go:build linux && !pith_posix

package host

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openBeneath opens a path that must stay below h, or gives ErrPerm.
func (h handle) openBeneath(path string, how OpenMode) (handle, error) {
	return h.openat2(path, how.flags())
}

func (h handle) statBeneath(path string, follow bool) (Stat, error) {
	flags := unix.O_PATH | unix.O_CLOEXEC
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	found, err := h.openat2(path, flags)
	if err != nil {
		return Stat{}, err
	}
	defer found.close()
	return found.stat()
}

func (h handle) openat2(path string, flags int) (handle, error) {
	how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = newFileMode
	}
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat2(int(h), path, &how)
		return err
	})
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.EXDEV:
		return noHandle, ErrPerm
	case unix.ENOSYS, unix.EPERM: // what filters answer, and kernels before 5.6
	case unix.EAGAIN: // something, anywhere, was renamed while the kernel resolved a ".."
	case unix.ELOOP: // the kernel counts links twice if it has to start again
	default:
		return handle(fd), err
	}
	return noHandle, errMustWalk
}

// file takes the handle over.
func (h handle) file(fs.FileMode) *os.File { return os.NewFile(uintptr(h), "") }

func (h handle) reserve(offset, length int64) error { return unix.Fallocate(int(h), 0, offset, length) }

// The offsets of the fields of struct linux_dirent64.
const (
	direntInode  = 0
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

// readEntries returns the next few entries, or none at the end.
func (d *hostDirectory) readEntries(restart bool) (entries []Entry, err error) {
	if restart {
		if _, err := d.file.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
	}
	var buffer [leastBuffer]byte
	var n int
	err = withHandle(d.file, func(h handle) (err error) {
		n, err = unix.Getdents(int(h), buffer[:])
		return err
	})
	for rest := buffer[:max(n, 0)]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[direntLength:]):] {
		entries = append(entries, d.entryOf(rest))
	}
	return entries, err
}

func (d *hostDirectory) entryOf(dirent []byte) Entry {
	entry := Entry{
		Name:  unix.ByteSliceToString(dirent[direntName:]),
		Inode: binary.NativeEndian.Uint64(dirent[direntInode:]),
		Type:  types[dirent[direntType]&15],
	}
	if dirent[direntType] == unix.DT_UNKNOWN && isListed(entry.Name) { // as some file systems always say
		if stat, err := d.statEntry(entry.Name); err == nil {
			entry.Type = stat.Type
		}
	}
	return entry
}
