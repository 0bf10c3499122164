package size

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
)

// Opener says where debug files are, and how to compile a module.
type Opener struct {
	// Options are searched if an image has no debug file beside it.
	locate.Options
	// Targets has none for the default, one for all modules, or one for each.
	Targets []arch.Target
	// Build says how modules are compiled, but for what depends on the module.
	Build build.Config
	// Warn is told of each image that has no debug file, and of what compiling warns of.
	Warn func(error)
}

// Open returns the models of images and bundles, and of modules, which it compiles.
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
		if !bundle.IsCompiled(files[i]) {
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
		if !bundle.IsCompiled(b) {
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

// targetsFor returns a target for each of the modules. With none, it refuses flags that would be ignored.
func (o *Opener) targetsFor(modules int, firstPath string) ([]arch.Target, error) {
	const ignored = "%v applies only to a module, and %s is already compiled: give the .wasm"
	switch given := len(o.Targets); {
	case modules == 0 && o.Build.Options != (build.Options{}):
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

// load returns the model of the image or bundle in b, even if the error is that it has no debug file.
func load(ctx context.Context, finder *locate.Finder, path string, b []byte) (*Image, error) {
	file, bundled, err := bundle.LoadImage(b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	debug, findErr := finder.OpenFor(ctx, path, file)
	if findErr != nil && !errors.Is(findErr, locate.ErrNotFound) {
		return nil, findErr
	}
	img, err := New(path, file, debug)
	if err != nil {
		return nil, err
	}
	if bundled != nil {
		img.addBundle(bundled.Parts(len(b)))
	}
	return img, findErr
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
			return locate.Mismatch(path, id, img.Path, img.File.BuildID)
		}
	}
	return nil
}
