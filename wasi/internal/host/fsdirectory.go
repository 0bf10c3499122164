package host

import (
	"hash/fnv"
	"io/fs"
	"path"
	"strings"
)

// fsDirectory is a directory of an fs.FS, which it only reads.
type fsDirectory struct {
	fsys   fs.FS
	name   string
	device uint64
}

// maxNameLength keeps a guest from making ever longer names by going round a cycle of links.
const maxNameLength = 4096

// NewFSDirectory returns the root of fsys, whose files get the given device number.
func NewFSDirectory(fsys fs.FS, device uint64) Directory { return &fsDirectory{fsys, ".", device} }

func (*fsDirectory) SetTimes(Times) error { return ErrRofs }

func (*fsDirectory) Sync(Op) error { return nil }

// identify makes up an inode number, since guests compare them to find out if two files are one.
func (d *fsDirectory) identify(name string) Identity {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return Identity{d.device, hash.Sum64()}
}

// find returns the file system's name for a path, and what is there. An fs.FS knows no "..", so
// that is resolved by the path's text.
func (d *fsDirectory) find(relative string, follow bool) (string, Stat, error) {
	clean := path.Clean(relative)
	if clean == ".." || strings.HasPrefix(clean, "../") {
		return "", Stat{}, ErrPerm
	}
	name := path.Join(d.name, clean)
	if len(name) > maxNameLength {
		return "", Stat{}, ErrNametoolong
	}
	mustBeDirectory := strings.HasSuffix(relative, "/") || strings.HasSuffix(relative, "/.")
	statFile := fs.Lstat
	if follow || mustBeDirectory {
		statFile = fs.Stat
	}
	info, err := statFile(d.fsys, name)
	switch {
	case err != nil:
		return "", Stat{}, err
	case mustBeDirectory && !info.IsDir():
		return "", Stat{}, ErrNotdir
	}
	return name, statOf(info, d.identify(name)), nil
}

func (d *fsDirectory) StatAt(_ Op, path string, follow bool) (Stat, error) {
	_, stat, err := d.find(path, follow)
	return stat, err
}

func (d *fsDirectory) Stat() (Stat, error) { return d.StatAt(Op{}, ".", true) }

func (d *fsDirectory) Close() error { return nil }

// Open takes a permit for a file, since that may well be one of the host's.
func (d *fsDirectory) Open(op Op, path string, how OpenMode) (Resource, error) {
	name, stat, err := d.find(path, how.Follow)
	switch {
	case how.changes():
		return nil, ErrRofs
	case err != nil:
		return nil, err
	case stat.Type == fs.ModeDir:
		return &fsDirectory{d.fsys, name, d.device}, nil
	case how.Directory:
		return nil, ErrNotdir
	case stat.Type == fs.ModeSymlink:
		return nil, ErrLoop
	}
	permit, err := op.guest.permit()
	if err != nil {
		return nil, err
	}
	f, err := d.fsys.Open(name)
	if err != nil {
		permit.release()
		return nil, err
	}
	return &File{file: withPosition(f, d.fsys, name, stat.Type), kind: stat.Type, id: stat.Identity, permit: permit}, nil
}

func (d *fsDirectory) Readlink(_ Op, path string) (string, error) {
	name, _, err := d.find(path, false)
	if err != nil {
		return "", err
	}
	return fs.ReadLink(d.fsys, name)
}

// list takes indexes for places, and leaves out entries that have been removed since they were read.
func (d *fsDirectory) list(from place, visit func(Entry, place) bool) error {
	entries, err := fs.ReadDir(d.fsys, d.name)
	if err != nil {
		return err
	}
	for i := from; i < place(len(entries)); i++ {
		info, err := entries[i].Info()
		if err != nil {
			continue
		}
		name := entries[i].Name()
		stat := statOf(info, d.identify(path.Join(d.name, name)))
		if !visit(Entry{name, stat.Inode, stat.Type}, i+1) {
			break
		}
	}
	return nil
}
