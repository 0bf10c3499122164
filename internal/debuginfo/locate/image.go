package locate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
)

// OpenFor returns the debug file of the image that was read from path. It looks beside that, and then
// as Find does. If the file that is named for the image is of another build, and no other place has
// the right one, the error says so, and does not wrap ErrNotFound.
func (f *Finder) OpenFor(ctx context.Context, path string, img *image.Image) (*debuginfo.File, error) {
	beside := debuginfo.PathBeside(path, img.BuildID.String())
	id, besideErr := debuginfo.ReadBuildID(beside)
	if besideErr == nil && id == img.BuildID {
		return debuginfo.Open(beside)
	} else if besideErr == nil {
		besideErr = Mismatch(beside, id, path, img.BuildID)
	}
	// An image that was renamed or bundled still says what its debug file was called.
	linked := filepath.Join(filepath.Dir(path), filepath.Base(img.DebugLink))
	if id, err := debuginfo.ReadBuildID(linked); err == nil && id == img.BuildID {
		return debuginfo.Open(linked)
	}
	found, err := f.Find(ctx, img.BuildID.String())
	if errors.Is(err, ErrNotFound) && !errors.Is(besideErr, fs.ErrNotExist) {
		return nil, besideErr
	} else if err != nil {
		return nil, err
	}
	return debuginfo.Open(found)
}

// Mismatch is the error for a debug file that is not that of the image at path.
func Mismatch(debugPath string, debugID image.BuildID, path string, id image.BuildID) error {
	return fmt.Errorf("%s is the debug file of another build: its build ID is %v, and that of %s is %v", debugPath, debugID, path, id)
}
