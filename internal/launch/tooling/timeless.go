package tooling

import (
	"io/fs"
	"os"
	"time"

	"github.com/pithwasm/pith/wasi/vfs"
)

// A timelessTree is a folder as a guest sees it during a build. It shows nothing by which a copy would differ: no
// times, no inode numbers, no sizes of folders, and no order of entries but that of their names.
type timelessTree struct{ *os.Root }

var _ vfs.LinkFS = timelessTree{}

func epoch() time.Time { return time.Unix(0, 0) }

func (t timelessTree) Open(name string) (fs.File, error) { return t.OpenFile(name, os.O_RDONLY, 0) }

func (t timelessTree) OpenFile(name string, flag int, perm fs.FileMode) (vfs.File, error) {
	f, err := t.Root.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return timelessFile{f}, nil
}

func (t timelessTree) Stat(name string) (fs.FileInfo, error) { return timeless(t.Root.Stat(name)) }

func (t timelessTree) Lstat(name string) (fs.FileInfo, error) { return timeless(t.Root.Lstat(name)) }

func (t timelessTree) ReadLink(name string) (string, error) { return t.Readlink(name) }

func (t timelessTree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(t.FS(), name)
	for i, entry := range entries {
		entries[i] = timelessEntry{entry}
	}
	return entries, err
}

type timelessFile struct{ vfs.File }

func (f timelessFile) Stat() (fs.FileInfo, error) { return timeless(f.File.Stat()) }

type timelessEntry struct{ fs.DirEntry }

func (e timelessEntry) Info() (fs.FileInfo, error) { return timeless(e.DirEntry.Info()) }

type timelessInfo struct{ fs.FileInfo }

func timeless(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return timelessInfo{info}, nil
}

func (timelessInfo) ModTime() time.Time { return epoch() }

func (timelessInfo) Sys() any { return nil }

func (i timelessInfo) Size() int64 {
	if i.IsDir() {
		return 0
	}
	return i.FileInfo.Size()
}
