package host

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/pithwasm/pith/wasi/vfs"
)

// Identity tells files apart.
type Identity struct{ Device, Inode uint64 }

// Stat describes a resource.
type Stat struct {
	Identity
	// Type has only the bits of fs.ModeType.
	Type                        fs.FileMode
	Links, Size                 uint64
	Accessed, Modified, Changed time.Time
}

// statOf converts the results of a Stat method. id serves for a file that is not the host's.
func statOf(info fs.FileInfo, id Identity) Stat {
	modified := info.ModTime()
	stat := Stat{
		Identity: id, Type: info.Mode().Type(), Links: 1, Size: uint64(max(0, info.Size())),
		Accessed: modified, Modified: modified, Changed: modified,
	}
	if details, ok := info.Sys().(*vfs.Details); ok {
		stat.Inode, stat.Links = cmp.Or(details.Inode, id.Inode), details.Links
		stat.Accessed, stat.Changed = details.Accessed, details.Changed
	}
	addHostStat(&stat, info)
	return stat
}

// Times are new times for a file. A zero one is left as it is.
type Times struct{ Accessed, Modified time.Time }

// The types of file that package fs has no name for.
const (
	regularFile     fs.FileMode = 0
	characterDevice             = fs.ModeDevice | fs.ModeCharDevice
)
