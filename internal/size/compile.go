package size

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
)

// compile returns the model of the very files that "pith build" would make.
func (o *Opener) compile(ctx context.Context, path string, module []byte, target arch.Target) (*Image, error) {
	config := o.Build
	config.Target, config.SourceDir, config.Warn = target, filepath.Dir(path), o.Warn
	out, err := build.Compile(ctx, module, config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	debugBytes, err := out.DebugFile()
	if err != nil {
		return nil, err
	}
	imageBytes, err := out.Image.WithDebugLink(strings.TrimSuffix(filepath.Base(path), ".wasm")+".pith.debug", debugBytes)
	if err != nil {
		return nil, err
	}
	debug, err := debuginfo.Load(debugBytes)
	if err != nil {
		return nil, err
	}
	file, err := image.Load(imageBytes, image.OpenOptions{})
	if err != nil {
		return nil, err
	}
	img, err := whileCompressing(imageBytes, func() (*Image, error) { return New(path, file, debug) })
	if err == nil {
		img.module, img.config = module, config
	}
	return img, err
}

// HasModule reports whether the image was compiled here, so that SizeWith can compile it again.
func (img *Image) HasModule() bool {
	return img.module != nil
}

// SizeWith compiles the module with other options, and returns the size of its image.
func (img *Image) SizeWith(ctx context.Context, options build.Options) (int, error) {
	config := img.config
	config.Options, config.NoDebugInfo, config.Warn = options, true, nil
	out, err := build.Compile(ctx, img.module, config)
	if err != nil {
		return 0, fmt.Errorf("%s with %v: %w", img.Path, options, err)
	}
	b, err := out.Image.WithDebugLink(img.File.DebugLink, nil)
	return len(b), err
}
