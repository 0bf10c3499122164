package host

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file holds what package os cannot do in POSIX's way: rename and link between two roots,
// rename onto an empty directory, tell unlink from rmdir, and set the times of a link or an open
// file. os.Root opens the directory that holds the entry, and the kernel gets only the entry's
// name, in calls that do not follow a link there.

// withEntry calls use with the directory that holds the entry at name, and the entry's name in it.
// That name keeps a trailing slash, so use must be a call that creates, removes or renames.
func (d *hostDirectory) withEntry(name string, use func(dir int, entry string) error) error {
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	entry := name[len(parent):]
	if strings.TrimRight(entry, "/") == ".." {
		parent, entry = name+"/", "."
	}
	dir, err := d.root.OpenFile(parent+".", os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return rootError(err)
	}
	return errors.Join(withHandle(dir, func(handle int) error { return use(handle, entry) }), dir.Close())
}

// withExisting is withEntry for a call that looks the entry up. There a trailing slash would make
// the kernel follow a link, so os.Root follows it instead.
func (d *hostDirectory) withExisting(name string, use func(dir int, entry string) error) error {
	if strings.HasSuffix(name, "/") {
		name += "."
	}
	return d.withEntry(name, use)
}

func withHandle(f *os.File, use func(handle int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(handle uintptr) {
		for useErr = unix.EINTR; errors.Is(useErr, unix.EINTR); {
			useErr = use(int(handle))
		}
	})
	return errors.Join(err, useErr)
}

func (d *hostDirectory) Unlink(_ Op, name string) error {
	return d.withEntry(name, func(dir int, entry string) error { return unix.Unlinkat(dir, entry, 0) })
}

func (d *hostDirectory) Rmdir(_ Op, name string) error {
	return d.withEntry(name, func(dir int, entry string) error {
		return unix.Unlinkat(dir, entry, unix.AT_REMOVEDIR)
	})
}

func (d *hostDirectory) Symlink(_ Op, target, name string) error {
	return d.withEntry(name, func(dir int, entry string) error { return unix.Symlinkat(target, dir, entry) })
}

func (d *hostDirectory) Rename(_ Op, name string, to WritableDirectory, newName string) error {
	return d.withEntry(name, func(dir int, entry string) error {
		return to.(*hostDirectory).withEntry(newName, func(newDir int, newEntry string) error {
			return unix.Renameat(dir, entry, newDir, newEntry)
		})
	})
}

func (d *hostDirectory) Link(_ Op, name string, to WritableDirectory, newName string) error {
	return d.withExisting(name, func(dir int, entry string) error {
		return to.(*hostDirectory).withEntry(newName, func(newDir int, newEntry string) error {
			return unix.Linkat(dir, entry, newDir, newEntry, 0)
		})
	})
}

func (d *hostDirectory) setLinkTimes(name string, times Times) error {
	return d.withExisting(name, func(dir int, entry string) error {
		return unix.UtimesNanoAt(dir, entry, times.timespecs(), unix.AT_SYMLINK_NOFOLLOW)
	})
}

func setFileTimes(f *os.File, times Times) error {
	return withHandle(f, func(handle int) error {
		return unix.UtimesNanoAt(handle, "", times.timespecs(), unix.AT_EMPTY_PATH)
	})
}

func (times Times) timespecs() []unix.Timespec {
	specs := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}
	for i, t := range []time.Time{times.Accessed, times.Modified} {
		if !t.IsZero() {
			specs[i] = unix.NsecToTimespec(t.UnixNano())
		}
	}
	return specs
}

func setAppend(f *os.File, on bool) error {
	return withHandle(f, func(handle int) error {
		flags, err := unix.FcntlInt(uintptr(handle), unix.F_GETFL, 0)
		if err != nil {
			return err
		}
		if flags &^= unix.O_APPEND; on {
			flags |= unix.O_APPEND
		}
		_, err = unix.FcntlInt(uintptr(handle), unix.F_SETFL, flags)
		return err
	})
}

func allocate(f *os.File, offset, length int64) error {
	return withHandle(f, func(handle int) error { return unix.Fallocate(handle, 0, offset, length) })
}

func isTerminal(f *os.File) bool {
	return withHandle(f, func(handle int) error {
		_, err := unix.IoctlGetTermios(handle, unix.TCGETS)
		return err
	}) == nil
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
