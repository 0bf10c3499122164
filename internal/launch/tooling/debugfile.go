package tooling

import (
	"context"
	"errors"
	"fmt"
	"io"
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
		return debuginfo.PathBeside(r.Path, r.Image.BuildID()), nil
	}
	finder, err := locate.New(locate.Options{Paths: r.DebugFiles})
	if err != nil {
		return "", err
	}
	path, err := finder.Find(ctx, r.Image.BuildID())
	if err != nil {
		return "", fmt.Errorf("%s has the build ID %s: %w", r.Path, r.Image.BuildID(), err)
	}
	return path, nil
}

// holdDebugFile sets loadDebugFile. Reading the file waits until it is needed, but it is opened now,
// so that a guest whose image is rebuilt while it runs keeps its names and lines.
func (r *run) holdDebugFile(path string) (release func()) {
	held, err := sys.OpenReplaceable(path)
	r.loadDebugFile = sync.OnceValue(func() error {
		loadErr := r.Image.LoadDebugFile(path)
		if loadErr != nil && err == nil && (r.Image.LoadDebugFile(sys.PathOf(held)) == nil || r.loadCopy(held) == nil) {
			return nil
		}
		return loadErr
	})
	return func() { held.Close() }
}

// loadCopy is for a system where no path leads to a debug file that has been replaced.
func (r *run) loadCopy(held *os.File) error {
	temp, err := os.CreateTemp("", "pith-debug")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, held)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return r.Image.LoadDebugFile(temp.Name())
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
