package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/sys"
)

// findDebugFile returns the path of an image's debug file. Only one that the user has asked for must exist.
func (r *run) findDebugFile(ctx context.Context) (string, error) {
	if len(r.DebugFiles) == 0 {
		return debuginfo.PathBeside(r.Path, r.img.BuildID()), nil
	}
	finder, err := locate.New(locate.Options{Paths: r.DebugFiles})
	if err != nil {
		return "", err
	}
	path, err := finder.Find(ctx, r.img.BuildID())
	if err != nil {
		return "", fmt.Errorf("%s has the build ID %s: %w", r.Path, r.img.BuildID(), err)
	}
	return path, nil
}

// holdDebugFile sets loadDebugFile. Reading the file waits until it is needed, but it is opened now,
// so that a guest whose image is rebuilt while it runs keeps its names and lines.
func (r *run) holdDebugFile(path string) (release func()) {
	held, err := os.Open(path)
	r.loadDebugFile = sync.OnceValue(func() error {
		loadErr := r.img.LoadDebugFile(path)
		if loadErr != nil && err == nil && r.img.LoadDebugFile(sys.PathOf(held)) == nil {
			return nil
		}
		return loadErr
	})
	return func() { held.Close() }
}

// useDebugFile completes the frames of an image if it has a debug file.
func (r *run) useDebugFile() {
	if !r.isImage || r.triedDebugFile {
		return
	}
	r.triedDebugFile = true
	if err := r.loadDebugFile(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Warn(err)
	}
}
