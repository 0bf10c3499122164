package pith

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/facade"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
)

// An Image is a compiled module. It is safe for concurrent use, and serves any number of instances.
type Image struct {
	module *vm.Module
	// file belongs to module. All but its Header may be read only between Acquire and Release.
	file   *image.Image
	output *build.Output
}

func init() {
	facade.Module, facade.Error = func(img any) *vm.Module { return img.(*Image).module }, publicError
	facade.Image = func(file *image.Image) any { return newImage(&build.Output{Image: file}) }
}

func newImage(out *build.Output) *Image {
	return imageOf(out, traces.Symbolizer{Resolver: out.Resolver()})
}

func imageOf(out *build.Output, symbolizer callstack.Symbolizer) *Image {
	img := &Image{module: vm.NewModule(out.Image), file: out.Image, output: out}
	img.module.Origin = out
	img.module.SetSymbolizer(symbolizer)
	if out.Counts != nil {
		img.module.CountIn(out.Counts.Slot, out.Counts.Words)
	}
	return img
}

// OpenOptions adjust [Open] and [Load]. The zero value, like a nil pointer, gives the defaults.
type OpenOptions struct {
	_ [0]func() // so that fields of any type can be added

	// SkipChecksum saves reading the whole image. Damage to its code then goes unnoticed, and can
	// do anything.
	SkipChecksum bool
	// SHA256, if it is not empty, is the digest that the image must have, as the 64 hexadecimal digits that sha256sum
	// prints. [Open] then reads the file into memory of its own, so the bytes that are checked are those that run.
	SHA256 string
}

// Open maps the image that [Image.Save] or "pith build" wrote at path. It refuses one that is
// damaged, and with [errors.ErrUnsupported] one that needs a newer Pith, another [Target] or a better
// processor.
//
// An image is machine code: trust it as you would a shared library. The file may be deleted,
// replaced or written to while it is open: the Image keeps what it had.
func Open(path string, opts *OpenOptions) (*Image, error) {
	file, err := image.Open(path, opts.internal())
	if err != nil {
		return nil, err
	}
	img, err := opened(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

// Load is like [Open] for an image in memory, such as one from a go:embed directive. It copies
// only the code, so b must not change until the Image and its instances are closed.
func Load(b []byte, opts *OpenOptions) (*Image, error) {
	file, err := image.Load(b, opts.internal())
	if err != nil {
		return nil, err
	}
	return opened(file)
}

func (o *OpenOptions) internal() image.OpenOptions {
	if o == nil {
		return image.OpenOptions{}
	}
	return image.OpenOptions{SkipChecksum: o.SkipChecksum, SHA256: o.SHA256}
}

func opened(file *image.Image) (*Image, error) {
	// Where nothing can run, an image can still be looked at, and Instantiate says what is missing.
	if _, err := file.MapCode(); err != nil && sys.Supported {
		return nil, errors.Join(err, file.Close())
	}
	return newImage(&build.Output{Image: file}), nil
}

// BuildID returns the image's GNU build ID in hexadecimal. Its debug file has the same one.
func (img *Image) BuildID() string {
	return img.file.BuildID.String()
}

// Target returns the machine that the image is for.
func (img *Image) Target() Target {
	return Target(img.file.Target.String())
}

// BuildOptions returns the flags of "pith build" that shaped the image, other than its target, as its
// traces show them.
func (img *Image) BuildOptions() []string {
	return strings.Fields(img.file.Options)
}

// LoadDebugFile gives complete traces and profiles to an image that was opened, from the debug file
// that was written with it. The file of any other build is refused.
func (img *Image) LoadDebugFile(path string) error {
	file, err := debuginfo.Open(path)
	if err != nil {
		return err
	}
	if file.BuildID != img.file.BuildID {
		return fmt.Errorf("%s: the debug file is of build %v, and the image of build %v", path, file.BuildID, img.file.BuildID)
	}
	img.module.SetSymbolizer(traces.Symbolizer{Resolver: &file.Resolver})
	return nil
}

// SaveOptions adjust [Image.Save]. The zero value, like a nil pointer, gives the defaults.
type SaveOptions struct {
	_ [0]func() // so that fields of any type can be added

	// DebugInfoDir files the debug file as DebugInfoDir/.build-id/xx/rest.debug, where
	// "pith symbolize", gdb, perf and debuginfod look for it, instead of beside the image.
	DebugInfoDir string
	// NoDebugInfo writes no debug file.
	NoDebugInfo bool
	// ObfuscationMap, if set, is where to write the tokens of an image that was compiled with
	// Obfuscate, as one JSON array: original, token, original, token. The last pair is the build ID
	// and "pith:build-id".
	ObfuscationMap string
}

// Save writes the image to path. If it came from [Compile] with debug information, its debug file
// goes to path with ".debug" added. Files are replaced atomically and only when all have been
// written, so a failure leaves the old ones, and processes that run the old image are not disturbed.
func (img *Image) Save(path string, opts *SaveOptions) error {
	if opts == nil {
		opts = &SaveOptions{}
	}
	if img.recordsPGO() {
		return errRecordsPGO
	}
	if err := img.module.Acquire(); err != nil {
		return err
	}
	defer img.module.Release()
	if err := img.file.CheckFile(); err != nil {
		return err
	}
	return img.output.Save(build.Destination{
		Path: path, DebugDir: opts.DebugInfoDir, NoDebugFile: opts.NoDebugInfo, ObfuscationMap: opts.ObfuscationMap,
	})
}

// WriteTo writes the image alone to w, for [Load].
func (img *Image) WriteTo(w io.Writer) (int64, error) {
	if img.recordsPGO() {
		return 0, errRecordsPGO
	}
	if err := img.module.Acquire(); err != nil {
		return 0, err
	}
	defer img.module.Release()
	if err := img.file.CheckFile(); err != nil {
		return 0, err
	}
	n, err := w.Write(img.file.Bytes())
	return int64(n), err
}

// Close releases the image once its instances are closed too. They keep working until then, but
// no new one can be made. Later calls do nothing.
func (img *Image) Close() error {
	return img.module.Close()
}
