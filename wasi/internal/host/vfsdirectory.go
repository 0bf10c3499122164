package host

import (
	"cmp"
	"io/fs"
	"os"
	"reflect"
	"strings"

	"github.com/pithwasm/pith/wasi/vfs"
)

// vfsDirectory is a directory of a file system that the host implements. It gives Linux's answers
// itself wherever a look at the entry tells them, so that the file system need not.
type vfsDirectory struct {
	fsDirectory
	tree vfs.FS
}

// NewVFSDirectory returns the root of fsys, whose files get the given device number.
func NewVFSDirectory(fsys vfs.FS, device uint64) WritableDirectory {
	return &vfsDirectory{fsDirectory{fsys, ".", device}, fsys}
}

func (d *vfsDirectory) Stat() (Stat, error) {
	if err := d.check(); err != nil {
		return Stat{}, err
	}
	return d.fsDirectory.Stat()
}

func (d *vfsDirectory) StatAt(op Op, path string, follow bool) (Stat, error) {
	e, err := d.existing(op, path, follow)
	return e.stat, err
}

func (d *vfsDirectory) list(from place, visit func(Entry, place) bool) error {
	if err := d.check(); err != nil {
		return err
	}
	return d.fsDirectory.list(from, visit)
}

func (d *vfsDirectory) Readlink(op Op, path string) (string, error) {
	e, err := d.existing(op, path, false)
	if err != nil || e.stat.Type != fs.ModeSymlink {
		return "", cmp.Or(err, error(ErrInval))
	}
	return fs.ReadLink(d.fsys, e.name)
}

// toOpen resolves a path, and says why it cannot be opened in that way, if it cannot.
func (d *vfsDirectory) toOpen(op Op, path string, how OpenMode) (vfsEntry, error) {
	end := followIf(how.Follow && !how.mustBeNew())
	if how.Create && (end == followLink || strings.HasSuffix(path, "/")) {
		end = followToCreate
	}
	e, err := d.resolve(op, path, end)
	switch {
	case err != nil:
	case !e.exists && !how.Create:
		err = ErrNoent
	case e.exists && how.mustBeNew():
		err = ErrExist
	case e.isDirectory() && how.changes():
		err = ErrIsdir
	case !e.isDirectory() && (how.Directory || e.slash):
		err = ErrNotdir
	case e.stat.Type == fs.ModeSymlink:
		err = ErrLoop
	}
	return e, err
}

func (d *vfsDirectory) Open(op Op, path string, how OpenMode) (Resource, error) {
	e, err := d.toOpen(op, path, how)
	if err != nil {
		return nil, err
	}
	if e.isDirectory() {
		return &vfsDirectory{fsDirectory{d.fsys, e.name, d.device}, d.tree}, nil
	}
	permit, err := op.guest.permit()
	if err != nil {
		return nil, err
	}
	opened, err := d.tree.OpenFile(e.name, how.portableFlags(), 0o666)
	if err != nil {
		permit.release()
		return nil, err
	}
	f := &vfsFile{File: opened, dir: d, name: e.name, openedToAppend: how.Append, appends: how.Append}
	return &File{file: opened, virtual: f, writer: f, kind: e.stat.Type, id: d.identify(e.name), permit: permit}, nil
}

// portableFlags returns those of package os.
func (how OpenMode) portableFlags() (flags int) {
	for _, f := range [...]struct {
		set  bool
		flag int
	}{
		{how.Write && how.Read, os.O_RDWR}, {how.Write && !how.Read, os.O_WRONLY}, {how.Create, os.O_CREATE},
		{how.mustBeNew(), os.O_EXCL}, {how.Truncate, os.O_TRUNC}, {how.Append, os.O_APPEND}, {how.Sync, os.O_SYNC},
	} {
		if f.set {
			flags |= f.flag
		}
	}
	return flags
}

func (d *vfsDirectory) SetTimes(times Times) error {
	if err := d.check(); err != nil {
		return err
	}
	return d.tree.Chtimes(d.name, times.Accessed, times.Modified)
}

func (d *vfsDirectory) SetTimesAt(op Op, path string, follow bool, times Times) error {
	e, err := d.existing(op, path, follow)
	if err != nil || e.stat.Type == fs.ModeSymlink {
		return cmp.Or(err, error(ErrNotsup))
	}
	return d.tree.Chtimes(e.name, times.Accessed, times.Modified)
}

// free resolves a path that is to be given to something new.
func (d *vfsDirectory) free(op Op, path string, forDirectory bool) (string, error) {
	e, err := d.resolve(op, path, keepLink)
	return e.name, cmp.Or(err, e.mustBeFree(forDirectory))
}

func (d *vfsDirectory) Mkdir(op Op, path string) error {
	name, err := d.free(op, path, true)
	if err != nil {
		return err
	}
	return d.tree.Mkdir(name, 0o777)
}

func (d *vfsDirectory) Rmdir(op Op, path string) error {
	e, err := d.resolve(op, path, keepLink)
	if err != nil || !e.isDirectory() || e.dot {
		return cmp.Or(err, e.mustBeDirectory(), error(ErrInval))
	}
	return d.tree.Remove(e.name)
}

func (d *vfsDirectory) Unlink(op Op, path string) error {
	e, err := d.resolve(op, path, keepLink)
	if err != nil || !e.exists || e.isDirectory() || e.slash {
		return cmp.Or(err, e.mustBeDirectory(), error(ErrIsdir))
	}
	return d.tree.Remove(e.name)
}

func (d *vfsDirectory) Symlink(op Op, target, path string) error {
	name, err := d.free(op, path, false)
	links, ok := d.tree.(vfs.LinkFS)
	if err != nil || !ok {
		return cmp.Or(err, error(ErrNotsup))
	}
	return links.Symlink(target, name)
}

// sameTree returns other if it is in d's file system, which may be mounted twice.
func (d *vfsDirectory) sameTree(other WritableDirectory) (*vfsDirectory, error) {
	o, ok := other.(*vfsDirectory)
	if ok && (o.device == d.device || reflect.TypeOf(d.tree).Kind() == reflect.Pointer && o.tree == d.tree) {
		return o, nil
	}
	return nil, ErrXdev
}

func (d *vfsDirectory) Link(op Op, path string, to WritableDirectory, newPath string) error {
	other, err := d.sameTree(to)
	if err != nil {
		return err
	}
	source, err := d.existing(op, path, false)
	if err != nil {
		return err
	}
	name, err := other.free(op, newPath, false)
	links, ok := d.tree.(vfs.LinkFS)
	switch {
	case err != nil:
		return err
	case source.isDirectory():
		return ErrPerm
	case !ok:
		return ErrNotsup
	}
	return links.Link(source.name, name)
}

func (d *vfsDirectory) Rename(op Op, path string, to WritableDirectory, newPath string) error {
	other, err := d.sameTree(to)
	if err != nil {
		return err
	}
	source, err := d.resolve(op, path, keepLink)
	if err != nil {
		return err
	}
	target, err := other.resolve(op, newPath, keepLink)
	switch {
	case err != nil:
		return err
	case source.dot || target.dot:
		return ErrBusy
	case !source.exists, !source.isDirectory() && (source.slash || target.slash):
		return source.mustBeDirectory()
	case source.name == target.name:
		return nil
	case strings.HasPrefix(target.name, source.name+"/"):
		return ErrInval
	case strings.HasPrefix(source.name, target.name+"/"):
		return ErrNotempty
	case target.isDirectory() && !source.isDirectory():
		return ErrIsdir
	case target.exists && source.isDirectory() && !target.isDirectory():
		return ErrNotdir
	}
	return d.tree.Rename(source.name, target.name)
}
