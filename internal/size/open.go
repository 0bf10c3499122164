package size

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/image"
)

// Opener says where debug files are, and how to compile a module.
type Opener struct {
	// Options are searched if an image has no debug file beside it.
	locate.Options
	// Targets has none for the default, one for all modules, or one for each.
	Targets []arch.Target
	Build   build.Options
	// CompileMemory is the MemoryLimit of a build.
	CompileMemory uint64
	// Warn is told of each image that has no debug file, and of what compiling warns of.
	Warn func(error)
}

// Open returns the models of images, and of modules, which it compiles.
func (o *Opener) Open(ctx context.Context, paths []string) ([]*Image, error) {
	finder, err := locate.New(o.Options)
	if err != nil {
		return nil, err
	}
	files, modules := make([][]byte, len(paths)), 0
	for i, path := range paths {
		if files[i], err = os.ReadFile(path); err != nil {
			return nil, err
		}
		if isModule(files[i]) {
			modules++
		}
	}
	targets, err := o.targetsFor(modules, paths[0])
	if err != nil {
		return nil, err
	}
	var images []*Image
	var missing []error
	for i, path := range paths {
		var img *Image
		b := files[i]
		if isModule(b) {
			img, err = o.compile(ctx, path, b, targets[0])
			targets = targets[1:]
		} else {
			img, err = whileCompressing(b, func() (*Image, error) { return load(ctx, finder, path, b) })
		}
		if errors.Is(err, locate.ErrNotFound) {
			missing, err = append(missing, fmt.Errorf("%s: %w (build ID %v), so its code cannot be divided into functions. "+
				"Give it with -d FILE|DIR or DEBUGINFOD_URLS, or give the .wasm in place of the image", path, err, img.File.BuildID)), nil
		}
		if err != nil {
			return nil, err
		}
		images = append(images, img)
	}
	if err := o.refuseStrangers(images); err != nil {
		return nil, err
	}
	for _, err := range missing {
		o.Warn(err)
	}
	return images, nil
}

// isModule goes by the first byte of an ELF file, which no module has.
func isModule(file []byte) bool { return len(file) == 0 || file[0] != 0x7f }

// targetsFor returns a target for each of the modules. With none, it refuses flags that would be ignored.
func (o *Opener) targetsFor(modules int, firstPath string) ([]arch.Target, error) {
	const ignored = "%v applies only to a module, and %s is already compiled: give the .wasm"
	switch given := len(o.Targets); {
	case modules == 0 && o.Build != (build.Options{}):
		return nil, fmt.Errorf(ignored, o.Build, firstPath)
	case modules == 0 && given > 0:
		return nil, fmt.Errorf(ignored, "--target", firstPath)
	case given == 0:
		return make([]arch.Target, modules), nil
	case given == 1:
		return slices.Repeat(o.Targets, modules), nil
	case given != modules:
		return nil, fmt.Errorf("--target is given %d times: give it once, or once for each module, of which there are %d", given, modules)
	}
	return o.Targets, nil
}

// load returns the model of the image in b, even if the error is that it has no debug file.
func load(ctx context.Context, finder *locate.Finder, path string, b []byte) (*Image, error) {
	file, err := image.Load(b, image.OpenOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	debug, findErr := findDebugFile(ctx, finder, path, file)
	if findErr != nil && !errors.Is(findErr, locate.ErrNotFound) {
		return nil, findErr
	}
	img, err := New(path, file, debug)
	return img, cmp.Or(err, findErr)
}

// findDebugFile looks beside the image, then where the finder does. If the file that is named for
// the image is of another build, and no other place has the right one, that is an error.
func findDebugFile(ctx context.Context, finder *locate.Finder, path string, file *image.Image) (*debuginfo.File, error) {
	beside := debuginfo.PathBeside(path, file.BuildID.String())
	id, besideErr := debuginfo.ReadBuildID(beside)
	if besideErr == nil && id == file.BuildID {
		return debuginfo.Open(beside)
	} else if besideErr == nil {
		besideErr = mismatch(beside, id, path, file.BuildID)
	}
	// An image that was renamed still says what its debug file was called.
	linked := filepath.Join(filepath.Dir(path), filepath.Base(file.DebugLink))
	if id, err := debuginfo.ReadBuildID(linked); err == nil && id == file.BuildID {
		return debuginfo.Open(linked)
	}
	found, err := finder.Find(ctx, file.BuildID.String())
	if errors.Is(err, locate.ErrNotFound) && !errors.Is(besideErr, fs.ErrNotExist) {
		return nil, besideErr
	} else if err != nil {
		return nil, err
	}
	return debuginfo.Open(found)
}

func mismatch(debugPath string, debugID image.BuildID, path string, id image.BuildID) error {
	return fmt.Errorf("%s is the debug file of another build: its build ID is %v, and that of %s is %v", debugPath, debugID, path, id)
}

// refuseStrangers fails if a debug file was named that belongs to none of the images.
func (o *Opener) refuseStrangers(images []*Image) error {
	for _, path := range o.Paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		}
		id, err := debuginfo.ReadBuildID(path)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(images, func(img *Image) bool { return img.File.BuildID == id }) {
			img := images[max(0, slices.IndexFunc(images, func(img *Image) bool { return img.Debug == nil }))]
			return mismatch(path, id, img.Path, img.File.BuildID)
		}
	}
	return nil
}
