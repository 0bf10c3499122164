package launch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/container"
)

// load opens an image, or compiles a module.
func (r *run) load(ctx context.Context) error {
	f, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	// An image is mapped. A pipe cannot be read at an offset, and so is read below.
	var start [container.PreambleSize]byte
	if _, err := f.ReadAt(start[:], 0); err == nil && bytes.HasPrefix(start[:], []byte(elfMagic)) {
		if err := r.trustImage(start[:]); err != nil {
			return err
		}
		r.img, err = pith.Open(r.Path, nil)
		return err
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(data, []byte(elfMagic)) {
		if err := r.trustImage(data); err != nil {
			return err
		}
		r.img, err = pith.Load(data, nil)
	} else {
		options := r.Compile
		options.ModuleDir, options.Warn = filepath.Dir(r.Path), r.Warn
		options.Fuel = r.Fuel.given
		r.img, err = pith.Compile(ctx, data, &options)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	return nil
}

const elfMagic = "\x7fELF"

// trustImage decides whether the ELF file that has that start may run. Its contents must not, or whoever
// supplies a module could leave the sandbox.
func (r *run) trustImage(start []byte) error {
	r.isImage = r.AllowPrecompiled || filepath.Ext(r.Path) == ".pith"
	switch kind := container.Identify(start); {
	case r.isImage:
		return nil
	case kind == container.DebugFile:
		return fmt.Errorf("%s: this is a debug file, not a WebAssembly module or an image", r.Path)
	case kind != container.Image:
		return fmt.Errorf("%s: this is an ELF file, not a WebAssembly module or an image", r.Path)
	}
	return fmt.Errorf("%s: this is an image, not a WebAssembly module, and its native code can do anything: "+
		"if you trust it, give it a name that ends in .pith, or use --allow-precompiled", r.Path)
}

// checkKind refuses an image whose code is not what the flags ask for.
func (r *run) checkKind() error {
	if !r.isImage {
		return nil
	}
	built, asked := r.img.BuildOptions(), r.Compile
	var flag string
	switch isV2 := slices.Contains(built, "--cpu=x86-64-v2"); {
	case asked.CanonicalNaNs && !slices.Contains(built, "--canonical-nans"):
		flag = "--canonical-nans"
	case asked.Checks != "" && (asked.Checks == "explicit") != slices.Contains(built, "--checks=explicit"):
		flag = "--checks"
	case asked.CPU != "" && (asked.CPU == "x86-64-v2") != isV2:
		flag = "--cpu"
	default:
		return nil
	}
	return fmt.Errorf("%s cannot change %s, which is already compiled: give it to pith build", flag, r.Path)
}
