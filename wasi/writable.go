package wasi

import (
	"io/fs"

	"github.com/pithwasm/pith/wasi/internal/host"
	"github.com/pithwasm/pith/wasi/vfs"
)

// Writable returns what to set [Mount.FS] to so that the guest can change fsys.
func Writable(fsys vfs.FS) fs.FS {
	return &writable{fsys, func(device uint64) host.Directory { return host.NewVFSDirectory(fsys, device) }}
}

type writable struct {
	fs.FS
	// root is a value so that only a host which calls Writable links what is behind it.
	root func(device uint64) host.Directory
}

// Root implements host.WritableFS.
func (w *writable) Root(device uint64) host.Directory { return w.root(device) }
