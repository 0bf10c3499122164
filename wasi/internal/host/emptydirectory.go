package host

import (
	"io/fs"
	"path"
)

// An emptyDirectory has no entries, and can get none.
type emptyDirectory struct{}

// NewEmptyDirectory returns a directory that stands in for one which a guest was not given.
func NewEmptyDirectory() Directory { return emptyDirectory{} }

func (emptyDirectory) Stat() (Stat, error) { return Stat{Type: fs.ModeDir, Links: 1}, nil }

func (d emptyDirectory) StatAt(_ Op, name string, _ bool) (Stat, error) {
	if path.Clean(name) != "." {
		return Stat{}, ErrNoent
	}
	return d.Stat()
}

func (d emptyDirectory) Open(op Op, name string, how OpenMode) (Resource, error) {
	if how.changes() {
		return nil, ErrRofs
	}
	if _, err := d.StatAt(op, name, true); err != nil {
		return nil, err
	}
	return d, nil
}

func (emptyDirectory) Readlink(Op, string) (string, error)       { return "", ErrNoent }
func (emptyDirectory) list(place, func(Entry, place) bool) error { return nil }
func (emptyDirectory) SetTimes(Times) error                      { return ErrRofs }
func (emptyDirectory) Sync(Op) error                             { return nil }
func (emptyDirectory) Close() error                              { return nil }
