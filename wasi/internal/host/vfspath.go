package host

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"
)

// This file resolves paths in a vfs.FS, as resolve.go does in a directory of the host.

// A vfsEntry is what a path leads to, which need not exist.
type vfsEntry struct {
	// name is the file system's, and passes through no link.
	name   string
	stat   Stat
	exists bool
	// dot says that the path ended in "." or "..", and slash that it ended in a slash.
	dot, slash bool
}

func (e vfsEntry) isDirectory() bool { return e.exists && e.stat.Type == fs.ModeDir }

// mustBeFree refuses a name with a slash, which only a new directory can have.
func (e vfsEntry) mustBeFree(forDirectory bool) error {
	switch {
	case e.exists:
		return ErrExist
	case e.slash && !forDirectory:
		return ErrNoent
	}
	return nil
}

func (e vfsEntry) mustBeDirectory() error {
	switch {
	case !e.exists:
		return ErrNoent
	case !e.isDirectory():
		return ErrNotdir
	}
	return nil
}

// An ending says what to do about a link at the end of a path.
type ending uint8

const (
	keepLink ending = iota
	followAtSlash
	followLink
	// followToCreate also refuses a slash at the end.
	followToCreate
)

func followIf(follow bool) ending {
	if follow {
		return followLink
	}
	return followAtSlash
}

func (d *vfsDirectory) lookUp(name string) (vfsEntry, error) {
	switch {
	case len(name) > maxNameLength:
		return vfsEntry{}, ErrNametoolong
	case !utf8.ValidString(name):
		return vfsEntry{}, ErrIlseq
	}
	info, err := fs.Lstat(d.fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return vfsEntry{name: name}, nil
	}
	if err != nil {
		return vfsEntry{}, err
	}
	return vfsEntry{name: name, stat: statOf(info, d.identify(name)), exists: true}, nil
}

// check makes sure that d's name still leads to a directory, and through no link. Otherwise a guest
// could put one in its place, for the file system to follow.
func (d *vfsDirectory) check() error {
	for name := d.name; name != "."; name = path.Dir(name) {
		e, err := d.lookUp(name)
		if err != nil || !e.isDirectory() {
			return cmp.Or(err, error(ErrNoent))
		}
	}
	return nil
}

func (d *vfsDirectory) resolve(op Op, relative string, end ending) (vfsEntry, error) {
	if err := d.check(); err != nil {
		return vfsEntry{}, err
	}
	for dir, links := d.name, 0; !op.Stopped(); {
		element, rest, slash := strings.Cut(relative, "/")
		rest = strings.TrimLeft(rest, "/")
		last, dot := rest == "", element == "." || element == ".."
		switch {
		case element == "", element == ".." && dir == d.name:
			return vfsEntry{}, ErrPerm
		case last && slash && !dot && end == followToCreate:
			return vfsEntry{}, ErrIsdir
		}
		e, err := d.lookUp(path.Join(dir, element))
		if err != nil {
			return vfsEntry{}, err
		}
		follows := !last || end >= followLink || end == followAtSlash && slash
		switch {
		case e.stat.Type == fs.ModeSymlink && follows && links == maxLinks:
			return vfsEntry{}, ErrLoop
		case e.stat.Type == fs.ModeSymlink && follows:
			target, err := fs.ReadLink(d.fsys, e.name)
			if err != nil {
				return vfsEntry{}, err
			}
			relative, links = target+relative[len(element):], links+1
		case last:
			e.dot, e.slash = dot, slash
			return e, nil
		case !e.isDirectory():
			return vfsEntry{}, e.mustBeDirectory()
		default:
			dir, relative = e.name, rest
		}
	}
	return vfsEntry{}, ErrIntr
}

// existing is resolve for a call that looks the entry up.
func (d *vfsDirectory) existing(op Op, relative string, follow bool) (vfsEntry, error) {
	e, err := d.resolve(op, relative, followIf(follow))
	if err == nil && (e.slash || !e.exists) {
		err = e.mustBeDirectory()
	}
	return e, err
}
