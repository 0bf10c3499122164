// Package sys describes file systems that a guest can change, in the terms of POSIX. Package sysfs mounts them.
package sys

import (
	"fmt"
	"io/fs"
	"math"

	"github.com/tetratelabs/wazero/sys"
)

// An FS has the calls of POSIX that take a path, which is relative to its root. Embed [UnimplementedFS] in one.
type FS interface {
	OpenFile(path string, flag Oflag, perm fs.FileMode) (File, Errno)
	Lstat(path string) (sys.Stat_t, Errno)
	Stat(path string) (sys.Stat_t, Errno)
	Mkdir(path string, perm fs.FileMode) Errno
	Chmod(path string, perm fs.FileMode) Errno
	Rename(from, to string) Errno
	Rmdir(path string) Errno
	Unlink(path string) Errno
	Link(oldPath, newPath string) Errno
	Symlink(oldPath, linkName string) Errno
	Readlink(path string) (string, Errno)
	// Utimens follows a link, and leaves a time alone if it is given as [UTIME_OMIT].
	Utimens(path string, atim, mtim int64) Errno
}

// A File has the calls of POSIX that take a descriptor. Embed [UnimplementedFile] in one.
type File interface {
	Dev() (uint64, Errno)
	Ino() (sys.Inode, Errno)
	IsDir() (bool, Errno)
	IsAppend() bool
	SetAppend(enable bool) Errno
	Stat() (sys.Stat_t, Errno)
	// Read and Pread give no bytes and no error at the end.
	Read(buf []byte) (n int, errno Errno)
	Pread(buf []byte, off int64) (n int, errno Errno)
	Seek(offset int64, whence int) (newOffset int64, errno Errno)
	// Readdir returns the next n entries, or all that are left if n is not positive.
	Readdir(n int) (dirents []Dirent, errno Errno)
	Write(buf []byte) (n int, errno Errno)
	Pwrite(buf []byte, off int64) (n int, errno Errno)
	Truncate(size int64) Errno
	Sync() Errno
	Datasync() Errno
	Utimens(atim, mtim int64) Errno
	Close() Errno
}

// A FileType has only the bits of [fs.ModeType].
type FileType = fs.FileMode

// A Dirent is a name in a directory.
type Dirent struct {
	Ino  sys.Inode
	Name string
	Type FileType
}

// IsDir reports whether it is a directory's.
func (d *Dirent) IsDir() bool { return d.Type == fs.ModeDir }

func (d *Dirent) String() string {
	return fmt.Sprintf("name=%s, type=%v, ino=%d", d.Name, d.Type, d.Ino)
}

//revive:disable:var-naming The names are POSIX's.

// UTIME_OMIT stands for a time that is not to be set.
const UTIME_OMIT int64 = math.MinInt64

// An Oflag is one of the first three of these, with any of the others.
type Oflag uint32

// These mean what they do in POSIX.
const (
	O_RDONLY Oflag = 0
	O_RDWR   Oflag = 1
	O_WRONLY Oflag = 2

	O_APPEND    Oflag = 1 << 3
	O_CREAT     Oflag = 1 << 4
	O_DIRECTORY Oflag = 1 << 5
	O_DSYNC     Oflag = 1 << 6
	O_EXCL      Oflag = 1 << 7
	O_NOFOLLOW  Oflag = 1 << 8
	O_NONBLOCK  Oflag = 1 << 9
	O_RSYNC     Oflag = 1 << 10
	O_SYNC      Oflag = 1 << 11
	O_TRUNC     Oflag = 1 << 12
)

// A Pflag is a set of things to wait for.
type Pflag uint32

// These are being able to read, and to write.
const (
	POLLIN Pflag = 1 << iota
	POLLOUT
)

// A Pollable can be waited for. Pith has no need of that, since it reads standard input on another goroutine.
type Pollable interface {
	Poll(flag Pflag, timeoutMillis int32) (ready bool, errno Errno)
}

// A PollableFile is a File that can be waited for. Pith takes every file of an FS to be ready.
type PollableFile interface {
	File
	Pollable
	IsNonblock() bool
	SetNonblock(enable bool) Errno
}
