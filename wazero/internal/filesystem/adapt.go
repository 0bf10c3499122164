package filesystem

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

// AdaptFS makes a sys.FS of an fs.FS. It follows every link, and its files do whatever they have methods for.
type AdaptFS struct{ FS fs.FS }

// clean returns the name that package fs has for a path.
func clean(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func statOf(info fs.FileInfo, err error) (wazerosys.Stat_t, sys.Errno) {
	if err != nil {
		return wazerosys.Stat_t{}, sys.UnwrapOSError(err)
	}
	return wazerosys.NewStat_t(info), 0
}

//revive:disable:exported sys.FS explains these methods.

func (a *AdaptFS) String() string { return fmt.Sprint(a.FS) }

func (a *AdaptFS) OpenFile(name string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	return opened(flag, func() (fs.File, error) { return a.FS.Open(clean(name)) }, nil)
}

func (a *AdaptFS) Stat(name string) (wazerosys.Stat_t, sys.Errno) {
	// A file system that adds to a file's details may do so only in Open.
	f, err := a.FS.Open(clean(name))
	if err != nil {
		return statOf(nil, err)
	}
	defer f.Close()
	return statOf(f.Stat())
}

func (a *AdaptFS) Lstat(name string) (wazerosys.Stat_t, sys.Errno) { return a.Stat(name) }
func (*AdaptFS) Readlink(string) (string, sys.Errno)               { return "", sys.ENOSYS }
func (*AdaptFS) Mkdir(string, fs.FileMode) sys.Errno               { return sys.ENOSYS }
func (*AdaptFS) Chmod(string, fs.FileMode) sys.Errno               { return sys.ENOSYS }
func (*AdaptFS) Rename(_, _ string) sys.Errno                      { return sys.ENOSYS }
func (*AdaptFS) Rmdir(string) sys.Errno                            { return sys.ENOSYS }
func (*AdaptFS) Unlink(string) sys.Errno                           { return sys.ENOSYS }
func (*AdaptFS) Link(_, _ string) sys.Errno                        { return sys.ENOSYS }
func (*AdaptFS) Symlink(_, _ string) sys.Errno                     { return sys.ENOSYS }
func (*AdaptFS) Utimens(_ string, _, _ int64) sys.Errno            { return sys.ENOSYS }

// ReadFS refuses every change to a sys.FS.
type ReadFS struct{ sys.FS }

func (r *ReadFS) OpenFile(name string, flag sys.Oflag, perm fs.FileMode) (sys.File, sys.Errno) {
	if flag&(sys.O_RDWR|sys.O_WRONLY|sys.O_CREAT|sys.O_TRUNC) != 0 {
		return nil, sys.EROFS
	}
	f, errno := r.FS.OpenFile(name, flag, perm)
	if errno != 0 {
		return nil, errno
	}
	return readFile{f}, 0
}

func (*ReadFS) Mkdir(string, fs.FileMode) sys.Errno    { return sys.EROFS }
func (*ReadFS) Chmod(string, fs.FileMode) sys.Errno    { return sys.EROFS }
func (*ReadFS) Rename(_, _ string) sys.Errno           { return sys.EROFS }
func (*ReadFS) Rmdir(string) sys.Errno                 { return sys.EROFS }
func (*ReadFS) Unlink(string) sys.Errno                { return sys.EROFS }
func (*ReadFS) Link(_, _ string) sys.Errno             { return sys.EROFS }
func (*ReadFS) Symlink(_, _ string) sys.Errno          { return sys.EROFS }
func (*ReadFS) Utimens(_ string, _, _ int64) sys.Errno { return sys.EROFS }

type readFile struct{ sys.File }

func (readFile) Write([]byte) (int, sys.Errno)         { return 0, sys.EBADF }
func (readFile) Pwrite([]byte, int64) (int, sys.Errno) { return 0, sys.EBADF }
func (readFile) Truncate(int64) sys.Errno              { return sys.EBADF }
func (readFile) Utimens(_, _ int64) sys.Errno          { return sys.EBADF }
