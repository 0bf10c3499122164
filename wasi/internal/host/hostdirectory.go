//go:build linux || darwin || freebsd || windows

package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// hostDirectory is a directory of the host.
type hostDirectory struct {
	file *os.File
	// unreadable says that it is open only to look names up.
	unreadable bool
	permit     permit
	// unlisted are entries that the system has given, and that list has yet to pass on.
	unlisted []Entry
}

// OpenDirectory opens a directory of the host, which need not be readable.
func OpenDirectory(path string) (WritableDirectory, error) {
	h, err := openRoot(path, OpenMode{Directory: true, Follow: true})
	unreadable := ErrnoOf(err) == ErrAcces
	if unreadable {
		h, err = openRoot(path, lookUp(true))
	}
	if err != nil {
		return nil, err
	}
	return &hostDirectory{file: h.file(fs.ModeDir), unreadable: unreadable}, nil
}

func (d *hostDirectory) Close() error {
	defer d.permit.release()
	return d.file.Close()
}

func (d *hostDirectory) Stat() (Stat, error) { return statFile(d.file) }

func (d *hostDirectory) SetTimes(times Times) error {
	if d.unreadable {
		return withHandle(d.file, func(dir handle) error { return dir.setEntryTimes(".", times) })
	}
	return setFileTimes(d.file, times)
}

func (d *hostDirectory) Sync(op Op) error {
	if d.unreadable {
		return ErrAcces
	}
	return op.sync(d.file)
}

// open returns a handle for the caller to close.
func (d *hostDirectory) open(op Op, path string, how OpenMode) (opened handle, err error) {
	err = withHandle(d.file, func(root handle) (err error) {
		opened, err = root.openBeneath(path, how)
		if errors.Is(err, errMustWalk) {
			opened, err = openByWalking(op, root, path, how)
		}
		return err
	})
	return opened, err
}

// statEntry describes a name in the directory, and follows no link.
func (d *hostDirectory) statEntry(name string) (stat Stat, err error) {
	err = withHandle(d.file, func(dir handle) (err error) {
		stat, err = dir.statEntry(name)
		return err
	})
	return stat, err
}

func (d *hostDirectory) StatAt(op Op, path string, follow bool) (stat Stat, err error) {
	if path != ".." && !strings.Contains(path, "/") { // one system call in place of three
		if stat, err := d.statEntry(path); !follow || stat.Type != fs.ModeSymlink {
			return stat, err
		}
	}
	err = withHandle(d.file, func(root handle) (err error) {
		stat, err = root.statBeneath(path, follow)
		return err
	})
	if errors.Is(err, errMustWalk) {
		err = d.withExisting(op, path, follow, func(e entry) (err error) {
			stat, err = e.stat()
			return err
		})
	}
	return stat, err
}

// An entry is a name in an open directory.
type entry struct {
	dir  handle
	name string
	// slash says that the path ended in one. The system is never shown it, since macOS and FreeBSD
	// would follow a link there, even to remove or rename what it leads to.
	slash bool
}

func (e entry) stat() (Stat, error) { return e.dir.statEntry(e.name) }

func (e entry) mustBeDirectory() error {
	stat, err := e.stat()
	if err == nil && stat.Type != fs.ModeDir {
		return ErrNotdir
	}
	return err
}

// mustBeFree refuses ".", and a name with a slash, which only a new directory can have.
func (e entry) mustBeFree(forDirectory bool) error {
	if e.name != "." && (forDirectory || !e.slash) {
		return nil
	}
	_, err := e.stat()
	return cmp.Or(err, error(ErrExist))
}

// withEntry calls use with the entry that a path names, which need not exist. A link there is not followed.
func (d *hostDirectory) withEntry(op Op, name string, use func(entry) error) error {
	trimmed := strings.TrimRight(name, "/")
	parent, last := path.Split(trimmed)
	if last == ".." {
		parent, last = name, "."
	}
	useIn := func(dir handle) error { return use(entry{dir, last, trimmed != name}) }
	if parent == "" {
		return withHandle(d.file, useIn)
	}
	dir, err := d.open(op, parent, lookUp(true))
	if err != nil {
		return err
	}
	defer dir.close()
	return uninterrupted(func() error { return useIn(dir) })
}

// withExisting is withEntry for a call that looks the entry up. For those a trailing slash follows a link.
func (d *hostDirectory) withExisting(op Op, name string, follow bool, use func(entry) error) error {
	if !follow && !strings.HasSuffix(name, "/") {
		return d.withEntry(op, name, use)
	}
	return withHandle(d.file, func(root handle) error {
		w := newWalk(root)
		defer w.close()
		w.follow = follow
		e, err := w.resolve(op, name)
		if err == nil && e.slash {
			err = e.mustBeDirectory()
		}
		if err != nil {
			return err
		}
		return use(e)
	})
}

func (d *hostDirectory) Readlink(op Op, name string) (target string, err error) {
	err = d.withExisting(op, name, false, func(e entry) (err error) {
		target, err = e.dir.readlink(e.name)
		return err
	})
	return target, err
}

func (d *hostDirectory) Mkdir(op Op, name string) error {
	return d.withEntry(op, name, func(e entry) error {
		if err := e.mustBeFree(true); err != nil {
			return err
		}
		return e.dir.mkdir(e.name)
	})
}

// Unlink gives ErrIsdir for a directory, as Linux does. The other systems deny permission.
func (d *hostDirectory) Unlink(op Op, name string) error {
	return d.withEntry(op, name, func(e entry) error {
		if e.slash || e.name == "." {
			return cmp.Or(e.mustBeDirectory(), error(ErrIsdir))
		}
		err := e.dir.unlink(e.name)
		if err != nil && ErrnoOf(err) != ErrNoent && e.mustBeDirectory() == nil {
			return ErrIsdir
		}
		return err
	})
}

func (d *hostDirectory) Rmdir(op Op, name string) error {
	return d.withEntry(op, name, func(e entry) error {
		if e.name == "." {
			return cmp.Or(e.mustBeDirectory(), error(ErrInval))
		}
		return e.dir.rmdir(e.name)
	})
}

func (d *hostDirectory) Symlink(op Op, target, name string) error {
	leadsToDirectory := func() bool {
		parent, _ := path.Split(name)
		stat, err := d.StatAt(op, parent+target, true)
		return err == nil && stat.Type == fs.ModeDir
	}
	return d.withEntry(op, name, func(e entry) error {
		if err := e.mustBeFree(false); err != nil {
			return err
		}
		return e.dir.symlink(target, e.name, leadsToDirectory)
	})
}

func (d *hostDirectory) Rename(op Op, name string, to WritableDirectory, newName string) error {
	other, ok := to.(*hostDirectory)
	if !ok {
		return ErrXdev
	}
	return d.withEntry(op, name, func(source entry) error {
		return other.withEntry(op, newName, func(target entry) error {
			if source.name == "." || target.name == "." {
				return ErrBusy
			}
			if source.slash || target.slash {
				if err := source.mustBeDirectory(); err != nil {
					return err
				}
			}
			return source.dir.rename(source.name, target.dir, target.name)
		})
	})
}

func (d *hostDirectory) Link(op Op, name string, to WritableDirectory, newName string) error {
	other, ok := to.(*hostDirectory)
	if !ok {
		return ErrXdev
	}
	return d.withExisting(op, name, false, func(source entry) error {
		return other.withEntry(op, newName, func(target entry) error {
			if err := target.mustBeFree(false); err != nil {
				return err
			}
			return source.dir.link(source.name, target.dir, target.name)
		})
	})
}

func (d *hostDirectory) SetTimesAt(op Op, name string, follow bool, times Times) error {
	return d.withExisting(op, name, follow, func(e entry) error { return e.dir.setEntryTimes(e.name, times) })
}

// list leaves it to the open directory to keep the place, so that removing entries does not move it.
func (d *hostDirectory) list(from place, visit func(Entry, place) bool) error {
	if d.unreadable {
		return ErrAcces
	}
	restart := from == 0
	for {
		if restart || len(d.unlisted) == 0 {
			var err error
			d.unlisted, err = d.readEntries(restart)
			if len(d.unlisted) == 0 {
				if ErrnoOf(err) == ErrNoent { // a directory that has been removed is empty
					return nil
				}
				return err
			}
			restart = false
		}
		next := d.unlisted[0]
		d.unlisted = d.unlisted[1:]
		from++
		if isListed(next.Name) && !visit(next, from) {
			return nil
		}
	}
}
