// Package locate finds debug files by their GNU build ID: among given files, in folders, and on
// debuginfod servers. Whatever it returns has been checked to have that ID and to be a debug file, so
// neither another build's file nor the image itself is ever taken for it.
package locate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/traces"
)

// ErrNotFound means that no place has the debug file.
var ErrNotFound = errors.New("no debug file was found")

// Options lists the places to search, in the order in which they are searched.
type Options struct {
	// Paths are debug files, and folders that have debug files anywhere below them.
	Paths []string
	// Servers are the URLs of debuginfod servers, which are asked all at once.
	Servers []string
	// CacheDir keeps what the servers send. The default is the folder that gdb and other
	// clients of debuginfod share.
	CacheDir string
}

// Finder searches for debug files. It is safe for concurrent use.
type Finder struct {
	files   map[string]string // by build ID
	dirs    []string
	servers servers

	mu   sync.Mutex
	seen map[string]seenFile // by path, so that a second search of a folder opens only what is new
}

type seenFile struct {
	size     int64
	modified time.Time
	id       string // empty if it is no debug file
}

// New returns a Finder. A path that is neither a folder nor a debug file is an error.
func New(opts Options) (*Finder, error) {
	f := &Finder{files: map[string]string{}, seen: map[string]seenFile{}, servers: newServers(opts.Servers, opts.CacheDir)}
	for _, path := range opts.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			f.dirs = append(f.dirs, path)
			continue
		}
		id, err := BuildID(path)
		if err != nil {
			return nil, err
		}
		f.files[id] = path
	}
	return f, nil
}

// Find returns the path of the debug file with a build ID, which is in lower-case hexadecimal.
// If there is none, the error wraps ErrNotFound, and tells of any server that failed.
func (f *Finder) Find(ctx context.Context, id string) (string, error) {
	if !traces.IsBuildID(id) {
		return "", fmt.Errorf("%q is not a build ID", id)
	}
	if path, ok := f.files[id]; ok {
		return path, nil
	}
	for _, dir := range f.dirs {
		if path := filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug"); has(path, id) {
			return path, nil
		}
	}
	for _, dir := range f.dirs {
		if path := f.search(ctx, dir, id); path != "" {
			return path, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return f.servers.fetch(ctx, id)
}

// search looks at every file below dir that it can read. It follows links to files, not to folders.
func (f *Finder) search(ctx context.Context, dir, id string) (found string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error { // fails only with ctx
		path := filepath.Join(dir, filepath.FromSlash(name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.Ext(path) != debuginfo.LayoutSuffix {
			seen, ok := f.seen[path]
			if !ok || seen.size != info.Size() || !seen.modified.Equal(info.ModTime()) {
				seen = seenFile{size: info.Size(), modified: info.ModTime()}
				seen.id, _ = BuildID(path) // a folder holds other things too
				f.seen[path] = seen
			}
			if seen.id == id {
				found = path
				return fs.SkipAll
			}
		}
		return ctx.Err()
	})
	return found
}

func has(path, id string) bool {
	actual, err := BuildID(path)
	return err == nil && actual == id
}
