package host

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// handle is a descriptor of the host's.
type handle int

const (
	noHandle handle = -1
	// The modes of new files and directories, before the umask.
	newFileMode      = 0o666
	newDirectoryMode = 0o777
)

// uninterrupted repeats a system call that a signal cuts short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// withHandle calls use with the descriptor of a file or socket, which stays open meanwhile.
func withHandle(c syscall.Conn, use func(handle) error) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) {
		useErr = uninterrupted(func() error { return use(handle(fd)) })
	})
	return cmp.Or(err, useErr)
}

// close is for a handle that nothing was written to, and so has no error to tell.
func (h handle) close() { _ = unix.Close(int(h)) }

// openEntry opens a name in a directory, and follows no link.
func (h handle) openEntry(name string, flags int) (handle, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat(int(h), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, newFileMode)
		return err
	})
	return handle(fd), err
}

func (h handle) readlink(name string) (string, error) {
	var target [unix.PathMax]byte
	var n int
	err := uninterrupted(func() (err error) {
		n, err = unix.Readlinkat(int(h), name, target[:])
		return err
	})
	if err != nil {
		return "", err
	}
	return string(target[:n]), nil
}

func (h handle) stat() (Stat, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(int(h), &stat) })
	return hostStat(&stat), err
}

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
		stat.Accessed = time.Unix(host.Atim.Unix())
		stat.Changed = time.Unix(host.Ctim.Unix())
	}
}

// widen is for fields whose size depends on the processor.
func widen[T uint32 | uint64](n T) uint64 { return uint64(n) }
