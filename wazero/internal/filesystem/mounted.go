package filesystem

import (
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/wasi/vfs"

	"github.com/tetratelabs/wazero/experimental/sys"
	wazerosys "github.com/tetratelabs/wazero/sys"
)

// mounted makes a [vfs.LinkFS] of a sys.FS.
type mounted struct{ fsys sys.FS }

// flags pairs those of package os with wazero's.
var flags = map[int]sys.Oflag{
	os.O_RDWR: sys.O_RDWR, os.O_WRONLY: sys.O_WRONLY, os.O_APPEND: sys.O_APPEND, os.O_CREATE: sys.O_CREAT,
	os.O_EXCL: sys.O_EXCL, os.O_SYNC: sys.O_SYNC, os.O_TRUNC: sys.O_TRUNC,
}

func (m mounted) Open(name string) (fs.File, error) { return m.OpenFile(name, os.O_RDONLY, 0) }

func (m mounted) OpenFile(name string, flag int, perm fs.FileMode) (vfs.File, error) {
	var oflag sys.Oflag
	for portable, own := range flags {
		if flag&portable == portable {
			oflag |= own
		}
	}
	f, errno := m.fsys.OpenFile(name, oflag, perm)
	if errno != 0 {
		return nil, errno.Unwrap()
	}
	return mountedFile{f, name}, nil
}

// Lstat and Stat fall back on what a file system that lacks them does have.
func (m mounted) Lstat(name string) (fs.FileInfo, error) {
	stat, errno := m.fsys.Lstat(name)
	if errno == sys.ENOSYS {
		return m.Stat(name)
	}
	return infoOf(name, stat), errno.Unwrap()
}

func (m mounted) Stat(name string) (fs.FileInfo, error) {
	stat, errno := m.fsys.Stat(name)
	if errno != sys.ENOSYS {
		return infoOf(name, stat), errno.Unwrap()
	}
	f, err := m.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

func (m mounted) ReadDir(name string) (entries []fs.DirEntry, _ error) {
	dir, errno := m.fsys.OpenFile(name, sys.O_RDONLY|sys.O_DIRECTORY, 0)
	if errno != 0 {
		return nil, errno.Unwrap()
	}
	defer dir.Close()
	dirents, errno := dir.Readdir(-1)
	for _, d := range dirents {
		if d.Name != "." && d.Name != ".." {
			entries = append(entries, fs.FileInfoToDirEntry(infoOf(d.Name, wazerosys.Stat_t{Ino: d.Ino, Mode: d.Type})))
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, errno.Unwrap()
}

func (m mounted) Remove(name string) error {
	if info, err := m.Lstat(name); err == nil && info.IsDir() {
		return m.fsys.Rmdir(name).Unwrap()
	}
	return m.fsys.Unlink(name).Unwrap()
}

func (m mounted) ReadLink(name string) (string, error) {
	target, errno := m.fsys.Readlink(name)
	return target, errno.Unwrap()
}

func (m mounted) Mkdir(name string, perm fs.FileMode) error { return m.fsys.Mkdir(name, perm).Unwrap() }
func (m mounted) Rename(from, to string) error              { return m.fsys.Rename(from, to).Unwrap() }
func (m mounted) Link(from, to string) error                { return m.fsys.Link(from, to).Unwrap() }
func (m mounted) Symlink(target, name string) error         { return m.fsys.Symlink(target, name).Unwrap() }

func (m mounted) Chtimes(name string, accessed, modified time.Time) error {
	nanos := func(t time.Time) int64 {
		if t.IsZero() {
			return sys.UTIME_OMIT
		}
		return t.UnixNano()
	}
	return m.fsys.Utimens(name, nanos(accessed), nanos(modified)).Unwrap()
}

type mountedFile struct {
	file sys.File
	name string
}

func result[T any](value T, errno sys.Errno) (T, error) { return value, errno.Unwrap() }

func (f mountedFile) Stat() (fs.FileInfo, error) {
	stat, errno := f.file.Stat()
	return infoOf(f.name, stat), errno.Unwrap()
}

func (f mountedFile) Read(p []byte) (int, error) {
	n, errno := f.file.Read(p)
	if n == 0 && errno == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return result(n, errno)
}

func (f mountedFile) ReadAt(p []byte, offset int64) (int, error) {
	return result(f.file.Pread(p, offset))
}
func (f mountedFile) Write(p []byte) (int, error) { return result(f.file.Write(p)) }
func (f mountedFile) WriteAt(p []byte, offset int64) (int, error) {
	return result(f.file.Pwrite(p, offset))
}
func (f mountedFile) Seek(offset int64, whence int) (int64, error) {
	return result(f.file.Seek(offset, whence))
}
func (f mountedFile) Truncate(size int64) error { return f.file.Truncate(size).Unwrap() }
func (f mountedFile) Sync() error               { return f.file.Sync().Unwrap() }
func (f mountedFile) Close() error              { return f.file.Close().Unwrap() }

type fileInfo struct {
	name string
	stat wazerosys.Stat_t
}

func infoOf(name string, stat wazerosys.Stat_t) fs.FileInfo { return &fileInfo{path.Base(name), stat} }

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.stat.Size }
func (i *fileInfo) Mode() fs.FileMode  { return i.stat.Mode }
func (i *fileInfo) ModTime() time.Time { return time.Unix(0, i.stat.Mtim) }
func (i *fileInfo) IsDir() bool        { return i.stat.Mode.IsDir() }

func (i *fileInfo) Sys() any {
	return &vfs.Details{Inode: i.stat.Ino, Links: i.stat.Nlink, Accessed: time.Unix(0, i.stat.Atim), Changed: time.Unix(0, i.stat.Ctim)}
}
