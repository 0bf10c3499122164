package wazero

import (
	"io/fs"

	experimentalsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/internal/filesystem"
)

// An FSConfig lists a guest's mounts. One replaces another with the same path, however its ends are
// written. It never changes: each method returns a copy.
type FSConfig interface {
	// WithDirMount mounts a directory of the host. Unlike in wazero, no path or link leads out of it.
	WithDirMount(dir, guestPath string) FSConfig
	// WithReadOnlyDirMount is the same, but the guest can change nothing.
	WithReadOnlyDirMount(dir, guestPath string) FSConfig
	// WithFSMount mounts a file system. The guest can write only to those of its files that let it.
	WithFSMount(fs fs.FS, guestPath string) FSConfig
}

// NewFSConfig returns one with no mounts.
func NewFSConfig() FSConfig { return new(fsConfig) }

type fsConfig struct{ mounts []filesystem.Mount }

func (c fsConfig) WithDirMount(dir, guestPath string) FSConfig {
	return c.WithSysFSMount(filesystem.Dir(dir), guestPath)
}

func (c fsConfig) WithReadOnlyDirMount(dir, guestPath string) FSConfig {
	return c.WithSysFSMount(&filesystem.ReadFS{FS: filesystem.Dir(dir)}, guestPath)
}

func (c fsConfig) WithFSMount(fsys fs.FS, guestPath string) FSConfig {
	if fsys == nil {
		return &c
	}
	return c.WithSysFSMount(&filesystem.AdaptFS{FS: fsys}, guestPath)
}

// WithSysFSMount implements sysfs.FSConfig.
func (c fsConfig) WithSysFSMount(fsys experimentalsys.FS, guestPath string) FSConfig {
	if fsys != nil {
		c.mounts = withEntry(c.mounts, filesystem.Mount{FS: fsys, Path: guestPath}, filesystem.Mount.Key)
	}
	return &c
}
