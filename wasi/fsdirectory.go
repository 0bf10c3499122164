package wasi

import (
	"hash/fnv"
	"io/fs"
	"path"
	"strings"
)

// fsDirectory is a directory of an fs.FS. It is always on a read-only mount.
type fsDirectory struct {
	fsys   fs.FS
	name   string
	device uint64
}

// identify makes up an inode number, since guests compare them to find out if two files are one.
func (d *fsDirectory) identify(name string) identity {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return identity{d.device, hash.Sum64()}
}

// find returns the file system's name for a path, and what is there. An fs.FS knows no "..", so
// that is resolved by the path's text.
func (d *fsDirectory) find(relative string, follow bool) (string, filestat, error) {
	clean := path.Clean(relative)
	if clean == ".." || strings.HasPrefix(clean, "../") {
		return "", filestat{}, errPerm
	}
	name := path.Join(d.name, clean)
	mustBeDirectory := strings.HasSuffix(relative, "/") || strings.HasSuffix(relative, "/.")
	statFile := fs.Lstat
	if follow || mustBeDirectory {
		statFile = fs.Stat
	}
	info, err := statFile(d.fsys, name)
	switch {
	case err != nil:
		return "", filestat{}, err
	case mustBeDirectory && !info.IsDir():
		return "", filestat{}, errNotdir
	}
	return name, filestatOf(info, d.identify(name)), nil
}

func (d *fsDirectory) statAt(path string, follow bool) (filestat, error) {
	_, stat, err := d.find(path, follow)
	return stat, err
}

func (d *fsDirectory) stat() (filestat, error) { return d.statAt(".", true) }

func (d *fsDirectory) close() error { return nil }

func (d *fsDirectory) open(_ call, path string, how openMode) (resource, error) {
	name, stat, err := d.find(path, how.follow)
	if err != nil {
		return nil, err
	}
	if err := how.refuses(stat.kind); err != nil {
		return nil, err
	}
	if stat.kind == typeDirectory {
		return &fsDirectory{d.fsys, name, d.device}, nil
	}
	f, err := d.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	return &file{File: f, id: stat.identity}, nil
}

func (d *fsDirectory) readlink(path string) (string, error) {
	name, _, err := d.find(path, false)
	if err != nil {
		return "", err
	}
	return fs.ReadLink(d.fsys, name)
}

func (d *fsDirectory) list() ([]dirent, error) {
	entries, err := fs.ReadDir(d.fsys, d.name)
	return direntsOf(entries, func(name string) identity { return d.identify(path.Join(d.name, name)) }), err
}
