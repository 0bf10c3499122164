package host

// A Directory is an open directory. Paths are relative and not empty, and none leads out of it.
type Directory interface {
	Node
	Open(op Op, path string, how OpenMode) (Resource, error)
	StatAt(op Op, path string, follow bool) (Stat, error)
	Readlink(op Op, path string) (string, error)
	// list calls visit with each entry other than "." and "..", and the place after it, until that
	// returns false. It starts from zero, or from the last place that it gave.
	list(from place, visit func(Entry, place) bool) error
}

// maxLinks is how many links a path may pass through, as in Linux.
const maxLinks = 40

// A WritableDirectory is one of the host's, or of a vfs.FS.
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
	// onlyToSearch needs no right to read the directory.
	onlyToSearch bool
}

// lookUp is how to open a directory only to look names up in it.
func lookUp(follow bool) OpenMode {
	return OpenMode{Directory: true, Follow: follow, onlyToSearch: true}
}

func (how OpenMode) mustBeNew() bool { return how.Create && how.Exclusive }

func (how OpenMode) changes() bool { return how.Write || how.Create || how.Truncate }
