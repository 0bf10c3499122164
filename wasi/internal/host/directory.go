package host

import "io/fs"

// A Directory is an open directory. Paths are relative and not empty, and none leads out of it.
type Directory interface {
	Node
	Open(op Op, path string, how OpenMode) (Resource, error)
	StatAt(op Op, path string, follow bool) (Stat, error)
	Readlink(op Op, path string) (string, error)
	// List returns the entries other than "." and "..".
	List() ([]Entry, error)
}

// A WritableDirectory is one of the host's.
type WritableDirectory interface {
	Directory
	Mkdir(op Op, path string) error
	Rmdir(op Op, path string) error
	Unlink(op Op, path string) error
	Symlink(op Op, target, path string) error
	Rename(op Op, path string, to WritableDirectory, newPath string) error
	// Link does not follow a link at the end of path.
	Link(op Op, path string, to WritableDirectory, newPath string) error
	SetTimesAt(op Op, path string, follow bool, times Times) error
}

// OpenMode is how to open a path. The fields mean what POSIX's flags do.
type OpenMode struct {
	Read, Write                            bool
	Create, Exclusive, Truncate, Directory bool
	Append, Sync, Nonblocking              bool
	// Follow is for a link at the end of the path.
	Follow bool
}

// refuses says why an existing file of the given kind cannot be opened this way, if it cannot.
func (how OpenMode) refuses(kind fs.FileMode) error {
	switch {
	case how.Create && how.Exclusive:
		return ErrExist
	case kind == fs.ModeDir && (how.Write || how.Create || how.Truncate):
		return ErrIsdir
	case kind != fs.ModeDir && how.Directory:
		return ErrNotdir
	case kind == fs.ModeSymlink:
		return ErrLoop
	}
	return nil
}

// An Entry is a name in a directory.
type Entry struct {
	Name  string
	Inode uint64
	Type  fs.FileMode
}

// entriesOf leaves out the entries that have been removed since they were read.
func entriesOf(entries []fs.DirEntry, identify func(name string) Identity) []Entry {
	list := make([]Entry, 0, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			stat := statOf(info, identify(entry.Name()))
			list = append(list, Entry{entry.Name(), stat.Inode, stat.Type})
		}
	}
	return list
}
