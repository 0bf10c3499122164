// Package vfs describes file systems that a host implements and a guest can change, and has one that
// is kept in memory. Give one to a guest with wasi.Writable:
//
//	files := vfs.NewMemory(64 << 20)
//	config := wasi.Config{Mounts: []wasi.Mount{{Path: "/tmp", FS: wasi.Writable(files)}}}
package vfs

import (
	"io"
	"io/fs"
	"time"
)

// An FS is a file system that can be changed. Its methods mean what those of an [os.Root] do. They
// may be called from several goroutines at once, as may those of its files, and should not wait long.
//
// Package wasi resolves a guest's paths itself. So a name is valid for [fs.ValidPath], and all but its
// last element have just been found to be directories. If others can change the tree meanwhile, it is
// for the FS to confine its names.
//
// The guest gets the errno of a [syscall.Errno] in an error, or the one that stands for [fs.ErrNotExist]
// and its kin, or [errors.ErrUnsupported]. Any other error is EIO.
type FS interface {
	// FS is how the tree is read. It is faster as an [fs.StatFS] and an [fs.ReadDirFS].
	fs.FS
	// OpenFile opens what is not a directory. The flags are those of package os.
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	Mkdir(name string, perm fs.FileMode) error
	// Remove removes a file, a link or an empty directory.
	Remove(name string) error
	// Rename replaces a file with a file, or an empty directory with a directory.
	Rename(oldName, newName string) error
	// Chtimes leaves a time as it is if the new one is zero. Guests do not call it for a symbolic link.
	Chtimes(name string, accessed, modified time.Time) error
}

// A LinkFS is an FS that has links. In any other, a guest that makes one gets ENOTSUP.
type LinkFS interface {
	FS
	fs.ReadLinkFS
	Symlink(target, name string) error
	// Link makes a hard link. It does not follow a symbolic link at oldName.
	Link(oldName, newName string) error
}

// A File is an open file of an FS, such as an [*os.File].
type File interface {
	fs.File
	io.Writer
	io.Seeker
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
	Sync() error
}

// Details are what an [fs.FileInfo] lacks. The Sys method of one may return a *Details, in any file system
// that is mounted. Otherwise a file has one link, one time, and an inode number that is made from its name.
type Details struct {
	// Inode tells the file from the others of its file system. Zero means that it is not known.
	Inode uint64
	// Links is the number of hard links.
	Links uint64
	// Accessed is when the file was last read, and Changed when it or its details last changed.
	Accessed, Changed time.Time
}
