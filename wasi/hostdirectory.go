package wasi

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// hostDirectory is a directory of the host. os.Root resolves every path, and so confines it.
type hostDirectory struct {
	root *os.Root
}

// The modes of new files and directories, before the umask.
const (
	newFileMode      = 0o666
	newDirectoryMode = 0o777
)

// rootError gives an errno to the one error of os.Root that has none: a path that leads outside.
func rootError(err error) error {
	if _, ok := errors.AsType[syscall.Errno](err); err == nil || ok {
		return err
	}
	return errPerm
}

func (d *hostDirectory) stat() (filestat, error) { return d.statAt(".", true) }

func (d *hostDirectory) close() error { return d.root.Close() }

func (d *hostDirectory) statAt(path string, follow bool) (filestat, error) {
	statFile := d.root.Lstat
	if follow {
		statFile = d.root.Stat
	}
	info, err := statFile(path)
	if err != nil {
		return filestat{}, rootError(err)
	}
	return filestatOf(info, identity{}), nil
}

func (d *hostDirectory) readlink(path string) (string, error) {
	target, err := d.root.Readlink(path)
	return target, rootError(err)
}

func (d *hostDirectory) list() ([]dirent, error) {
	var entries []fs.DirEntry
	err := d.withFile(func(f *os.File) (err error) {
		entries, err = f.ReadDir(-1)
		return err
	})
	return direntsOf(entries, func(string) identity { return identity{} }), err
}

// withFile calls use with the directory opened as a file.
func (d *hostDirectory) withFile(use func(*os.File) error) error {
	f, err := d.root.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}

// open looks before it opens, because os.Root always follows a last link, and because opening a
// pipe waits. A file that is swapped in between is still one inside the directory.
func (d *hostDirectory) open(c call, path string, how openMode) (resource, error) {
	stat, err := d.statAt(path, how.follow)
	switch {
	case err == nil:
		err = how.refuses(stat.kind)
	case how.oflags&openCreate != 0 && errors.Is(err, fs.ErrNotExist):
		stat.kind, err = typeRegularFile, nil
		if strings.HasSuffix(path, "/") {
			err = errIsdir
		}
	}
	if err != nil {
		return nil, err
	}
	switch stat.kind {
	case typeDirectory:
		root, err := d.root.OpenRoot(path + "/.")
		if err != nil {
			return nil, rootError(err)
		}
		return &hostDirectory{root}, nil
	case typeRegularFile, typeBlockDevice:
		return d.openFile(path, how)
	}
	return d.openStream(c, path, how, stat)
}

func (d *hostDirectory) openFile(path string, how openMode) (resource, error) {
	f, err := d.root.OpenFile(path, how.hostFlags()|syscall.O_NONBLOCK, newFileMode)
	if err != nil {
		return nil, rootError(err)
	}
	// Package os refuses WriteAt on a file that it opened to append, even once the flag is off.
	if how.flags&flagAppend != 0 {
		if err := setAppend(f, true); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return &file{File: f, host: f}, nil
}

// openStream opens a pipe or a device, which may wait for its other end.
func (d *hostDirectory) openStream(c call, path string, how openMode, stat filestat) (resource, error) {
	flags := how.hostFlags() | syscall.O_NOCTTY
	if how.flags&flagNonblock != 0 {
		flags |= syscall.O_NONBLOCK
	}
	var f *os.File
	var err error
	opening := newTask(func() { f, err = d.root.OpenFile(path, flags, newFileMode) })
	opening.start(c.waiter)
	if !c.await(opening) {
		opening.afterwards(func() {
			if err == nil {
				_ = f.Close() // nobody is left to tell
			}
		})
		return nil, errIntr
	}
	if err != nil {
		return nil, rootError(err)
	}
	return &stream{info: stat, in: newInput(f), out: newOutput(f), owned: f}, nil
}

func (how openMode) hostFlags() int {
	flags := os.O_RDONLY
	switch {
	case how.write && how.read:
		flags = os.O_RDWR
	case how.write:
		flags = os.O_WRONLY
	}
	if how.oflags&openCreate != 0 {
		flags |= os.O_CREATE
		if how.oflags&openExclusive != 0 {
			flags |= os.O_EXCL
		}
	}
	if how.oflags&openTruncate != 0 {
		flags |= os.O_TRUNC
	}
	if how.flags&syncFlags != 0 {
		flags |= os.O_SYNC
	}
	return flags
}

func (d *hostDirectory) mkdir(path string) error {
	return rootError(d.root.Mkdir(path, newDirectoryMode))
}

func (d *hostDirectory) setTimes(path string, follow bool, times fileTimes) error {
	if follow {
		return rootError(d.root.Chtimes(path, times.accessed, times.modified))
	}
	return d.setLinkTimes(path, times)
}
