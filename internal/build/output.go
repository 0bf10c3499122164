package build

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/source"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/pgo"
)

// Output is an image, with what else its build left. An Output of only an Image is one that has
// no debug information.
type Output struct {
	// Counts is nil unless the image records a profile.
	Counts *pgo.Table
	Image  *image.Image
	// MemoryNeeded is the least Config.MemoryLimit with which the build succeeds.
	MemoryNeeded uint64

	layout    *debuginfo.Layout
	renamings []debuginfo.Renaming
	// Compile makes these two, so that a host that only opens images links no source readers.
	resolver  *debuginfo.Resolver
	debugFile func(*image.Program) ([]byte, error)
}

var errNoDebugInfo = errors.New("a debug file needs an image that was just compiled, with debug information")

// Resolver returns the best that o knows about its frames. It stays valid when the image is closed,
// and reads the module's debug information only when first asked.
func (o *Output) Resolver() *debuginfo.Resolver {
	if o.layout == nil {
		return debuginfo.ForImage(o.Image)
	}
	return o.resolver
}

// Layout returns what the compiler knew about the code, or nil if there is no debug information.
func (o *Output) Layout() *debuginfo.Layout {
	return o.layout
}

// Source returns the module's source information. There must be a Layout.
func (o *Output) Source() *source.Info {
	return o.resolver.Source.(moduleSource).info()
}

// DebugFile returns the bytes of the image's debug file.
func (o *Output) DebugFile() ([]byte, error) {
	if o.layout == nil {
		return nil, errNoDebugInfo
	}
	return o.debugFile(o.Image.Program)
}

// WithState returns the same build, with an image whose instances start in a state.
func (o *Output) WithState(state *image.State) (*Output, error) {
	img, err := o.Image.WithState(state)
	if err != nil {
		return nil, err
	}
	out := *o
	out.Image = img
	return &out, nil
}

// BuildIDToken is the token whose original, in an obfuscation map, is the image's build ID. Every
// other token is letters alone.
const BuildIDToken = "pith:build-id"

// obfuscationMap returns Dart's format: one array of original, token, original, token.
func (o *Output) obfuscationMap() ([]byte, error) {
	opts, err := ParseOptions(o.Image.Options)
	if err != nil || !opts.Obfuscate || o.renamings == nil && len(o.Image.Sources) > 0 {
		return nil, errors.New("an obfuscation map needs an image that was just compiled, with obfuscation")
	}
	flat := make([]string, 0, 2*len(o.renamings)+2)
	for _, r := range o.renamings {
		flat = append(flat, r.Original, r.Token)
	}
	b, err := json.Marshal(append(flat, o.Image.BuildID.String(), BuildIDToken))
	return append(b, '\n'), err
}

// Destination says where an Output goes.
type Destination struct {
	Path string
	// The debug file, if there is debug information, goes to Path with ".debug" added, unless one
	// of these is set.
	DebugDir    string
	NoDebugFile bool
	// ObfuscationMap is a path too, if it is set.
	ObfuscationMap string
	// Bundle, if set, is an executable that holds the image, and goes to Path in its place.
	Bundle []byte
}

// Save writes the files. None is replaced until all are on disk, and the image comes last, so that
// it never lacks the others.
func (o *Output) Save(to Destination) error {
	if to.NoDebugFile && to.DebugDir != "" {
		return errors.New("a folder for the debug file was given, but no debug file is wanted")
	}
	var files []atomicfile.File
	if to.ObfuscationMap != "" {
		b, err := o.obfuscationMap()
		if err != nil {
			return err
		}
		files = append(files, atomicfile.File{Path: to.ObfuscationMap, Data: b})
	}

	img := o.Image.Bytes()
	if beside := to.DebugDir == ""; !beside || o.layout != nil && !to.NoDebugFile && !isStream(to.Path) {
		b, err := o.DebugFile()
		if err != nil {
			return err
		}
		path := to.Path + ".debug"
		if beside {
			img, err = o.Image.WithDebugLink(filepath.Base(path), b)
		} else {
			path = debuginfo.PathInDir(to.DebugDir, o.Image.BuildID)
			err = os.MkdirAll(filepath.Dir(path), 0o777)
		}
		if err != nil {
			return err
		}
		files = append(files, atomicfile.File{Path: path, Data: b})
	}
	if to.Bundle != nil {
		img = to.Bundle
	}
	return atomicfile.Write(append(files, atomicfile.File{Path: to.Path, Data: img, Executable: to.Bundle != nil})...)
}

// isStream reports whether path is something, such as /dev/null, beside which no file belongs.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
