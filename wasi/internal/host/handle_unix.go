//go:build linux || darwin || freebsd

package host

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type handle int

const (
	noHandle handle = -1
	// The modes of new files and directories, before the umask.
	newFileMode      = 0o666
	newDirectoryMode = 0o777
)

// systemErrnos has the numbers that hostErrnos lacks.
var systemErrnos map[syscall.Errno]Errno

// close is for a handle that nothing was written to, and so has no error to tell.
func (h handle) close() { _ = unix.Close(int(h)) }

// flags leaves out O_APPEND. Package os refuses WriteAt on a file that had it when opened, even
// once it is off.
func (how OpenMode) flags() int {
	flags := unix.O_CLOEXEC
	for _, flag := range [...]struct {
		on    bool
		value int
	}{
		{how.onlyToSearch, openToSearch}, {!how.onlyToSearch, unix.O_NONBLOCK | unix.O_NOCTTY},
		{how.Write && how.Read, unix.O_RDWR}, {how.Write && !how.Read, unix.O_WRONLY},
		{how.Create, unix.O_CREAT}, {how.mustBeNew(), unix.O_EXCL}, {!how.Follow, unix.O_NOFOLLOW},
		{how.Truncate, unix.O_TRUNC}, {how.Directory, unix.O_DIRECTORY}, {how.Sync, unix.O_SYNC},
	} {
		if flag.on {
			flags |= flag.value
		}
	}
	return flags
}

// openRoot opens a path of the host's own.
func openRoot(path string, how OpenMode) (handle, error) {
	return handle(unix.AT_FDCWD).open(path, how.flags())
}

func (h handle) open(path string, flags int) (handle, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat(int(h), path, flags, newFileMode)
		return err
	})
	return handle(fd), err
}

func (h handle) openEntry(name string, how OpenMode) (handle, error) {
	opened, err := h.open(name, how.flags()|unix.O_NOFOLLOW)
	if errors.Is(err, errIsLink) {
		return noHandle, ErrLoop
	}
	return opened, err
}

func (h handle) readlink(name string) (string, error) {
	var target [unix.PathMax]byte
	var n int
	err := uninterrupted(func() (err error) {
		n, err = unix.Readlinkat(int(h), name, target[:])
		return err
	})
	switch {
	case err != nil:
		return "", err
	case n == 0: // Linux cannot make such a link, and no system follows one
		return "", ErrNoent
	}
	return string(target[:n]), nil
}

func (h handle) mkdir(name string) error { return unix.Mkdirat(int(h), name, newDirectoryMode) }

func (h handle) unlink(name string) error { return unix.Unlinkat(int(h), name, 0) }

func (h handle) rmdir(name string) error { return unix.Unlinkat(int(h), name, unix.AT_REMOVEDIR) }

func (h handle) symlink(target, name string, _ func() bool) error {
	return unix.Symlinkat(target, int(h), name)
}

func (h handle) rename(name string, newDir handle, newName string) error {
	return unix.Renameat(int(h), name, int(newDir), newName)
}

func (h handle) link(name string, newDir handle, newName string) error {
	return unix.Linkat(int(h), name, int(newDir), newName, 0)
}

func (h handle) setEntryTimes(name string, times Times) error {
	specs := times.timespecs()
	return unix.UtimesNanoAt(int(h), name, specs[:], unix.AT_SYMLINK_NOFOLLOW)
}

func (h handle) stat() (Stat, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(int(h), &stat) })
	return hostStat(&stat), err
}

func (h handle) statEntry(name string) (Stat, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(int(h), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return hostStat(&stat), err
}

func isListed(name string) bool { return name != "." && name != ".." }

// types gives the type of file for each type of directory entry.
var types = [16]fs.FileMode{
	unix.DT_UNKNOWN: fs.ModeIrregular, unix.DT_REG: regularFile, unix.DT_DIR: fs.ModeDir, unix.DT_LNK: fs.ModeSymlink,
	unix.DT_BLK: fs.ModeDevice, unix.DT_CHR: characterDevice, unix.DT_FIFO: fs.ModeNamedPipe, unix.DT_SOCK: fs.ModeSocket,
}

func hostStat(stat *unix.Stat_t) Stat {
	return Stat{
		Identity: Identity{widen(stat.Dev), stat.Ino},
		Type:     types[stat.Mode&unix.S_IFMT>>12], // as IFTODT has it
		Links:    widen(stat.Nlink),
		Size:     uint64(max(0, stat.Size)),
		Accessed: time.Unix(stat.Atim.Unix()), Modified: time.Unix(stat.Mtim.Unix()), Changed: time.Unix(stat.Ctim.Unix()),
	}
}

// addHostStat adds what the kernel knows beyond fs.FileInfo, if info came from the kernel.
func addHostStat(stat *Stat, info fs.FileInfo) {
	if host, ok := info.Sys().(*syscall.Stat_t); ok {
		stat.Identity = Identity{widen(host.Dev), host.Ino}
		stat.Links = widen(host.Nlink)
		accessed, changed := otherTimes(host)
		stat.Accessed, stat.Changed = time.Unix(accessed.Unix()), time.Unix(changed.Unix())
	}
}

// widen is for fields whose type depends on the system or the processor.
func widen[T uint16 | uint32 | uint64 | int32 | int64](n T) uint64 { return uint64(n) }
