package host

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// hostDirectory is a directory of the host.
type hostDirectory struct {
	file *os.File
	// unreadable says that it is open only to look names up.
	unreadable bool
	permit     permit
}

// OpenDirectory opens a directory of the host, which need not be readable.
func OpenDirectory(path string) (WritableDirectory, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	unreadable := errors.Is(err, unix.EACCES)
	if unreadable {
		f, err = os.OpenFile(path, lookUp, 0)
	}
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return &hostDirectory{file: f, unreadable: unreadable}, nil
}

func (d *hostDirectory) Close() error {
	defer d.permit.release()
	return d.file.Close()
}

func (d *hostDirectory) Stat() (stat Stat, err error) {
	err = withHandle(d.file, func(h handle) (err error) {
		stat, err = h.stat()
		return err
	})
	return stat, err
}

func (d *hostDirectory) SetTimes(times Times) error {
	if d.unreadable {
		return withHandle(d.file, func(dir handle) error { return times.setAt(dir, ".") })
	}
	return setFileTimes(d.file, times)
}

func (d *hostDirectory) Sync(op Op) error {
	if d.unreadable {
		return ErrAcces
	}
	return op.sync(d.file)
}

// open returns a handle for the caller to close.
func (d *hostDirectory) open(op Op, path string, flags int) (opened handle, err error) {
	err = withHandle(d.file, func(root handle) (err error) {
		opened, err = openBeneath(op, root, path, flags)
		return err
	})
	return opened, err
}

// statEntry describes a name in the directory, and follows no link.
func (d *hostDirectory) statEntry(name string) (Stat, error) {
	var stat unix.Stat_t
	err := withHandle(d.file, func(dir handle) error { return unix.Fstatat(int(dir), name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return hostStat(&stat), err
}

func (d *hostDirectory) StatAt(op Op, path string, follow bool) (Stat, error) {
	if path != ".." && !strings.Contains(path, "/") { // one system call in place of three
		if stat, err := d.statEntry(path); !follow || stat.Type != fs.ModeSymlink {
			return stat, err
		}
	}
	h, err := d.open(op, path, unix.O_PATH|followFlag(follow))
	if err != nil {
		return Stat{}, err
	}
	defer h.close()
	return h.stat()
}

func followFlag(follow bool) int {
	if follow {
		return 0
	}
	return unix.O_NOFOLLOW
}

// withEntry calls use with the directory that holds the entry at name, and the entry's name in it.
// That name keeps a trailing slash, so use must be a call that creates, removes or renames: those
// never follow a link there.
func (d *hostDirectory) withEntry(op Op, name string, use func(dir handle, entry string) error) error {
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	entry := name[len(parent):]
	if strings.TrimRight(entry, "/") == ".." {
		parent, entry = name, "."
	}
	if parent == "" {
		return withHandle(d.file, func(dir handle) error { return use(dir, entry) })
	}
	dir, err := d.open(op, parent, lookUp)
	if err != nil {
		return err
	}
	defer dir.close()
	return uninterrupted(func() error { return use(dir, entry) })
}

// withExisting is withEntry for a call that looks the entry up, and must be told to follow no link.
// A trailing slash would make the kernel follow one all the same.
func (d *hostDirectory) withExisting(op Op, name string, follow bool, use func(dir handle, entry string) error) error {
	if !follow && !strings.HasSuffix(name, "/") {
		return d.withEntry(op, name, use)
	}
	return withHandle(d.file, func(root handle) error {
		w := newWalk(root)
		defer w.close()
		w.follow = follow
		entry, mustBeDirectory, err := w.resolve(op, name)
		if err != nil {
			return err
		}
		if mustBeDirectory {
			h, err := w.dir.openEntry(entry, lookUp)
			if err != nil {
				return err
			}
			h.close()
		}
		return use(w.dir, entry)
	})
}

func (d *hostDirectory) Readlink(op Op, name string) (target string, err error) {
	err = d.withExisting(op, name, false, func(dir handle, entry string) (err error) {
		target, err = dir.readlink(entry)
		return err
	})
	return target, err
}

func (d *hostDirectory) Mkdir(op Op, name string) error {
	return d.withEntry(op, name, func(dir handle, entry string) error { return unix.Mkdirat(int(dir), entry, newDirectoryMode) })
}

func (d *hostDirectory) Unlink(op Op, name string) error {
	return d.withEntry(op, name, func(dir handle, entry string) error { return unix.Unlinkat(int(dir), entry, 0) })
}

func (d *hostDirectory) Rmdir(op Op, name string) error {
	return d.withEntry(op, name, func(dir handle, entry string) error { return unix.Unlinkat(int(dir), entry, unix.AT_REMOVEDIR) })
}

func (d *hostDirectory) Symlink(op Op, target, name string) error {
	return d.withEntry(op, name, func(dir handle, entry string) error { return unix.Symlinkat(target, int(dir), entry) })
}

func (d *hostDirectory) Rename(op Op, name string, to WritableDirectory, newName string) error {
	return d.withEntry(op, name, func(dir handle, entry string) error {
		return to.(*hostDirectory).withEntry(op, newName, func(newDir handle, newEntry string) error {
			return unix.Renameat(int(dir), entry, int(newDir), newEntry)
		})
	})
}

func (d *hostDirectory) Link(op Op, name string, to WritableDirectory, newName string) error {
	return d.withExisting(op, name, false, func(dir handle, entry string) error {
		return to.(*hostDirectory).withEntry(op, newName, func(newDir handle, newEntry string) error {
			return unix.Linkat(int(dir), entry, int(newDir), newEntry, 0)
		})
	})
}

func (d *hostDirectory) SetTimesAt(op Op, name string, follow bool, times Times) error {
	return d.withExisting(op, name, follow, times.setAt)
}

// The offsets of the fields of struct linux_dirent64.
const (
	direntInode  = 0
	direntNext   = 8
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

// list takes the kernel's offsets for places, which stay valid when entries are removed.
func (d *hostDirectory) list(from place, visit func(Entry, place) bool) error {
	if d.unreadable {
		return ErrAcces
	}
	if _, err := d.file.Seek(int64(from), io.SeekStart); err != nil {
		return err
	}
	buffer := make([]byte, 8<<10)
	for {
		var n int
		err := withHandle(d.file, func(h handle) (err error) {
			n, err = unix.Getdents(int(h), buffer)
			return err
		})
		switch {
		case errors.Is(err, unix.ENOENT), err == nil && n == 0: // a directory that has been removed is empty
			return nil
		case err != nil:
			return err
		}
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[direntLength:]):] {
			entry := d.entryOf(rest)
			if entry.Name != "." && entry.Name != ".." && !visit(entry, place(binary.NativeEndian.Uint64(rest[direntNext:]))) {
				return nil
			}
		}
	}
}

func (d *hostDirectory) entryOf(dirent []byte) Entry {
	entry := Entry{
		Name:  unix.ByteSliceToString(dirent[direntName:]),
		Inode: binary.NativeEndian.Uint64(dirent[direntInode:]),
		Type:  types[dirent[direntType]&15],
	}
	if dirent[direntType] == unix.DT_UNKNOWN { // as some file systems always say
		if stat, err := d.statEntry(entry.Name); err == nil {
			entry.Type = stat.Type
		}
	}
	return entry
}
