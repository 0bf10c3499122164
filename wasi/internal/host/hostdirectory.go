package host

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

// OpenDirectory opens a directory of the host.
func OpenDirectory(path string) (WritableDirectory, error) {
	// The dot makes anything but a directory fail at once, where a pipe would wait.
	root, err := os.OpenRoot(path + "/.")
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return &hostDirectory{root}, nil
}

func (d *hostDirectory) SetTimes(times Times) error {
	return d.withFile(func(f *os.File) error { return setFileTimes(f, times) })
}

func (d *hostDirectory) Sync(Op) error { return d.withFile((*os.File).Sync) }

// rootError gives an errno to the one error of os.Root that has none: a path that leads outside.
func rootError(err error) error {
	if _, ok := errors.AsType[syscall.Errno](err); err == nil || ok {
		return err
	}
	return ErrPerm
}

func (d *hostDirectory) Stat() (Stat, error) { return d.StatAt(Op{}, ".", true) }

func (d *hostDirectory) Close() error { return d.root.Close() }

func (d *hostDirectory) StatAt(_ Op, path string, follow bool) (Stat, error) {
	statFile := d.root.Lstat
	if follow {
		statFile = d.root.Stat
	}
	info, err := statFile(path)
	if err != nil {
		return Stat{}, rootError(err)
	}
	return statOf(info, Identity{}), nil
}

func (d *hostDirectory) Readlink(_ Op, path string) (string, error) {
	target, err := d.root.Readlink(path)
	return target, rootError(err)
}

func (d *hostDirectory) List() ([]Entry, error) {
	var entries []fs.DirEntry
	err := d.withFile(func(f *os.File) (err error) {
		entries, err = f.ReadDir(-1)
		return err
	})
	return entriesOf(entries, func(string) Identity { return Identity{} }), err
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
func (d *hostDirectory) Open(op Op, path string, how OpenMode) (Resource, error) {
	stat, err := d.StatAt(op, path, how.Follow)
	switch {
	case err == nil:
		err = how.refuses(stat.Type)
	case how.Create && errors.Is(err, fs.ErrNotExist):
		stat.Type, err = 0, nil
		if strings.HasSuffix(path, "/") {
			err = ErrIsdir
		}
	}
	if err != nil {
		return nil, err
	}
	switch stat.Type {
	case fs.ModeDir:
		root, err := d.root.OpenRoot(path + "/.")
		if err != nil {
			return nil, rootError(err)
		}
		return &hostDirectory{root}, nil
	case 0, fs.ModeDevice:
		return d.openFile(path, how)
	}
	return d.openStream(op, path, how, stat)
}

func (d *hostDirectory) openFile(path string, how OpenMode) (Resource, error) {
	f, err := d.root.OpenFile(path, how.hostFlags()|syscall.O_NONBLOCK, newFileMode)
	if err != nil {
		return nil, rootError(err)
	}
	// Package os refuses WriteAt on a file that it opened to append, even once the flag is off.
	if how.Append {
		if err := setAppend(f, true); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return &File{file: f, host: f}, nil
}

// openStream opens a pipe or a device, which may wait for its other end.
func (d *hostDirectory) openStream(op Op, path string, how OpenMode, stat Stat) (Resource, error) {
	flags := how.hostFlags() | syscall.O_NOCTTY
	if how.Nonblocking {
		flags |= syscall.O_NONBLOCK
	}
	var f *os.File
	var err error
	opening := newTask(func() { f, err = d.root.OpenFile(path, flags, newFileMode) })
	opening.start(op.guest)
	if !op.await(opening) {
		opening.afterwards(func() {
			if err == nil {
				_ = f.Close() // nobody is left to tell
			}
		})
		return nil, ErrIntr
	}
	if err != nil {
		return nil, rootError(err)
	}
	return &Stream{info: stat, in: newInput(f), out: newOutput(f), owned: f}, nil
}

func (how OpenMode) hostFlags() int {
	flags := os.O_RDONLY
	switch {
	case how.Write && how.Read:
		flags = os.O_RDWR
	case how.Write:
		flags = os.O_WRONLY
	}
	if how.Create {
		flags |= os.O_CREATE
		if how.Exclusive {
			flags |= os.O_EXCL
		}
	}
	if how.Truncate {
		flags |= os.O_TRUNC
	}
	if how.Sync {
		flags |= os.O_SYNC
	}
	return flags
}

func (d *hostDirectory) Mkdir(_ Op, path string) error {
	return rootError(d.root.Mkdir(path, newDirectoryMode))
}

func (d *hostDirectory) SetTimesAt(_ Op, path string, follow bool, times Times) error {
	if follow {
		return rootError(d.root.Chtimes(path, times.Accessed, times.Modified))
	}
	return d.setLinkTimes(path, times)
}
