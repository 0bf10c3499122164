// Package filesystem converts between the file systems of package fs, of wazero and of Pith.
package filesystem

import (
	"os"
	"strings"

	"github.com/pithwasm/pith/wasi"

	"github.com/tetratelabs/wazero/experimental/sys"
)

// A Mount is a file system, and its path as the host wrote it.
type Mount struct {
	FS   sys.FS
	Path string
}

// Key is the path without what may vary at its ends.
func (m Mount) Key() string {
	key := strings.TrimRight(m.Path, "/")
	for strings.HasPrefix(key, "/") || strings.HasPrefix(key, "./") || key == "." {
		key = key[1:]
	}
	return key
}

// Open returns the mount for a guest. Pith opens a directory itself, unless that would fail: wazero tells of that only
// when the guest uses it.
func (m Mount) Open() wasi.Mount {
	mount, fsys := wasi.Mount{Path: m.Path}, m.FS
	if m.Key() == "" {
		mount.Path = "/"
	}
	if r, ok := fsys.(*ReadFS); ok {
		mount.ReadOnly, fsys = true, r.FS
	}
	if dir, ok := fsys.(Dir); ok {
		if info, err := os.Stat(dir.name()); err == nil && info.IsDir() {
			mount.Dir = dir.name()
			return mount
		}
	}
	mount.FS = wasi.Writable(mounted{fsys})
	return mount
}
