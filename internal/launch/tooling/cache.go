package tooling

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bytesize"
	"github.com/pithwasm/pith/internal/sys"
)

const defaultCacheSize = 1 << 30

// Cache says how compiled modules are kept in the user's cache folder.
type Cache struct {
	Off bool
	// Size is the most that they may take, if it is not zero.
	Size bytesize.Positive
}

// use calls compile with the cache among its options, if there can be one.
func (c Cache) use(options pith.CompileOptions, compile func(*pith.CompileOptions) (*pith.Image, error)) (*pith.Image, error) {
	warn := func(err error) { options.Warn(fmt.Errorf("compile cache: %w", err)) }
	dir, err := c.folder()
	if err != nil {
		warn(fmt.Errorf("not used, since %w", err))
	}
	options.CacheDir = dir
	img, err := compile(&options)
	if dir != "" {
		if err := build.TrimCache(dir, cmp.Or(int64(min(c.Size, 1<<62)), defaultCacheSize)); err != nil {
			warn(err)
		}
	}
	return img, err
}

// folder returns the cache's, or "" if there is none. Many a service has no home that it can write to, which is no error.
func (c Cache) folder() (string, error) {
	home, err := os.UserCacheDir()
	if c.Off || err != nil {
		return "", nil
	}
	dir := filepath.Join(home, "pith", "compiled")
	// Another user's folder, as after sudo, must not be left with one of ours in it.
	if err := sys.CheckKeepsOthersOut(nearestExisting(dir)); err != nil {
		return "", err
	}
	if os.MkdirAll(dir, 0o700) != nil {
		return "", nil
	}
	// What is checked is what is used, whatever becomes of a link.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if err := checkPrivate(dir); err != nil {
		return "", err
	}
	return dir, nil
}

func nearestExisting(path string) string {
	for {
		resolved, err := filepath.EvalSymlinks(path)
		if parent := filepath.Dir(path); err != nil && parent != path {
			path = parent
			continue
		}
		return cmp.Or(resolved, path)
	}
}

// checkPrivate makes sure that no other user can change a folder, a file in it, or where its path leads.
func checkPrivate(dir string) error {
	for child, parent := dir, filepath.Dir(dir); parent != child; child, parent = parent, filepath.Dir(parent) {
		if err := sys.CheckKeepsOthersOut(parent); err != nil {
			return err
		}
	}
	if err := sys.CheckPrivate(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		// Another process may be evicting it.
		if err := sys.CheckPrivate(filepath.Join(dir, entry.Name())); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return err
}
