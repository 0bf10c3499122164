// Package inspect describes modules, images, bundles and debug files: what they are, what they
// import and export, their machine code and their frame tables. Only its JSON is a stable format.
//
// Every name that it prints is escaped, since modules are untrusted.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// File is a module, an image, a bundle or a debug file.
type File struct {
	// CompileMemory is the MemoryLimit for compiling a module.
	CompileMemory uint64
	// DebugPaths are files and folders to search, for an image that has no debug file beside it.
	DebugPaths []string

	path string
	data []byte
	warn func(error)
	// target is what a module is compiled for.
	target arch.Target

	module *wasm.Module
	// image is that of a module once it has been compiled.
	image *image.Image
	// bundle is set if the image is in one.
	bundle *bundle.Bundle
	// debug is the file itself, that of an image, or that of a compiled module.
	debug *debuginfo.File
}

// Open reads the file at path. warn is told of a debug file of an image that cannot be used.
func Open(path string, warn func(error)) (*File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, data: data, warn: warn}
	switch {
	case container.Identify(data) == container.DebugFile:
		f.debug, err = debuginfo.Load(data)
	case bundle.IsCompiled(data):
		f.image, f.bundle, err = bundle.LoadImage(data)
	default:
		f.module, err = fuse.Decode(data, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// SetTarget says what to compile a module for. Zero means the default.
func (f *File) SetTarget(target arch.Target) error {
	if target != 0 && f.module == nil {
		return fmt.Errorf("--target applies only to a module, and %s is already compiled: give the .wasm", f.path)
	}
	f.target = target
	return nil
}

// loadCode compiles a module, or looks for an image's debug file.
func (f *File) loadCode(ctx context.Context) error {
	switch {
	case f.debug != nil:
		return nil
	case f.module != nil:
		return f.compile(ctx)
	}
	return f.findDebugFile(ctx)
}

func (f *File) compile(ctx context.Context) error {
	out, err := build.Compile(ctx, f.data, build.Config{Target: f.target, MemoryLimit: f.CompileMemory, SourceDir: filepath.Dir(f.path), Warn: f.warn})
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	f.image, f.debug = out.Image, &debuginfo.File{Layout: *out.Layout(), Resolver: *out.Resolver()}
	return nil
}

// findDebugFile warns of one that cannot be used, and of finding none where it was told to look.
func (f *File) findDebugFile(ctx context.Context) error {
	finder, err := locate.New(locate.Options{Paths: f.DebugPaths})
	if err != nil {
		return err
	}
	f.debug, err = finder.OpenFor(ctx, f.path, f.image)
	if err != nil && (len(f.DebugPaths) > 0 || !errors.Is(err, locate.ErrNotFound)) {
		f.warn(err)
	}
	return nil
}
