package sys

import "io/fs"

// An Inode tells a file from the others on its device. Zero means that it is not known.
type Inode = uint64

// EpochNanos is a time in nanoseconds since 1970.
type EpochNanos = int64

// Stat_t describes a file. The Sys method of an [fs.FileInfo] may return a pointer to one.
type Stat_t struct { //nolint:revive // The name is wazero's.
	Dev   uint64
	Ino   Inode
	Mode  fs.FileMode
	Nlink uint64
	Size  int64
	// These are when it was last read, when its contents last changed, and when anything about it did.
	Atim, Mtim, Ctim EpochNanos
}

// NewStat_t takes all that it can from info, and from what its Sys method returns.
func NewStat_t(info fs.FileInfo) Stat_t { //nolint:revive // The name is wazero's.
	if given, ok := info.Sys().(*Stat_t); ok {
		return *given
	}
	modified := info.ModTime().UnixNano()
	stat := Stat_t{Mode: info.Mode(), Nlink: 1, Size: info.Size(), Atim: modified, Mtim: modified, Ctim: modified}
	stat.addSystems(info)
	return stat
}
