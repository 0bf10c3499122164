package filesystem

import (
	"cmp"
	"io/fs"
	"os"
	"time"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

// A Dir is a directory of the host, as a sys.FS. Having no way to be closed, it is opened for each call.
type Dir string

func (d Dir) name() string { return cmp.Or(string(d), ".") }

func within[T any](d Dir, use func(*os.Root) (T, error)) (value T, err error) {
	root, err := os.OpenRoot(d.name())
	if err != nil {
		return value, err
	}
	defer root.Close()
	return use(root)
}

func (d Dir) change(apply func(*os.Root) error) sys.Errno {
	_, err := within(d, func(r *os.Root) (struct{}, error) { return struct{}{}, apply(r) })
	return sys.UnwrapOSError(err)
}

//revive:disable:exported sys.FS explains these methods.

func (d Dir) OpenFile(name string, flag sys.Oflag, perm fs.FileMode) (sys.File, sys.Errno) {
	if flag&sys.O_NOFOLLOW != 0 {
		if stat, _ := d.Lstat(name); stat.Mode.Type() == fs.ModeSymlink {
			return nil, sys.ELOOP
		}
	}
	osFlag := 0
	for portable, own := range flags {
		if flag&own != 0 {
			osFlag |= portable
		}
	}
	open := func() (fs.File, error) {
		return within(d, func(r *os.Root) (fs.File, error) { return r.OpenFile(clean(name), osFlag, perm) })
	}
	return opened(flag, open, func(atim, mtim int64) sys.Errno { return d.Utimens(name, atim, mtim) })
}

func (d Dir) Lstat(name string) (wazerosys.Stat_t, sys.Errno) {
	return statOf(within(d, func(r *os.Root) (fs.FileInfo, error) { return r.Lstat(clean(name)) }))
}

func (d Dir) Stat(name string) (wazerosys.Stat_t, sys.Errno) {
	return statOf(within(d, func(r *os.Root) (fs.FileInfo, error) { return r.Stat(clean(name)) }))
}

func (d Dir) Readlink(name string) (string, sys.Errno) {
	return counted(within(d, func(r *os.Root) (string, error) { return fs.ReadLink(r.FS(), clean(name)) }))
}

func (d Dir) Mkdir(name string, perm fs.FileMode) sys.Errno {
	return d.change(func(r *os.Root) error { return r.Mkdir(clean(name), perm) })
}

func (d Dir) Chmod(name string, perm fs.FileMode) sys.Errno {
	return d.change(func(r *os.Root) error { return r.Chmod(clean(name), perm) })
}

func (d Dir) Rename(from, to string) sys.Errno {
	return d.change(func(r *os.Root) error { return r.Rename(clean(from), clean(to)) })
}

func (d Dir) Link(from, to string) sys.Errno {
	return d.change(func(r *os.Root) error { return r.Link(clean(from), clean(to)) })
}

func (d Dir) Symlink(target, name string) sys.Errno {
	return d.change(func(r *os.Root) error { return r.Symlink(target, clean(name)) })
}

func (d Dir) Rmdir(name string) sys.Errno  { return d.remove(name, true, sys.ENOTDIR) }
func (d Dir) Unlink(name string) sys.Errno { return d.remove(name, false, sys.EISDIR) }

func (d Dir) remove(name string, isDir bool, wrongKind sys.Errno) sys.Errno {
	if stat, errno := d.Lstat(name); errno != 0 || stat.Mode.IsDir() != isDir {
		return cmp.Or(errno, wrongKind)
	}
	return d.change(func(r *os.Root) error { return r.Remove(clean(name)) })
}

func (d Dir) Utimens(name string, atim, mtim int64) sys.Errno {
	timeOf := func(nanos int64) time.Time {
		if nanos == sys.UTIME_OMIT {
			return time.Time{}
		}
		return time.Unix(0, nanos)
	}
	return d.change(func(r *os.Root) error { return r.Chtimes(clean(name), timeOf(atim), timeOf(mtim)) })
}
