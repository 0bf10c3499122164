// Package sysfs makes and mounts the file systems that package experimental/sys describes.
package sysfs

import (
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/internal/filesystem"
)

// FSConfig is what every [wazero.FSConfig] also is.
type FSConfig interface {
	WithSysFSMount(fs sys.FS, guestPath string) wazero.FSConfig
}

// DirFS returns a directory of the host. No path or link leads out of it.
func DirFS(dir string) sys.FS { return filesystem.Dir(dir) }

// AdaptFS makes a [sys.FS] of an fs.FS.
type AdaptFS = filesystem.AdaptFS

// ReadFS refuses every change to a [sys.FS].
type ReadFS = filesystem.ReadFS
