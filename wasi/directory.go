package wasi

import "io/fs"

// directory is an open directory: a *hostDirectory or an *fsDirectory. Paths are relative and not
// empty, and none leads out of the directory.
type directory interface {
	resource
	open(c call, path string, how openMode) (resource, error)
	statAt(path string, follow bool) (filestat, error)
	readlink(path string) (string, error)
	// list returns the entries other than "." and "..".
	list() ([]dirent, error)
}

// oflags say what path_open does about a file that exists or does not.
type oflags uint32

const (
	openCreate oflags = 1 << iota
	openDirectory
	openExclusive
	openTruncate

	allOflags = openCreate | openDirectory | openExclusive | openTruncate
)

// openMode is how to open a path.
type openMode struct {
	oflags
	flags               fdflags
	read, write, follow bool
}

// refuses says why an existing file of the given kind cannot be opened this way, if it cannot.
func (how openMode) refuses(kind filetype) error {
	switch {
	case how.oflags&(openCreate|openExclusive) == openCreate|openExclusive:
		return errExist
	case kind == typeDirectory && (how.write || how.oflags&(openCreate|openTruncate) != 0):
		return errIsdir
	case kind != typeDirectory && how.oflags&openDirectory != 0:
		return errNotdir
	case kind == typeSymbolicLink:
		return errLoop
	}
	return nil
}

type dirent struct {
	name  string
	inode uint64
	kind  filetype
}

const direntSize = 24

// direntsOf leaves out the entries that have been removed since they were read.
func direntsOf(entries []fs.DirEntry, identify func(name string) identity) []dirent {
	list := make([]dirent, 0, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			stat := filestatOf(info, identify(entry.Name()))
			list = append(list, dirent{entry.Name(), stat.inode, stat.kind})
		}
	}
	return list
}

// put writes as much of the entry as fits in b, and returns how much that is.
func (e dirent) put(b []byte, next uint64) int {
	var header [direntSize]byte
	le.PutUint64(header[0:], next)
	le.PutUint64(header[8:], e.inode)
	le.PutUint32(header[16:], uint32(len(e.name)))
	header[20] = byte(e.kind)
	n := copy(b, header[:])
	return n + copy(b[n:], e.name)
}
